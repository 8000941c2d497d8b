"""Some thousands of a slow log's calls, packed to about 10 bytes each, so that any range can be summed exactly."""

import math
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, repeat
from operator import itemgetter, mul
from typing import NamedTuple

import zstandard

from ...model.profile.calls import Calls, tail_of
from .entries import Entries
from .senders import DAMAGED

_MICRO = 1_000_000


class Run(NamedTuple):
    """The calls of one group, in the order of their ends. Times are in microseconds."""

    ended: Sequence[int]
    """In whole seconds, rounded up."""
    taken: Sequence[int]
    locked: Sequence[int]
    sent: Sequence[int]
    examined: Sequence[int]
    changed: Sequence[int]
    errors: Sequence[int]
    temporary_tables: Sequence[int]
    disk_tables: Sequence[int]
    sorts: Sequence[int]
    scans: Sequence[int]

    def between(self, start: float, end: float) -> "Run":
        """Those that ended in that time."""
        first, last = bisect_right(self.ended, start), bisect_right(self.ended, end)
        return self if last - first == len(self.ended) else Run(*(column[first:last] for column in self))

    def calls(self, known: int) -> Calls:
        taken, locked, sent, examined, changed, errors, temporary, on_disk, sorts, scans = map(sum, self[1:])
        counts, work = (examined, errors, on_disk, sent, changed), (temporary, sorts, scans)
        tail = tail_of(self.taken, 1 / _MICRO)
        return Calls(len(self.ended), taken / _MICRO, *counts, 0, 0, locked / _MICRO, *work, known=known, tail=tail)


class Block:
    def __init__(self, entries: Entries, groups: Sequence[int]) -> None:
        """At least one entry must be sound."""
        ended = list(map(math.ceil, entries.ended))
        order = sorted(sorted(range(len(groups)), key=ended.__getitem__), key=groups.__getitem__)
        sizes = Counter(groups)
        order = order[sizes.pop(DAMAGED, 0) :]
        self.count, self._groups = len(order), array("i", sorted(sizes))
        self._ends = array("i", accumulate(map(sizes.__getitem__, self._groups)))
        ordered = itemgetter(*order, 0)  # Of one place, it would give no tuple.
        times = (map(round, map(mul, ordered(each), repeat(_MICRO))) for each in (entries.seconds, entries.lock_s))
        columns = [array("q", ordered(ended)), *(array("q", list(each)) for each in times)]
        columns += (array("q", ordered(each)) if any(each) else array("q") for each in entries.counts)
        self._packed = [zstandard.compress(column[:-1].tobytes(), 1) if column else b"" for column in columns]
        self.first, self.last = min(columns[0][:-1]), max(columns[0][:-1])
        self.order = order
        """The entries' places by group, which the reader uses once and then drops."""

    def places(self) -> Iterator[tuple[int, int, int]]:
        """Each group, with the start and the end of its calls."""
        return ((group, *bounds) for group, bounds in zip(self._groups, pairwise((0, *self._ends)), strict=True))

    def runs(self) -> Iterator[tuple[int, Run]]:
        columns = [array("q", zstandard.decompress(packed) if packed else b"") for packed in self._packed]
        return ((group, Run(*[column[start:end] for column in columns])) for group, start, end in self.places())
