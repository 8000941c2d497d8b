"""Stalls that are too short for a finding: runs of samples in which the same connections stay in a wait."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from ..waits import CPU, NETWORK, SLEEP, WORKING
from .baseline import Baseline
from .moments import Seen
from .samples import CLIENT

NO_ANSWER = "no answer"
"""The whole server paused."""

_SHORTEST_S, LONGEST_S = 0.22, 2.0  # Samples measure a stall of 0.3 s to within about 0.08 s.
_NOT_HELD = (CPU, WORKING, SLEEP, NETWORK)
_STAYING, _QUIET_SAMPLES = 0.6, 4
_REMEMBERED_S, _MOST_REMEMBERED = 600.0, 20
_REGULAR, _BY_CHANCE = 0.15, 1e-7  # A day has about a million samples.


class Hiccup(Struct, frozen=True):
    time: float
    """When it began."""
    duration_s: float
    wait: str
    threads: int = 0
    statement: str | None = None
    period_s: float | None = None

    @property
    def end(self) -> float:
        return self.time + self.duration_s


class Run(Struct, frozen=True):
    start: float
    before: int | None
    """The most that were held in the few samples before it, if there were as many."""
    samples: int
    peak: int
    waits: dict[str, int]
    statement: str | None
    wait_starts: dict[str, float] = {}
    """When each wait joined the run."""


class Hiccups(Struct, frozen=True, omit_defaults=True):
    sampled_at: float | None = None
    held: tuple[int, ...] = ()
    """In the last sample."""
    counts: tuple[int, ...] = ()
    """How many were, in each of the last few."""
    run: Run | None = None
    last_run: tuple[float, float] | None = None
    """The start and end of the last that was too long for a hiccup."""
    recent: tuple[Hiccup, ...] = ()
    new: int = 0
    """How many of them ended in this tick."""

    @property
    def ended(self) -> tuple[Hiccup, ...]:
        return self.recent[len(self.recent) - self.new :]


def advance_hiccups(hiccups: Hiccups, seen: Sequence[Seen], usual: Baseline, *, has_cpu_to_spare: bool) -> Hiccups:
    hiccups, standbys = replace(hiccups, new=0), set(usual.standbys)
    for each in seen:
        sample = each.sample
        asked_at = sample.time - sample.unanswered_s
        start = (asked_at + min(asked_at, hiccups.sampled_at or asked_at)) / 2
        has_paused = sample.unanswered_s >= _SHORTEST_S / 2 and sample.time - start >= _SHORTEST_S
        # Without CPU to spare, it may be dbtop that was late.
        if has_paused and has_cpu_to_spare and not _is_stall(hiccups.run, usual):
            hiccups = replace(_with(hiccups, Hiccup(start, sample.time - start, NO_ANSWER)), run=None, held=())
            hiccups = replace(hiccups, sampled_at=sample.time)
        else:
            hiccups = _after(hiccups, each, usual, standbys)
    return hiccups


def _after(hiccups: Hiccups, seen: Seen, usual: Baseline, standbys: set[int]) -> Hiccups:
    sample, run, before = seen.sample, hiccups.run, set(hiccups.held)
    rows = {
        row.identity: (wait, row.work.statement)
        for row, wait, _ in seen.rows
        if row.work.role == CLIENT
        and wait not in _NOT_HELD
        and row.connection not in standbys
        # What was waiting long before is no part of it.
        and (not row.age_s or (run is not None and row.age_s <= sample.time - run.start + 1))
    }
    count, between = round(len(rows) * sample.scale), (sample.time + (hiccups.sampled_at or sample.time)) / 2
    # A crowd is sampled, so only its size tells that it stays.
    stayed = len(before.intersection(rows)) if sample.scale == 1 else len(rows)
    if run and stayed < _STAYING * len(before):
        hiccups, run = _ended(hiccups, run, between, count, usual), None
    # One that happened to be waiting a moment earlier does not make the stall longer.
    if rows and (run is None or (run.samples == 1 and run.peak < count / 3) or (run.peak < 2 and count > 2)):
        run = Run(between, max(hiccups.counts) if len(hiccups.counts) == _QUIET_SAMPLES else None, 0, 0, {}, None)
    if run:
        waits = Counter(run.waits) + Counter(wait for wait, _ in rows.values())
        ((statement, _),) = Counter(statement for _, statement in rows.values()).most_common(1)
        starts = {wait: run.wait_starts.get(wait, between) for wait in waits}
        run = Run(run.start, run.before, run.samples + 1, max(run.peak, count), dict(waits), statement, starts)
    return replace(
        hiccups,
        sampled_at=sample.time,
        held=tuple(rows),
        counts=(*hiccups.counts[1 - _QUIET_SAMPLES :], count),
        run=run,
    )


def _is_stall(run: Run | None, usual: Baseline) -> bool:
    """On a busy server some connections are always in a wait."""
    if run is None or run.samples < 2:
        return False
    usually = sum(usual.waits.get(wait, 0) for wait in run.waits)
    if run.peak < max(2 + int(2 * usually), 2 * (run.before or 0)):
        return False
    # A few busy connections are now and then all caught in their usual brief waits, several times in a row.
    return (usually / run.peak) ** sum(run.waits.values()) < _BY_CHANCE


def _ended(hiccups: Hiccups, run: Run, end: float, after: int, usual: Baseline) -> Hiccups:
    is_whole = run.before is not None or end - run.start > LONGEST_S
    if not (is_whole and _is_stall(run, usual)) or after > run.peak / 2 or end - run.start < _SHORTEST_S:
        return hiccups
    wait = max(run.waits, key=run.waits.__getitem__)
    return _with(hiccups, Hiccup(run.start, end - run.start, wait, run.peak, run.statement))


def _with(hiccups: Hiccups, hiccup: Hiccup) -> Hiccups:
    if hiccup.duration_s > LONGEST_S:
        return replace(hiccups, last_run=(hiccup.time, hiccup.end))
    recent = [old for old in hiccups.recent[1 - _MOST_REMEMBERED :] if 0 <= hiccup.time - old.time < _REMEMBERED_S]
    period_s = _period([*(old.time for old in recent[-5:]), hiccup.time])
    hiccup = replace(hiccup, time=round(hiccup.time, 3), duration_s=round(hiccup.duration_s, 3), period_s=period_s)
    return replace(hiccups, recent=(*recent, hiccup), new=min(hiccups.new, len(recent)) + 1)


def _period(starts: list[float]) -> float | None:
    """It takes two like gaps. One that is twice as long is a hiccup that was missed."""
    gaps = [later - earlier for earlier, later in pairwise(starts)]
    for latest in (gaps, gaps[-2:]) if len(gaps) >= 2 else ():
        period = median(latest)
        if period > 0 and all(min(abs(gap - period), abs(gap - 2 * period)) <= _REGULAR * period for gap in latest):
            return round(period, 1)
    return None
