"""Reading a recording, which may be damaged, and may be growing at one end and shrinking at the other."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import DecodeError, msgpack
from zstandard import ZstdError

from ..model.config import Config
from ..model.errors import DbtopError
from ..model.opening import Opening
from ..model.step import State
from ..model.streams import Sample
from . import format_1
from .format import LARGEST_STORED, LARGEST_UNPACKED, MARK, Change, unpack
from .salvage import salvage

DAMAGE = (sqlite3.DatabaseError, ZstdError, zlib.error, DecodeError, ValueError)
_SAMPLES = msgpack.Decoder(list[Sample])
_LATEST_TIME = 1e11


class Span(NamedTuple):
    first: int
    last: int
    start: float
    end: float


class Chunk(NamedTuple):
    first: int
    samples: list[Sample]
    after_gap: bool


class Reader:
    def __init__(self, database: sqlite3.Connection, name: str, model: str = "") -> None:
        """Only caches with the stamp `model` are used."""
        self._database, self.name, self.model = database, name, model
        self._salvaged_version: int | None = None
        self.problem: str | None = None
        """The damage that has been passed over so far."""
        self.config: Config | None = None
        """To replay with, instead of the one that was recorded."""

    def close(self) -> None:
        self._database.close()

    def reopen_if_replaced(self) -> bool:
        """If so, tick numbers start afresh."""
        return False

    def span(self) -> Span | None:
        rows = self._rows(
            "SELECT head.first, tail.first + CAST(tail.count AS INTEGER) - 1, "
            "CAST(head.time AS REAL), CAST(tail.last_time AS REAL) "
            f"FROM (SELECT first, time FROM segments WHERE {is_time('time')} ORDER BY first LIMIT 1) head, "
            f"(SELECT first, count, last_time FROM chunks WHERE {is_time('last_time')} AND count "
            "ORDER BY first DESC LIMIT 1) tail"
        )
        return Span(*rows[0]) if rows else None

    def changes(self) -> list[Change]:
        query = f"SELECT tick, time, CAST(incident AS TEXT) FROM changes WHERE {is_time('time')} ORDER BY tick"
        return [Change(*row) for row in self._rows(query)]

    def segments(self) -> list[tuple[int, float]]:
        """The first tick of each, and its time."""
        # A damaged index would leave some out in silence.
        return sorted(self._rows(f"SELECT first, time FROM segments NOT INDEXED WHERE {is_time('time')}"))

    def extent(self) -> tuple[float, float] | None:
        """The earliest and latest time, which are not the first and last if the clock was set back."""
        if (span := self.span()) is None:
            return None
        times = [*(time for _, time in self.segments()), span.end]
        if times != sorted(times):
            times += [row[0] for row in self._rows(f"SELECT last_time FROM chunks WHERE {is_time('last_time')}")]
        return min(times), max(times)

    def gap_ends(self) -> list[float]:
        """The times at which recording resumed."""
        later = "first > (SELECT min(first) FROM segments)"
        return [
            row[0] for row in self._rows(f"SELECT time FROM segments WHERE {is_time('time')} AND after_gap AND {later}")
        ]

    def segment_before(self, tick: int, segments_back: int = 0) -> int:
        """Where to start stepping in order to reach a tick."""
        query = "SELECT first FROM segments WHERE first <= ? ORDER BY first DESC LIMIT ?"
        rows = self._rows(query, tick, segments_back + 1)
        return int(rows[-1][0]) if rows else 0

    def run_start(self, tick: int) -> int:
        """The first tick after the last gap."""
        rows = self._rows("SELECT first FROM segments WHERE first <= ? AND after_gap ORDER BY first DESC LIMIT 1", tick)
        return int(rows[0][0]) if rows else 0

    def tick_at(self, time: float) -> int:
        """The last tick that is not later than a time, or else the first."""
        rows = self._rows("SELECT first FROM segments WHERE time <= ? ORDER BY time DESC LIMIT 1", time)
        found = int(rows[0][0]) if rows else 0
        for number, sample in self.samples_from(found):
            if sample.time > time:
                break
            found = number
        return found

    def samples_from(self, tick: int) -> Iterator[tuple[int, Sample]]:
        while chunk := self.chunk_from(tick):
            yield from enumerate(chunk.samples, chunk.first)
            tick = chunk.first + len(chunk.samples)

    def chunk_from(self, tick: int) -> Chunk | None:
        """The rest of the chunk that holds a tick, or else the next one that can be read."""
        query = (
            "SELECT first, count FROM chunks WHERE first + count > :tick AND first >= "
            "coalesce((SELECT max(first) FROM chunks WHERE first <= :tick), 0) ORDER BY first LIMIT 1"
        )
        while rows := self._rows(query.replace(":tick", f"{tick:d}")):
            ((first, count),) = rows
            try:
                samples = self._samples(first)
                if len(samples) <= max(0, tick - first):
                    raise ValueError(f"{len(samples)} ticks in place of {count}")
            except DAMAGE as error:
                if self._salvaged_version is not None or self._rows(query.replace(":tick", f"{tick:d}")) == rows:
                    self._pass_over(error, first)  # Otherwise retention has just taken it.
                continue
            if first < tick:
                return Chunk(tick, samples[tick - first :], after_gap=False)
            return Chunk(
                first, samples, bool(self._rows("SELECT 1 FROM segments WHERE first = ? AND after_gap", first))
            )
        return None

    def opening(self, segment: int) -> Opening:
        try:
            stored = self._blob("segments", "state", segment)
            return msgpack.decode(unpack(stored), type=Opening) if stored[:1] == MARK else format_1.opening(stored)
        except DAMAGE as error:
            self._pass_over(error)
        except OverflowError:
            raise self._too_large() from None
        # The user's settings last for a run.
        for other in self._rows(
            "SELECT first FROM segments WHERE first != ? ORDER BY abs(first - ?) LIMIT 1", segment, segment
        ):
            with suppress(*DAMAGE, OverflowError):
                return Opening(msgpack.decode(unpack(self._blob("segments", "state", other[0])), type=Opening).given)
        return Opening()

    def has_state(self, segment: int) -> bool:
        return self.config is None and bool(self.cached("states", "state", segment))

    def cached_state(self, segment: int) -> State | None:
        with suppress(*DAMAGE, OverflowError):
            for (stored,) in self.cached("states", "state", segment) if self.config is None else ():
                return msgpack.decode(unpack(stored), type=State)
        return None

    def cached(self, table: str, blob: str, segment: int, *others: str) -> list[Any]:
        """Its row, unless that is stale, damaged or missing."""
        query = (
            f"SELECT {', '.join((blob, *others))} FROM {table} "
            f"WHERE first = ? AND model = ? AND typeof({blob}) = 'blob' AND length({blob}) <= {LARGEST_STORED}"
        )
        return self.optional_rows(query, segment, self.model)

    def optional_rows(self, query: str, *arguments: float | str) -> list[Any]:
        """From a table that a recording can do without. None if that is missing or damaged."""
        with suppress(sqlite3.DatabaseError):
            return self._database.execute(query, arguments).fetchall()
        return []

    def is_format_1(self, segment: int) -> bool:
        with suppress(*DAMAGE, OverflowError):
            return self._blob("segments", "state", segment)[:1] != MARK
        return False

    def _samples(self, first: int) -> list[Sample]:
        try:
            stored = self._blob("chunks", "samples", first)
            if stored[:1] == MARK:
                return _SAMPLES.decode(unpack(stored))
            return format_1.samples(stored, self._blob("segments", "state", self.segment_before(first)))
        except OverflowError:
            raise self._too_large() from None

    def _blob(self, table: str, column: str, first: int) -> bytes:
        # SQLite knows a blob's length without reading it.
        query = f"SELECT length({column}) <= {LARGEST_STORED} FROM main.{table} WHERE first = ?"
        if self._database.execute(query, (first,)).fetchall() == [(0,)]:
            raise OverflowError
        rows = self._database.execute(f"SELECT {column} FROM main.{table} WHERE first = ?", (first,)).fetchall()
        if not rows or not isinstance(rows[0][0], bytes):
            raise ValueError("a record is missing")
        return rows[0][0]

    def _too_large(self) -> DbtopError:
        return DbtopError(
            f"{self.name} has a record past the limit of {LARGEST_STORED >> 20} MiB stored or "
            f"{LARGEST_UNPACKED >> 20} MiB unpacked, which dbtop never writes. Get another copy of the recording."
        )

    def _rows(self, query: str, *arguments: float) -> list[Any]:
        try:
            if self._salvaged_version is not None and self._salvaged_version != self._version():
                self._salvage()
            return self._database.execute(query, arguments).fetchall()
        except sqlite3.DatabaseError as error:
            self._pass_over(error)
            return self._database.execute(query, arguments).fetchall()

    def _pass_over(self, error: Exception, chunk: int | None = None) -> None:
        known = self.problem
        self.problem = known or f"{self.name} is damaged ({error}). Another copy may have what is left out."
        try:
            if self._salvaged_version is None:
                self._salvage()
            with self._database as database:
                database.execute("DELETE FROM temp.chunks WHERE first = ?", (chunk,))
        except sqlite3.DatabaseError:
            raise DbtopError(known or f"{self.name} is damaged ({error}). Get another copy of the recording.") from None

    def _salvage(self) -> None:
        self._salvaged_version = self._version()
        salvage(self._database)

    def _version(self) -> int:
        return int(self._database.execute("PRAGMA data_version").fetchone()[0])


def is_time(column: str) -> str:
    return f"{column} BETWEEN 0 AND {_LATEST_TIME}"
