"""Threads grouped by stack and wait, over one sweep or many."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ..text import printable
from .names import CUT_SHORT, stack_labels, stack_names
from .profile import Labels
from .signatures import IDLE
from .sweep import KernelState, Stack, Sweep
from .waits import is_nameless, telling_names, wait_of

_MOST_GROUPS = 20_000
_LARGE_GROUPS_FIRST = 3


class Member(NamedTuple):
    """What filters can tell apart within one group."""

    state: str | None
    name: str | None


class Group:
    __slots__ = ("frames", "kernel", "members", "path", "tids", "wait")

    def __init__(self, wait: str, frames: Labels, path: Labels, kernel: KernelState) -> None:
        self.wait = wait
        self.frames = frames
        """Every function, innermost first."""
        self.path = path
        """Only the telling ones."""
        self.kernel = kernel
        """That of one of its threads."""
        self.members: Counter[Member] = Counter()
        self.tids: set[int] = set()
        """In the latest sweep, as the process itself numbers them."""

    @property
    def key(self) -> tuple[str, Labels]:
        return self.wait, self.frames

    def copy(self) -> "Group":
        twin = Group(self.wait, self.frames, self.path, self.kernel)
        twin.members = self.members.copy()
        return twin


class Row(NamedTuple):
    samples: int
    group: Group


class GroupFilter(NamedTuple):
    text: str = ""
    """Words that must all fit: `state:D`, `wait:redo`, `thread:ib_log`, or part of a function's name."""
    shows_idle: bool = False

    def count(self, group: Group) -> int:
        members = list(group.members.items())
        for word in self.text.lower().split():
            field, _, wanted = word.partition(":")
            if field == "state" and wanted:
                members = [(m, n) for m, n in members if (m.state or "?").lower() in wanted]
            elif field == "thread" and wanted:
                members = [(m, n) for m, n in members if wanted in (m.name or "").lower()]
            elif field == "wait" and wanted:
                members = members if wanted in group.wait.lower() else []
            elif not any(word in name.lower() for name in group.frames):
                members = []
        return sum(count for _, count in members)


class Tally:
    def __init__(self, sweeps: Iterable[Sweep] = ()) -> None:
        self._groups: dict[tuple[str, Labels], Group] = {}
        self.sweeps = 0
        self.last: Sweep | None = None
        for sweep in sweeps:
            self.add(sweep)

    def copy(self) -> "Tally":
        """One that later sweeps leave as it is."""
        twin = Tally()
        twin._groups = {key: group.copy() for key, group in self._groups.items()}
        twin.sweeps, twin.last = self.sweeps, self.last
        return twin

    def add(self, sweep: Sweep) -> None:
        groups = dict(self._groups)  # Another thread may be drawing the old one.
        found: dict[tuple[int, str], Group] = {}
        tids: dict[Group, set[int]] = {}
        for thread in sweep.threads:
            stack = sweep.stacks[thread.stack]
            wait = wait_of(stack, thread.kernel)
            if (group := found.get((thread.stack, wait))) is None:
                frames, path = _frames(stack, thread.kernel), _path(stack)
                if len(groups) >= _MOST_GROUPS and (wait, frames) not in groups:
                    frames = path = ("[other stacks]",)
                new = Group(wait, frames, path or frames, thread.kernel)
                group = found[thread.stack, wait] = groups.setdefault((wait, frames), new)
            group.members[Member(thread.kernel.state, thread.name)] += thread.weight
            tids.setdefault(group, set()).add(thread.inner_tid or thread.tid)
        for group in groups.values():
            group.tids = tids.get(group, set())
        self._groups, self.sweeps, self.last = groups, self.sweeps + 1, sweep

    def rows(self, only: GroupFilter) -> tuple[list[Row], int]:
        """The groups to show, and how many idle threads are folded away.

        The commonest stack is usually a victim. So after the largest groups comes the largest of each other wait,
        which keeps a lone leader in view.
        """
        counted = (Row(only.count(group), group) for group in self._groups.values())
        rows = sorted((row for row in counted if row.samples), key=lambda row: (-row.samples, row.group.frames))
        busy = [row for row in rows if row.group.wait != IDLE]
        idle = [row for row in rows if row.group.wait == IDLE]
        leading: list[Row] = []
        rest: list[Row] = []
        seen = set()
        for place, row in enumerate(busy):
            is_leading = (place < _LARGE_GROUPS_FIRST and row.samples > 1) or row.group.wait not in seen
            (leading if is_leading else rest).append(row)
            seen.add(row.group.wait)
        if only.shows_idle:
            return leading + rest + idle, 0
        return leading + rest, sum(row.samples for row in idle)

    def by_tid(self) -> dict[int, Group]:
        return {tid: group for group in self._groups.values() for tid in group.tids}


def _frames(stack: Stack, kernel: KernelState) -> Labels:
    if not stack.frames:
        return (*stack_labels(stack), *filter(None, [kernel.wchan]))[::-1]
    return stack_names(stack) + (() if stack.complete else (CUT_SHORT,))


def _path(stack: Stack) -> Labels:
    """Runs of nameless frames shrink to one mark, so that the named ones fit on a line."""
    names = telling_names(stack)
    if all(map(is_nameless, names)):
        return names
    marks = "\0".join("?" if is_nameless(name) else name for name in names)
    return tuple(re.sub(r"\?(?:\0\?)+", lambda run: f"?×{run[0].count('?')}", marks).split("\0"))


def flame_counts(rows: Iterable[Row]) -> Counter[Labels]:
    counts: Counter[Labels] = Counter()
    for count, group in rows:
        counts[tuple(map(printable, group.frames))] += count
    return counts


def function_counts(rows: Iterable[Row]) -> list[tuple[str, int, int]]:
    """Each function, with the threads in which it is the innermost telling one, and those in which it appears."""
    innermost: Counter[str] = Counter()
    anywhere: Counter[str] = Counter()
    for count, group in rows:
        innermost[next((name for name in group.path if name in group.frames), group.frames[0])] += count
        anywhere.update(dict.fromkeys(group.frames, count))
    return sorted(((name, innermost[name], n) for name, n in anywhere.items()), key=lambda r: (-r[1], -r[2], r[0]))
