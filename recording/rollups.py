"""A recording's profile. Each finished segment has its sums cached, so that a day is read at once."""

import math
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice, takewhile
from typing import NamedTuple

from msgspec import Raw, msgpack

from ..model.profile.aggregate import DIMENSIONS, MOST_ROWS, OF_STACKS, Breakdown, aggregate
from ..model.profile.calls import DigestReading
from ..model.profile.samples import ActivitySample
from .format import pack, unpack
from .reader import DAMAGE, Reader

# A coarser sum loses less to the limit on rows, and is quicker to add up.
_GROUPINGS: dict[str, list[tuple[str, ...]]] = {
    "waits": [("wait",)],
    "sessions": [
        *(("wait", name) for name in DIMENSIONS if name not in ("wait", "statement")),
        ("wait", "statement", "schema"),
        DIMENSIONS,
    ],
    "stacks": [("wait", "stack")],
}
_MOST_ROWS_A_SEGMENT = 2000


class Segment(NamedTuple):
    first: int
    following: float
    """The first tick of the next, and infinite for the last, which may still grow."""


class Rollup(NamedTuple):
    earliest: float
    latest: float
    sums: Breakdown


def profile_between(
    reader: Reader, by: Sequence[str], start: float, end: float, progress: Callable[[int, int], None] = lambda *_: None
) -> Breakdown:
    result, near = Breakdown(tuple(by)), segments_between(reader, start, end)
    for done, segment in enumerate(near):
        part = cached_between(reader, segment, by, start, end)
        if part is None:
            progress(done, len(near))
            looks, digests = observations(reader, *segment)
            part = aggregate(looks, by, lambda time: start < time <= end, digests)
        result.add(part)
        result.trim(MOST_ROWS)
    return result


def segments_between(reader: Reader, start: float, end: float) -> list[Segment]:
    """Those that may hold looks of that time."""
    segments = reader.segments()
    times, firsts = [-math.inf, *(time for _, time in segments), -math.inf], [*(n for n, _ in segments), math.inf]
    near = (n for n in range(len(segments)) if _may_overlap(times[n : n + 3], start, end))
    return [Segment(segments[n][0], firsts[n + 1]) for n in near]


def _may_overlap(times: Sequence[float], start: float, end: float) -> bool:
    """A tick's looks lie before its own time. Where the next segment is no later, the clock may have been set back."""
    previous, own, following = times
    return following < own or (min(previous, own) <= end and following >= start)


def rollup(reader: Reader, segment: Segment, by: Sequence[str]) -> Rollup | None:
    """One by these columns or more, unless there is none, or it is stale or damaged."""
    fitting = ((c, g) for c, groupings in _GROUPINGS.items() for g in groupings if set(by) <= set(g))
    for column, grouping in islice(fitting, 1):
        with suppress(*DAMAGE, OverflowError, TypeError, KeyError):
            for stored, earliest, latest in reader.cached("rollups", column, segment.first, "start", "stop"):
                sums = msgpack.decode(unpack(stored), type=dict[tuple[str, ...], Raw])
                return Rollup(float(earliest), float(latest), msgpack.decode(sums[grouping], type=Breakdown))
    return None


def cached_between(reader: Reader, segment: Segment, by: Sequence[str], start: float, end: float) -> Breakdown | None:
    """A rollup serves only where all or none of it lies in the range."""
    if (found := rollup(reader, segment, by)) is None:
        return None
    if found.latest <= start or found.earliest > end:
        return Breakdown(tuple(by))
    return found.sums if start < found.earliest and found.latest <= end else None


def observations(reader: Reader, first: int, following: float) -> tuple[list[ActivitySample], list[DigestReading]]:
    looks: list[ActivitySample] = []
    digests: list[DigestReading] = []
    if not reader.is_format_1(first):
        for _, sample in takewhile(lambda numbered: numbered[0] < following, reader.samples_from(first)):
            with suppress(*DAMAGE):
                looks += map(ActivitySample.compacted, sample.all(ActivitySample))
                digests += sample.all(DigestReading)
    return looks, digests


def extent_of(looks: Sequence[ActivitySample], digests: Sequence[DigestReading]) -> tuple[float, float]:
    """The time that a segment's observations tell of."""
    times = [*(look.time for look in looks), *(time for each in digests for time in (each.start, each.time))] or [0.0]
    return min(times), max(times)


class RollupWriter:
    """Sums up each segment once it is finished, and in between those that another model summed."""

    def __init__(self, database: sqlite3.Connection, reader: Reader) -> None:
        self._database, self._reader = database, reader
        fresh = {row[0] for row in database.execute("SELECT first FROM rollups WHERE model = ?", (reader.model,))}
        segments = [first for first, _ in reader.segments()]
        self._due = [first for first in segments[:-1] if first not in fresh]
        self._open = segments[-1] if segments else 0

    def write_some(self) -> None:
        query = "SELECT first FROM segments WHERE first >= ? ORDER BY first"
        *finished, self._open = [row[0] for row in self._database.execute(query, (self._open,))] or [self._open]
        for first in finished or self._due[-1:]:
            self._write(first)
        if self._due and not finished:
            self._due.pop()

    def _write(self, first: int) -> None:
        query = "SELECT first FROM segments WHERE first >= ? ORDER BY first LIMIT 2"
        bounds = [row[0] for row in self._database.execute(query, (first,))]
        if bounds[0] != first:  # Retention has taken it.
            self._due.clear()
            return
        looks, digests = observations(self._reader, *bounds)
        wholes = aggregate(looks, OF_STACKS), aggregate(looks, DIMENSIONS, digests=digests)
        blobs = [
            pack(msgpack.encode({by: _summed(wholes, by) for by in groupings})) for groupings in _GROUPINGS.values()
        ]
        with self._database as database:
            row = (first, self._reader.model, *extent_of(looks, digests), *blobs)
            database.execute("INSERT OR REPLACE INTO rollups VALUES (?, ?, ?, ?, ?, ?, ?)", row)


def _summed(wholes: Sequence[Breakdown], by: tuple[str, ...]) -> Breakdown:
    part = next(whole for whole in wholes if set(by) <= set(whole.by)).regrouped(*by)
    part.trim(_MOST_ROWS_A_SEGMENT)
    return part
