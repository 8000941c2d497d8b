"""Version 1 of the recording format. docs/formats.md describes it."""

import zlib
from typing import NamedTuple

from msgspec import Struct, msgpack
from msgspec.structs import replace

from ..model.masking import masked_sessions
from ..model.step import Stepped

APPLICATION_ID = int.from_bytes(b"dbtp", "big")
VERSION = 1
SCHEMA = (
    "CREATE TABLE segments "
    "(first INTEGER PRIMARY KEY, time REAL NOT NULL, after_gap INTEGER NOT NULL, state BLOB NOT NULL)",
    "CREATE INDEX segment_times ON segments (time, after_gap)",
    "CREATE TABLE chunks "
    "(first INTEGER PRIMARY KEY, count INTEGER NOT NULL, last_time REAL NOT NULL, samples BLOB NOT NULL)",
    "CREATE TABLE changes (tick INTEGER PRIMARY KEY, time REAL NOT NULL, incident TEXT)",
)
LARGEST_STORED, LARGEST_UNPACKED = 16 << 20, 32 << 20
_SEGMENT_TICKS = 60
_DICTIONARY = 32768


class Entry(Struct, frozen=True, array_like=True):
    """One tick on its way to a recording."""

    time: float
    sample: bytes
    state: bytes | None
    """The model's state before the sample, where a segment starts."""
    incident: str | None
    after_gap: bool

    @property
    def size(self) -> int:
        return len(self.sample) + len(self.state or b"")


class Change(NamedTuple):
    """A tick at which the leading cause became another, or none."""

    tick: int
    time: float
    incident: str | None


class EntryMaker:
    def __init__(self, *, keep_literals: bool) -> None:
        self._keep_literals = keep_literals
        self._since_state = _SEGMENT_TICKS
        self._has_gap = False

    def make(self, stepped: Stepped) -> Entry:
        state, sample, tick, after_gap = stepped
        after_gap = after_gap or self._has_gap or sample.priming
        starts_segment = after_gap or self._since_state >= _SEGMENT_TICKS
        self._since_state, self._has_gap = 1 if starts_segment else self._since_state + 1, False
        if not self._keep_literals:
            sample = replace(sample, sessions=masked_sessions(sample.sessions))
            state = replace(state, sessions=masked_sessions(state.sessions)) if starts_segment else state
        packed_state = msgpack.encode(state) if starts_segment else None
        return Entry(sample.time, msgpack.encode(sample), packed_state, tick.incident, after_gap)

    def note_loss(self) -> None:
        """The last entry was dropped, so the next must stand on its own."""
        self._has_gap = True


def pack(data: bytes, state: bytes = b"") -> bytes:
    """Samples repeat the names and most digits of their segment's state, which therefore serves as the dictionary."""
    packer = zlib.compressobj(zdict=state[:_DICTIONARY]) if state else zlib.compressobj()
    return packer.compress(data) + packer.flush()


def unpack(stored: bytes, state: bytes = b"") -> bytes:
    """Raises OverflowError past the limit, and zlib.error for damage."""
    unpacker = zlib.decompressobj(zdict=state[:_DICTIONARY]) if state else zlib.decompressobj()
    data = unpacker.decompress(stored, LARGEST_UNPACKED)
    if unpacker.unconsumed_tail or len(data) >= LARGEST_UNPACKED:
        raise OverflowError
    if not unpacker.eof:
        raise zlib.error("cut short")
    return data
