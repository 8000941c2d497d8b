"""Reading a recording, which may be growing at one end and shrinking at the other."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from msgspec import DecodeError, msgpack

from ..model.errors import DbtopError
from ..model.sample import Sample
from ..model.step import State
from .format import LARGEST_STORED, LARGEST_UNPACKED, Change, unpack

_SAMPLES, _STATE = msgpack.Decoder(list[Sample]), msgpack.Decoder(State)


class Span(NamedTuple):
    first: int
    last: int
    start: float
    end: float


class Chunk(NamedTuple):
    first: int
    samples: list[Sample]
    state: State | None
    """The model's state before the first sample, where a segment starts."""
    after_gap: bool


class Reader:
    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        self._database, self.name = database, name
        self._segment: tuple[int, bytes] = (-1, b"")

    def close(self) -> None:
        self._database.close()

    def span(self) -> Span | None:
        rows = self._rows(
            "SELECT head.first, tail.first + tail.count - 1, head.time, tail.last_time "
            "FROM (SELECT first, time FROM segments ORDER BY first LIMIT 1) head, "
            "(SELECT first, count, last_time FROM chunks ORDER BY first DESC LIMIT 1) tail"
        )
        with self.refusing_damage():
            return next((Span(int(a), int(b), float(start), float(end)) for a, b, start, end in rows), None)

    def changes(self) -> list[Change]:
        rows = self._rows("SELECT tick, CAST(time AS REAL), CAST(incident AS TEXT) FROM changes ORDER BY tick")
        return [Change(*row) for row in rows]

    def gap_ends(self) -> list[float]:
        """The times at which recording resumed."""
        first = "SELECT min(first) FROM segments"
        return [
            row[0]
            for row in self._rows(f"SELECT CAST(time AS REAL) FROM segments WHERE after_gap AND first > ({first})")
        ]

    def segment_before(self, tick: int, segments_back: int) -> int:
        """Where to start stepping in order to reach a tick."""
        rows = self._rows(
            "SELECT first FROM segments WHERE first <= ? ORDER BY first DESC LIMIT ?", tick, segments_back + 1
        )
        return int(rows[-1][0]) if rows else 0

    def tick_at(self, time: float) -> int:
        """The last tick that is not later than a time, or else the first."""
        rows = self._rows("SELECT first FROM segments WHERE time <= ? ORDER BY time DESC LIMIT 1", time)
        found = number = int(rows[0][0]) if rows else 0
        while chunk := self.chunk_from(number):
            for number, sample in enumerate(chunk.samples, chunk.first):
                if sample.time > time:
                    return found
                found = number
            number = found + 1
        return found

    def chunk_from(self, tick: int) -> Chunk | None:
        """The first chunk that starts at this tick or later."""
        with self.refusing_damage():
            self._database.execute("BEGIN")  # Retention must not take the segment between the two reads.
            try:
                return self._chunk_from(tick)
            finally:
                self._database.rollback()

    def _chunk_from(self, tick: int) -> Chunk | None:
        chunks = self._rows(
            f"SELECT first, {_bounded('samples')} FROM chunks WHERE first >= ? ORDER BY first LIMIT 1", tick
        )
        if not chunks:
            return None
        first, stored = chunks[0]
        query = (
            f"SELECT first, after_gap, {_bounded('state')} FROM segments WHERE first <= ? ORDER BY first DESC LIMIT 1"
        )
        ((segment, after_gap, stored_state),) = self._rows(query, first)
        if stored is None or stored_state is None:
            raise OverflowError
        if self._segment[0] != segment:
            self._segment = (segment, unpack(stored_state))
        state = self._segment[1]
        if not (samples := _SAMPLES.decode(unpack(stored, state))):
            raise ValueError("an empty chunk")
        starts = first == segment
        return Chunk(first, samples, _STATE.decode(state) if starts else None, starts and bool(after_gap))

    def _rows(self, query: str, *arguments: float) -> list[Any]:
        with self.refusing_damage():
            return self._database.execute(query, arguments).fetchall()

    @contextmanager
    def refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except OverflowError:
            raise DbtopError(
                f"{self.name} has a record past the limit of {LARGEST_STORED >> 20} MiB stored or "
                f"{LARGEST_UNPACKED >> 20} MiB unpacked, which dbtop never writes. Get another copy of the recording."
            ) from None
        except (sqlite3.Error, zlib.error, DecodeError, ValueError, TypeError, LookupError, ArithmeticError) as error:
            raise DbtopError(f"{self.name} is damaged ({error}). Get another copy of the recording.") from None


def _bounded(column: str) -> str:
    """SQLite knows a blob's length without reading it."""
    return f"CASE WHEN length({column}) <= {LARGEST_STORED} THEN {column} END"
