"""The table of samples: a look gives a row for each connection that is at work or waiting."""

from operator import add, sub
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import astuple

from ..stacks.sweep import KernelState
from ..streams import Observation

CLIENT, REPLICATION, BACKGROUND = "client", "replication", "background"
DUMPED = "any"
"""The role of a thread in a dump of all threads."""

_TIMER_WRAPS_S = 2**64 / 1e12


class Work(Struct, frozen=True, array_like=True, omit_defaults=True, cache_hash=True):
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


class ThreadState(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False, cache_hash=True):
    kernel: KernelState
    stack: str | None = None
    """As `folded` gives it. A look reads only a few."""
    name: str | None = None


class Row(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    work: Work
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

    @property
    def identity(self) -> int:
        """A thread that has no known connection counts as minus its id."""
        return self.connection or -(self.tid or 0)


class Look(Observation, frozen=True, array_like=True):
    stream: ClassVar[str] = "looks"
    most_queued: ClassVar[int] = 4000

    time: float
    weight: float
    """The seconds that it stands for."""
    rows: tuple[Row, ...] = ()
    scale: float = 1.0
    """The connections that each row stands for, since a crowd is sampled."""
    unanswered_s: float = 0.0
    """How long the server took over the list, if that was long."""

    @property
    def active(self) -> float:
        return len(self.rows) * self.scale


class Calls(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """Of one statement, as far as they have ended."""

    count: int = 0
    seconds: float = 0.0
    rows_examined: int = 0
    errors: int = 0
    disk_tables: int = 0
    """Temporary ones."""

    def __add__(self, other: "Calls") -> "Calls":
        return Calls(*map(add, astuple(self), astuple(other)))

    def __sub__(self, other: "Calls") -> "Calls":
        """What the server's totals have gained. Its timers wrap, after 11 days at a load of 20."""
        count, seconds, *counts = map(sub, astuple(self), astuple(other))
        has_wrapped = seconds < -_TIMER_WRAPS_S / 2  # A small step back is an update that the server lost.
        return Calls(count, round(seconds + _TIMER_WRAPS_S if has_wrapped else max(0.0, seconds), 6), *counts)


class DigestReading(Observation, frozen=True):
    """What the server's statement summary has gained since the last reading."""

    stream: ClassVar[str] = "digests"
    stale_s: ClassVar[float] = 60.0
    most_queued: ClassVar[int] = 2

    time: float
    seconds: float
    calls: dict[str, Calls] = {}

    @property
    def start(self) -> float:
        """Of the time that it covers. A reading comes a moment after its tick, which is allowed for."""
        return min(self.time, self.time - self.seconds + 0.1)
