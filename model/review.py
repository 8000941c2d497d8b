"""All that a report is written from."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from .history import point_of
from .incidents import Incident, Outline
from .marks import Mark
from .profile.aggregate import Breakdown
from .stacks.groups import Tally
from .summary import Summary
from .tick import Tick

QPS, REDO = "queries a second", "redo age, % of the stall line"
_FEWEST_COLUMNS, _TIMES, _MAIN_SHARE = 4, 2, 0.2


class Rise(NamedTuple):
    """The stretch in which the load stood out most."""

    start: float
    end: float
    statements: Breakdown
    others: Breakdown
    """Of the time before it and after it."""


@dataclass
class Review:
    start: float
    end: float
    step_s: int
    """Of a column of its charts. Column n begins at n times that."""
    summary: Summary = field(default_factory=Summary)
    marks: tuple[Mark, ...] = ()
    columns: dict[int, Breakdown] = field(default_factory=dict)
    series: defaultdict[str, dict[int, float]] = field(default_factory=lambda: defaultdict(dict))
    """The highest in each column."""
    statements: Breakdown | None = None
    """This and the stacks are of the main incident, or else of all the time."""
    stacks: Tally | None = None
    all_statements: Breakdown | None = None
    """Of all the time, beside an incident's."""
    rise: Rise | None = None
    """Where there is no incident."""
    brief: list[Outline] = field(default_factory=list)
    """The incidents that were not replayed, and are told as dbtop said them at the time."""
    glances: int | None = None
    """In a long recording, how many ticks outside the replayed incidents the disks and redo rest on."""

    @property
    def main(self) -> Incident | None:
        return max(self.summary.incidents, key=lambda incident: incident.harm, default=None)

    def busiest_stretch(self) -> tuple[float, float] | None:
        """That with most load above the usual, if that is well above it. A few brief peaks are no change."""
        loads = {number: column.load for number, column in sorted(self.columns.items()) if column.watched_s}
        if len(loads) < _FEWEST_COLUMNS:
            return None
        line = sum(loads.values()) / len(loads)
        best, run = (0.0, 0, 0), (0.0, 0)
        for number, load in loads.items():
            run = (run[0] + load - line, run[1]) if run[0] > 0 else (load - line, number)
            best = max(best, (*run, number))
        inside = [load for number, load in loads.items() if best[1] <= number <= best[2]]
        outside = (sum(loads.values()) - sum(inside)) / max(1, len(loads) - len(inside))
        is_clear = sum(inside) >= _TIMES * outside * len(inside) and sum(inside) >= _MAIN_SHARE * sum(loads.values())
        return (best[1] * self.step_s, (best[2] + 1) * self.step_s) if is_clear and best[0] else None

    def plot(self, tick: Tick) -> None:
        point, column = point_of(tick), int(tick.time // self.step_s)
        figures = {QPS: point.vitals.qps, REDO: point.redo_used_pct}
        for name, disk in point.disks.items():
            waits = [ms for ms in (disk.read_await_ms, disk.write_await_ms) if ms is not None]
            figures |= {f"{name} queue": disk.queue, f"{name} latency, ms": max(waits, default=None)}
        for name, value in figures.items():
            if value is not None:
                self.series[name][column] = max(value, self.series[name].get(column, 0.0))
