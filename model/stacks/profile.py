"""Counting identical stacks, as pt-pmp does."""

import re
from collections import Counter
from typing import NamedTuple

from msgspec.structs import replace

from ..waits import IDLE
from .names import stack_labels
from .sweep import StackDump, Thread
from .waits import wait_of

IDLE_ROW = ("[idle]",)

Labels = tuple[str, ...]
"""One stack's frame labels, innermost first."""


class ThreadFilter(NamedTuple):
    tids: tuple[re.Pattern[str], ...] = ()
    name: re.Pattern[str] | None = None
    states: str = ""

    def keeps(self, thread: Thread) -> bool:
        return (
            (not self.tids or any(pattern.search(str(thread.tid)) for pattern in self.tids))
            and (self.name is None or self.name.search(thread.name or "") is not None)
            and (not self.states or (thread.kernel.state or "?") in self.states)
        )

    def apply(self, sweep: StackDump) -> StackDump:
        return replace(sweep, threads=tuple(filter(self.keeps, sweep.threads))) if any(self) else sweep


class Profile:
    def __init__(self, depth: int = 0, *, fold_idle: bool = False, unit: str = "stacks") -> None:
        """`depth` keeps only so many innermost frames of each stack, and 0 keeps all."""
        self._depth, self._fold_idle = depth or None, fold_idle
        self.unit = unit
        self.counts: Counter[Labels] = Counter()

    def add(self, sweep: StackDump) -> None:
        weights = [0] * len(sweep.stacks)
        for thread in sweep.threads:
            if self._fold_idle and wait_of(sweep.stacks[thread.stack], thread.kernel) == IDLE:
                self.counts[IDLE_ROW] += thread.weight
            else:
                weights[thread.stack] += thread.weight
        for stack, weight in zip(sweep.stacks, weights, strict=True):
            if weight:
                self.counts[stack_labels(stack, sweep.executable)[: self._depth]] += weight

    def rows(self) -> list[tuple[Labels, int]]:
        """Commonest first, and ties in reverse order of their text."""
        return sorted(self.counts.items(), key=lambda row: (row[1], row[0]), reverse=True)
