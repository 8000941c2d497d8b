"""The figures of a statement's calls, and the readings that bring them."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from operator import add, sub
from typing import Any, ClassVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from ..streams import Observation

ROWS_READ = ("handler_read_key", "handler_read_next", "handler_read_prev", "handler_read_rnd_next")
"""The status variables that add up to the rows which all statements have examined."""
ROWS_RETURNED = ("rows_sent", "handler_update", "handler_delete")
"""Likewise for the rows that they have sent or changed. Only MariaDB has the first."""

TIMER_WRAPS_S = 2**64 / 1e12
_ESTIMATED_SHARE = 0.1

KNOWS_LOCKS, KNOWS_ERRORS, KNOWS_WORK, KNOWS_SCANS, KNOWS_ALL = 1, 2, 4, 8, 15
"""What a source tells: lock time and rows sent; errors; temporary tables and sorts; scans."""

_FIRST_BUCKET_S, BUCKETS_A_DECADE = 1e-5, 25  # Each is two of those of MySQL's histograms.
_COVERED_SHARE, _WHOLE = 0.8, 0.999


def bucket_of(seconds: float) -> int:
    """The bucket of a tail that a call of this length falls in. Each is a tenth wider than the one before."""
    return math.ceil(BUCKETS_A_DECADE * math.log10(max(1e-6, seconds) / _FIRST_BUCKET_S))


def tail_of(times: Sequence[float], unit_s: float) -> dict[int, int]:
    """Of calls whose times are all known."""
    ordered, tail, done = sorted(times), dict[int, int](), 0
    while done < len(ordered):
        bucket = bucket_of(ordered[done] * unit_s)
        end = bisect_right(ordered, _FIRST_BUCKET_S * 10 ** (bucket / BUCKETS_A_DECADE) / unit_s, done + 1)
        tail[bucket], done = tail.get(bucket, 0) + end - done, end
    return tail


class Calls(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """Sums over the calls of one statement that have ended."""

    count: int = 0
    seconds: float = 0.0
    rows_examined: int = 0
    errors: int = 0
    disk_tables: int = 0
    """Temporary tables that went to disk."""
    rows_sent: int = 0
    rows_changed: int = 0
    unseen: int = 0
    """The calls that were not timed themselves, but are estimated from a sample of calls."""
    rowless: int = 0
    """The calls whose rows are not known."""
    lock_s: float = 0.0
    temporary_tables: int = 0
    sorts: int = 0
    scans: int = 0
    """The calls that read a table without an index."""
    most_returned: int = 0
    """Where the rows sent and changed are not known, those of all statements that are not counted."""
    untailed: int = 0
    """The calls that the tail has only by way of a sample."""
    known: int = 0
    """The sum of the flags, such as `KNOWS_LOCKS`, that hold for every one of the calls."""
    tail: dict[int, int] = {}
    """How many calls fell in each bucket of time. It may lack some."""

    def __add__(self, other: "Calls") -> "Calls":
        if not (self.count and other.count):
            return self if self.count else other
        tail = _merged(self.tail, other.tail) if self.tail and other.tail else self.tail or other.tail
        return _calls(*map(add, astuple(self)[:-2], astuple(other)), self.known & other.known, tail)

    def __sub__(self, other: "Calls") -> "Calls":
        """What the server's totals have gained. Its timers wrap, after 11 days at a load of 20."""
        count, seconds, *counts = map(sub, astuple(self)[:-2], astuple(other))
        has_wrapped = seconds < -TIMER_WRAPS_S / 2  # A small step back is an update that the server lost.
        seconds = round(seconds + TIMER_WRAPS_S if has_wrapped else max(0.0, seconds), 6)
        gain = _calls(count, seconds, *counts, self.known)
        return replace(gain, lock_s=round(max(0.0, gain.lock_s), 6)).with_lone_call()

    def with_lone_call(self) -> "Calls":
        """The time of a single call is its tail too."""
        return replace(self, tail={bucket_of(self.seconds): 1}) if self.count == 1 else self

    def scaled(self, factor: float) -> "Calls":
        """For a sample of calls that stands for `factor` times as many."""
        if factor == 1 or not self.count:
            return self
        count = max(1, round(self.count * factor))
        factor = count / self.count
        sums = (round(value * factor, 6 if isinstance(value, float) else None) for value in astuple(self)[:-2])
        tail = {bucket: round(calls * factor) for bucket, calls in self.tail.items()}
        return replace(_calls(*sums, self.known, tail), unseen=max(0, count - self.timed))

    @property
    def timed(self) -> int:
        return max(1, self.count - self.unseen) if self.count else 0

    @property
    def is_estimate(self) -> bool:
        return self.unseen > _ESTIMATED_SHARE * self.count

    @property
    def is_tail_estimate(self) -> bool:
        return max(self.unseen, self.untailed) > _ESTIMATED_SHARE * self.count

    @property
    def latency_s(self) -> float | None:
        return self.seconds / self.count if self.count else None

    @property
    def rows_a_call(self) -> float | None:
        """The rows that a call examines."""
        return self.rows_examined / (self.count - self.rowless) if self.count > 2 * self.rowless else None

    @property
    def returned_a_call(self) -> float | None:
        """The rows that a call sends or changes. For an estimate, the most that they can be."""
        if self.most_returned or not self.known & KNOWS_LOCKS:
            return (
                (self.most_returned + self.rows_sent + self.rows_changed) / self.count if self.most_returned else None
            )
        return (self.rows_sent + self.rows_changed) / self.count

    def percentile_s(self, share: float) -> float | None:
        """The time that this share of the calls did not exceed, to within 5%. A sample must be large enough."""
        total, below = sum(self.tail.values()), 0
        if not total or not _COVERED_SHARE * self.count <= total <= self.count / _COVERED_SHARE:
            return None
        if self.is_tail_estimate and (self.count - max(self.unseen, self.untailed)) * (1 - share) < _WHOLE:
            return None
        for bucket in sorted(self.tail):
            if (below := below + self.tail[bucket]) >= share * total - 1e-9:
                break
        return self.seconds if self.count == 1 else _FIRST_BUCKET_S * 10.0 ** ((bucket - 0.5) / BUCKETS_A_DECADE)


def _calls(*fields: Any) -> Calls:
    return Calls(*fields)


def _merged(one: Mapping[int, int], other: Mapping[int, int]) -> dict[int, int]:
    merged = dict(one)
    for bucket, calls in other.items():
        merged[bucket] = merged.get(bucket, 0) + calls
    return merged


class Totals(Struct, frozen=True, array_like=True, gc=False):
    """A statement's calls since the server first saw it, which was `seconds` ago."""

    seconds: float
    calls: Calls


class DigestReading(Observation, frozen=True):
    """What the figures of the statements that take most time have gained since the last reading."""

    stream: ClassVar[str] = "digests"
    stale_s: ClassVar[float] = 60.0
    most_queued: ClassVar[int] = 2

    time: float
    seconds: float
    calls: dict[str, Calls] = {}
    schemas: tuple[str | dict[str, Calls], ...] = ()
    """For each of `calls`, its one schema, or else its calls in each schema."""
    procedures: dict[str, Calls] = {}
    earlier: dict[str, Totals] = {}
    """The server's totals before this reading, for the statements that recent readings did not have."""

    @property
    def start(self) -> float:
        """The start of the time that it covers. A reading comes a moment after its tick, which is allowed for."""
        return min(self.time, self.time - self.seconds + 0.1)

    def by_schema(self) -> Iterator[tuple[tuple[str, str], Calls]]:
        for (statement, calls), schemas in zip(self.calls.items(), self.schemas, strict=False):
            for schema, own in {schemas: calls}.items() if isinstance(schemas, str) else schemas.items():
                yield (statement, schema), own


def by_statement(
    parts: Mapping[str, dict[str, Calls]],
) -> tuple[dict[str, Calls], tuple[str | dict[str, Calls], ...]]:
    """A reading's `calls` and `schemas`, from each statement's calls by schema."""
    calls = {statement: sum(own.values(), Calls()) for statement, own in parts.items()}
    return calls, tuple(next(iter(own)) if len(own) == 1 else own for own in parts.values())


class TotalsReading(DigestReading, frozen=True):
    """The figures since the server started, which was `seconds` ago."""

    stream: ClassVar[str] = "statement_totals"
    stale_s: ClassVar[float] = 300.0

    notes: tuple[str, ...] = ()
    """What they lack."""
