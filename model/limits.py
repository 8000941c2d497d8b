"""The limits that the kernel puts on the server, other than on its I/O, and how hard it runs into them."""

from typing import ClassVar

from msgspec import Struct

from .sample import Record
from .streams import Observation

CPU, MEMORY, TASKS, FILES = "cpu", "memory", "tasks", "files"


class Limit(Record, frozen=True):
    kind: str
    most: float
    """In cores, bytes, tasks or descriptors."""
    file: str
    """Where the kernel shows it."""
    used: int | None = None
    totals: dict[str, int] = {}
    """Running counts. `hits` is how often the limit was reached: for a CPU quota, in how many of its `periods`."""


class LimitsReading(Observation, frozen=True):
    stream: ClassVar[str] = "limits"

    at: float
    limits: tuple[Limit, ...] = ()
    frozen_by: str | None = None
    """The file of the cgroup that is frozen."""
    is_out_of_memory: bool = False
    """Its cgroup has reached its limit with the OOM killer off, so whatever needs a page waits."""


class Pressure(Struct, frozen=True):
    limit: Limit
    rates: dict[str, float] = {}
    """Of its totals, a second."""

    @property
    def hits_per_s(self) -> float:
        return self.rates.get("hits", 0.0)

    @property
    def fullness(self) -> float:
        return (self.limit.used or 0) / self.limit.most


class Limits(Struct, frozen=True, omit_defaults=True):
    at: float | None = None
    pressures: tuple[Pressure, ...] = ()
    frozen_by: str | None = None
    is_out_of_memory: bool = False

    def tightest(self, kind: str) -> Pressure | None:
        """Of the limits of a group and its ancestors, the one that binds."""
        of_kind = (pressure for pressure in self.pressures if pressure.limit.kind == kind)
        return max(of_kind, key=lambda p: (p.hits_per_s, p.fullness, -p.limit.most), default=None)


def advance_limits(limits: Limits, reading: LimitsReading) -> Limits:
    seconds = reading.at - (limits.at or reading.at)
    before = {pressure.limit.file: pressure.limit.totals for pressure in limits.pressures} if seconds > 0 else {}
    pressures = []
    for limit in reading.limits:
        old = before.get(limit.file, {})
        rates = {
            name: (new - old[name]) / seconds for name, new in limit.totals.items() if new >= old.get(name, new + 1)
        }
        pressures.append(Pressure(limit, rates))
    return Limits(reading.at, tuple(pressures), reading.frozen_by, reading.is_out_of_memory)
