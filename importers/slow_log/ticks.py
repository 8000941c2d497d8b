"""A slow log as the samples and figures that a live dbtop would have taken."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import compress

from ...model.profile.aggregate import OTHERS
from ...model.profile.calls import Calls, DigestReading, by_statement
from ...model.profile.samples import CLIENT, ActivitySample, SessionInfo, SessionSample
from ...model.streams import Observation
from ...model.tuning.inspections import RETOLD_S
from .blocks import Run
from .log import SlowLog, by_wait
from .senders import Group

_MOST_TICKS, _STEPS_S = 480, (1, 2, 5, 10, 30, 60)
_MOST_GROUPS, _MOST_INSPECTED = 100, 5
_OTHERS = -1


class _Tick:
    def __init__(self) -> None:
        self.calls: dict[int, Calls] = {}
        """By group, of those that ended in it."""
        self.spent_s: defaultdict[int, float] = defaultdict(float)
        self.lock_s: defaultdict[int, float] = defaultdict(float)

    def trim(self) -> None:
        if len(self.spent_s) > 2 * _MOST_GROUPS:
            for group in sorted(self.spent_s.keys() - {_OTHERS}, key=self.spent_s.__getitem__)[:-_MOST_GROUPS]:
                self.spent_s[_OTHERS] += self.spent_s.pop(group)
                self.lock_s[_OTHERS] += self.lock_s.pop(group, 0.0)
                self.calls[_OTHERS] = self.calls.get(_OTHERS, Calls()) + self.calls.pop(group, Calls())


def ticks_of(log: SlowLog) -> Iterator[tuple[float, list[Observation]]]:
    """Each with its time. Tick n is the step that ends at n times its length."""
    start, end = log.extent() or (0, 0)
    finest_s = (end - start) / _MOST_TICKS
    step_s = next((each for each in _STEPS_S if each >= finest_s), 60 * math.ceil(finest_s / 60))
    ticks: defaultdict[int, _Tick] = defaultdict(_Tick)
    for block in log.blocks:
        for group, run in block.runs():
            _add(ticks, group, run, step_s, log.known)
        for number in range(block.first // step_s, block.last // step_s + 2):
            ticks[number].trim()
    told_at: dict[str, float] = {}
    for number in range(int(start // step_s) + 1, math.ceil(end / step_s) + 1):
        time = float(number * step_s)
        sample, reading = _observed(log, ticks.pop(number, _Tick()), time, step_s)
        leading = list(reading.calls)[:_MOST_INSPECTED]
        due = [each for each in leading if time - told_at.get(each, -math.inf) >= min(RETOLD_S, 30 * step_s)]
        told_at |= dict.fromkeys(due, time)
        yield time, [sample, reading, *log.inspections(due, time).statements.values()]


def _add(ticks: defaultdict[int, _Tick], group: int, run: Run, step_s: int, known: int) -> None:
    for number in {-(-ended // step_s) for ended in set(run.ended)}:
        tick, part = ticks[number], run.between((number - 1) * step_s, number * step_s)
        calls = part.calls(known)
        tick.calls[group] = tick.calls.get(group, Calls()) + calls
        tick.spent_s[group] += calls.seconds
        tick.lock_s[group] += calls.lock_s
    # A long call's time belongs to the ticks that it ran in.
    is_long = [taken > 1e6 for taken in run.taken] if max(run.taken) > 1e6 else []
    for n in compress(range(len(run.taken)), is_long):
        ended, seconds = run.ended[n] - 0.5, run.taken[n] / 1e6
        last, locked = math.ceil(ended / step_s), (run.locked[n] if run.locked else 0) / run.taken[n]
        for number in range(math.ceil((ended - seconds) / step_s), last):
            moved_s = min(step_s, number * step_s - (ended - seconds))
            for tick, sign in ((ticks[number], 1), (ticks[last], -1)):
                tick.spent_s[group] += sign * moved_s
                tick.lock_s[group] += sign * moved_s * locked


def _observed(log: SlowLog, tick: _Tick, time: float, step_s: int) -> tuple[ActivitySample, DigestReading]:
    tick.trim()
    groups = {n: log.groups[n] if n >= 0 else Group(SessionInfo(CLIENT, OTHERS)) for n in tick.spent_s}
    rows = tuple(
        SessionSample(work, tags=groups[n].tags, share=seconds / step_s)
        for n, spent_s in tick.spent_s.items()
        for work, seconds in by_wait(groups[n].work, spent_s, tick.lock_s[n])
        if seconds > 0
    )
    schemas: dict[str, dict[str, Calls]] = {}
    for n, calls in sorted(tick.calls.items(), key=lambda each: -each[1].seconds):
        own, schema = schemas.setdefault(groups[n].work.statement or "", {}), groups[n].work.schema or ""
        own[schema] = own.get(schema, Calls()) + calls
    return ActivitySample(time, step_s, rows), DigestReading(time, step_s, *by_statement(schemas))
