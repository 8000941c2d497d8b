"""One segment's share of a sum: from its rollup, or else from its looks, whose sums are then kept for a while."""

import math
from collections import OrderedDict
from collections.abc import Callable, Hashable

from ..model.profile.aggregate import Breakdown, Filter, aggregate_periods, columns_for
from ..model.profile.calls import DigestReading
from ..model.profile.samples import ActivitySample
from ..recording.reader import Reader
from ..recording.rollups import Segment, cached_between, extent_of, observations, rollup

_ROLLUP_S, _FEWEST_KEPT = 60, 4
_MOST_WHOLES_ROWS, _MOST_PARTS_ROWS, _MOST_DECODED = 20_000, 1000, 3

Periods = dict[int, Breakdown]


class _Kept:
    """Those that were used last."""

    def __init__(self, most_rows: int) -> None:
        self._sums: OrderedDict[tuple[Segment, Hashable], Periods] = OrderedDict()
        self._rows, self._most_rows = 0, most_rows

    def get(self, key: tuple[Segment, Hashable]) -> Periods | None:
        if key in self._sums:
            self._sums.move_to_end(key)
        return self._sums.get(key)

    def put(self, key: tuple[Segment, Hashable], periods: Periods) -> None:
        self._sums[key], self._rows = periods, self._rows + _rows(periods)
        while self._rows > self._most_rows and len(self._sums) > _FEWEST_KEPT:
            self._rows -= _rows(self._sums.popitem(last=False)[1])

    def forget_before(self, tick: int) -> None:
        for key in [key for key in self._sums if key[0].first < tick]:
            self._rows -= _rows(self._sums.pop(key))


class SegmentSums:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._decoded: dict[Segment, tuple[tuple[ActivitySample, ...], list[DigestReading]]] = {}
        self._wholes, self._parts = _Kept(_MOST_WHOLES_ROWS), _Kept(_MOST_PARTS_ROWS)
        """A range that moves with the present cuts its first segment anew at each tick, and must not oust the rest."""
        self._extents: dict[Segment, tuple[float, float]] = {}
        self._first_tick = 0

    def between(
        self, segment: Segment, start: float, end: float, by: tuple[str, ...], only: Filter, *, with_strays: bool
    ) -> Breakdown:
        if (cached := cached_between(self.reader, segment, columns_for(by, only), start, end)) is not None:
            return cached.regrouped(*by, only=only) if cached.watched_s else Breakdown(by)
        earliest, latest = self._extent(segment)
        bounds = (start if earliest <= start else None, end if end < latest else None)
        kept = self._wholes if bounds == (None, None) else self._parts
        periods = self._summed(
            kept, segment, bounds, lambda time: 0 if start < time <= end else None, by, only, with_strays, since=start
        )
        return periods.get(0) or Breakdown(by)

    def by_column(self, segment: Segment, step_s: int, by: tuple[str, ...], only: Filter) -> Periods:
        """Column n is the `step_s` from n times that. A rollup is shared out among the columns that it lies in."""
        found = rollup(self.reader, segment, columns_for(by, only)) if step_s >= _ROLLUP_S else None
        if found is None or not 0 < found.latest - found.earliest <= 2 * step_s:
            return self._summed(self._wholes, segment, step_s, lambda time: int(time // step_s), by, only, False)
        (earliest, latest, sums), periods = found, {}
        for n in range(int(earliest // step_s), int(latest // step_s) + 1):
            periods[n] = Breakdown(by)
            periods[n].add(
                sums, only, (min(latest, (n + 1) * step_s) - max(earliest, n * step_s)) / (latest - earliest)
            )
        return periods

    def _summed(
        self,
        kept: _Kept,
        segment: Segment,
        periods_key: Hashable,
        period_of: Callable[[float], int | None],
        by: tuple[str, ...],
        only: Filter,
        with_strays: bool,
        since: float = -math.inf,
    ) -> Periods:
        """Calls count only from readings that reach no further back than `since`."""
        key = segment, (periods_key, by, only, with_strays)
        if (known := kept.get(key)) is not None:
            return known
        looks, digests = self._observations(segment)
        digests = [reading for reading in digests if reading.start > since]
        whole = aggregate_periods(looks, columns_for(by, only), period_of, digests, with_strays=with_strays)
        periods = {n: part.regrouped(*by, only=only) for n, part in whole.items()}
        if segment.following != math.inf:
            kept.put(key, periods)
            self._forget_what_was_trimmed()
        return periods

    def _forget_what_was_trimmed(self) -> None:
        if (span := self.reader.span()) and span.first > self._first_tick:
            self._first_tick = span.first
            for kept in (self._wholes, self._parts):
                kept.forget_before(span.first)
            self._extents = {segment: each for segment, each in self._extents.items() if segment.first >= span.first}

    def _extent(self, segment: Segment) -> tuple[float, float]:
        if segment.following == math.inf:
            return -math.inf, math.inf
        if segment not in self._extents:
            self._extents[segment] = extent_of(*self._observations(segment))
        return self._extents[segment]

    def _observations(self, segment: Segment) -> tuple[tuple[ActivitySample, ...], list[DigestReading]]:
        if segment not in self._decoded or segment.following == math.inf:
            looks, digests = observations(self.reader, *segment)
            self._decoded = dict([*self._decoded.items(), (segment, (tuple(looks), digests))][-_MOST_DECODED:])
        return self._decoded[segment]


def _rows(periods: Periods) -> int:
    return 1 + sum(3 + len(part.spent_s) + len(part.calls) for part in periods.values())
