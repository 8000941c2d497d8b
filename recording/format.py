"""Version 2 of the recording format. docs/formats.md describes it."""

import threading
from functools import cache
from typing import NamedTuple

import zstandard

APPLICATION_ID = int.from_bytes(b"dbtp", "big")
VERSION = 2
TABLES = (
    "CREATE TABLE segments "
    "(first INTEGER PRIMARY KEY, time REAL NOT NULL, after_gap INTEGER NOT NULL, state BLOB NOT NULL)",
    "CREATE INDEX segment_times ON segments (time, after_gap)",
    "CREATE TABLE chunks "
    "(first INTEGER PRIMARY KEY, count INTEGER NOT NULL, last_time REAL NOT NULL, samples BLOB NOT NULL)",
    "CREATE TABLE changes (tick INTEGER PRIMARY KEY, time REAL NOT NULL, incident TEXT)",
)
"""As in format 1, so that an upgrade rewrites no row."""
LATER_TABLES = (
    "CREATE TABLE IF NOT EXISTS events (time REAL NOT NULL, kind TEXT NOT NULL, title TEXT NOT NULL, "
    "stop REAL NOT NULL, shown_at REAL NOT NULL, text TEXT NOT NULL, PRIMARY KEY (time, kind, title)) WITHOUT ROWID",
    "CREATE TABLE IF NOT EXISTS incidents (time REAL PRIMARY KEY, stop REAL NOT NULL, is_over INTEGER NOT NULL, "
    "peak REAL NOT NULL, harm REAL NOT NULL, title TEXT NOT NULL, text TEXT NOT NULL) WITHOUT ROWID",
    "CREATE TABLE IF NOT EXISTS states (first INTEGER PRIMARY KEY, model TEXT NOT NULL, state BLOB NOT NULL)",
    "CREATE TABLE IF NOT EXISTS rollups (first INTEGER PRIMARY KEY, model TEXT NOT NULL, "
    "start REAL NOT NULL, stop REAL NOT NULL, waits BLOB NOT NULL, sessions BLOB NOT NULL, stacks BLOB NOT NULL)",
)
LARGEST_STORED, LARGEST_UNPACKED = 16 << 20, 32 << 20
MARK = b"\x02"
"""Format 2's blobs begin with it, and format 1's with zlib's header."""
_USUAL_BYTES, _WINDOW_LOG = 128 << 10, 21
_COMPRESSING = threading.Lock()


class Change(NamedTuple):
    """A tick at which the leading cause became another, or none."""

    tick: int
    time: float
    incident: str | None


def pack(data: bytes, level: int = 6) -> bytes:
    """Looks repeat their statements and stacks further apart than zlib's window reaches."""
    with _COMPRESSING:
        return MARK + _compressor(level).compress(data)


@cache
def _compressor(level: int) -> zstandard.ZstdCompressor:
    """Setting one up takes longer than packing a tick. Tables sized for a crowded server's blobs would take 10 MiB."""
    sized = zstandard.ZstdCompressionParameters.from_level(
        level, source_size=_USUAL_BYTES, window_log=_WINDOW_LOG, write_checksum=True, write_content_size=True
    )
    return zstandard.ZstdCompressor(compression_params=sized)


def unpack(stored: bytes) -> bytes:
    """Raises OverflowError past the limit, and ZstdError for damage."""
    frame = stored.removeprefix(MARK)
    if zstandard.frame_content_size(frame) > LARGEST_UNPACKED:
        raise OverflowError
    return zstandard.decompress(frame)
