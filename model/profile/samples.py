"""An activity sample has a row for each connection that is at work or waiting."""

from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from ..sql.tags import Tags
from ..stacks.sweep import KernelState
from ..streams import Observation

CLIENT, REPLICATION, BACKGROUND = "client", "replication", "background"
DUMPED = "any"
"""The role of a thread in a dump of all threads."""


class SessionInfo(Struct, frozen=True, array_like=True, omit_defaults=True, cache_hash=True):
    """What the process list says. From threads alone, only the role is known."""

    role: str
    statement: str | None = None
    """Normalised, and so without literals."""
    state: str | None = None
    user: str | None = None
    host: str | None = None
    schema: str | None = None
    program: str | None = None
    is_row_waiter: bool = False
    """An estimate: it is among the oldest statements that could be what the server's counters count."""
    procedure: str | None = None
    """The stored program in which this user has been seen to run the statement."""

    @property
    def client(self) -> str | None:
        program = f" ({self.program})" if self.program else ""
        return f"{self.user}@{self.host}{program}" if self.user and self.role == CLIENT else None


class ThreadState(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False, cache_hash=True):
    kernel: KernelState
    stack: str | None = None
    """As `folded` gives it. A sample reads only a few."""
    name: str | None = None


class SessionSample(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    work: SessionInfo
    connection: int | None = None
    tid: int | None = None
    """As the server sees it."""
    thread: ThreadState | None = None
    was_brief: bool = False
    """The statement had ended by the time that its thread was read."""
    stray: str | None = None
    """The stack that its running thread had after the statement. It tells of the server's CPU, not of this row."""
    age_s: int = 0
    """Of a statement that has run for `LASTING_S` or more."""
    tags: Tags = ()
    share: float = 1.0
    """The connections that it stands for. Only a row that sums up finished calls, as of a slow log, has another."""

    @property
    def identity(self) -> int:
        """A thread that has no known connection counts as minus its id."""
        return self.connection or -(self.tid or 0)


class ActivitySample(Observation, frozen=True, array_like=True):
    stream: ClassVar[str] = "looks"
    most_queued: ClassVar[int] = 4000

    time: float
    weight: float
    """The seconds that it stands for."""
    rows: tuple[SessionSample, ...] = ()
    scale: float = 1.0
    """The connections that each row stands for, since a crowd is sampled."""
    unanswered_s: float = 0.0
    """How long the server took over the list, if that was long."""

    @property
    def active(self) -> float:
        return sum([row.share for row in self.rows]) * self.scale

    def compacted(self) -> "ActivitySample":
        """The same, with one copy of each kind of work. A decoded crowd has a copy for every row."""
        works = {row.work: row.work for row in self.rows}
        if 2 * len(works) >= len(self.rows):
            return self
        return replace(self, rows=tuple([replace(row, work=works[row.work]) for row in self.rows]))
