"""All that a report is written from."""

from collections import defaultdict
from dataclasses import dataclass, field

from .history import point_of
from .incidents import Incident, Outline
from .marks import Mark
from .profile.aggregate import Breakdown
from .stacks.groups import Tally
from .summary import Summary
from .tick import Tick

QPS, REDO = "queries a second", "redo age, % of the stall line"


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
    brief: list[Outline] = field(default_factory=list)
    """The incidents that were not replayed, and are told as dbtop said them at the time."""
    glances: int | None = None
    """In a long recording, how many ticks outside the replayed incidents the disks and redo rest on."""

    @property
    def main(self) -> Incident | None:
        return max(self.summary.incidents, key=lambda incident: incident.harm, default=None)

    def plot(self, tick: Tick) -> None:
        point, column = point_of(tick), int(tick.time // self.step_s)
        figures = {QPS: point.vitals.qps, REDO: point.redo_used_pct}
        for name, disk in point.disks.items():
            waits = [ms for ms in (disk.read_await_ms, disk.write_await_ms) if ms is not None]
            figures |= {f"{name} queue": disk.queue, f"{name} latency, ms": max(waits, default=None)}
        for name, value in figures.items():
            if value is not None:
                self.series[name][column] = max(value, self.series[name].get(column, 0.0))
