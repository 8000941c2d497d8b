"""How a source is declared, and what it may use."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from ..model.plan import Plan
from ..model.sample import DiskReading
from ..model.settings import UserSettings
from ..model.streams import Observation

if TYPE_CHECKING:
    from .mysql.identities import Identities
    from .mysql.locator import Locator
    from .mysql.poller import SqlPoller
    from .profile.pace import Pace
    from .stacks.server_sampler import ServerSampler
    from .statements.stopwatch import Stopwatch
    from .tuning.examples import Examples

CALM_S = 3.0
"""The longest pause after which a reading is not yet stale."""

Read = Callable[[], Iterable[Observation | None]]
"""It may yield None to say that the tick need not wait for what follows."""


class LiveOptions(NamedTuple):
    interval_s: float = 1.0
    stacks: str = "auto"
    given: UserSettings = UserSettings()
    keep_slot: bool = False
    innodb_status_every_s: float = 5.0
    sample_rate: float | None = None
    explains: bool = False
    """The leading statements' plans are fetched without a key."""

    @property
    def looks_per_s(self) -> float:
        return min(10.0, 10 / self.interval_s) if self.sample_rate is None else self.sample_rate


@dataclass
class Context:
    """What the sources of one chosen server share."""

    locator: "Locator"
    options: LiveOptions
    sql: "SqlPoller"
    sampler: "ServerSampler"
    identities: "Identities"
    pace: "Pace"
    stopwatch: "Stopwatch"
    examples: "Examples"
    plan: Plan = field(default_factory=Plan)
    disks: DiskReading | None = None
    server_devices: frozenset[str] = frozenset()
    closed: threading.Event = field(default_factory=threading.Event)

    @property
    def is_calm(self) -> bool:
        """The load is light and nothing is in doubt, so what seldom changes need not be read at every tick."""
        return self.plan.is_calm and self.pace.sees_calm


class Source(NamedTuple):
    """Its observations' types name their streams, and say when they are stale."""

    name: str
    start: Callable[[Context], Read]
    every_s: float = 0.0
    """It is read at a tick, once this long has passed."""
    share: float | None = None
    """Its budget, as a share of `clock`. Reads are skipped to keep to it."""
    clock: Callable[[], float] = time.thread_time
    is_awaited: bool = True
    """Otherwise what it finds serves a later tick."""
    is_wanted: Callable[[Plan], bool] = lambda _: True
    calm_every_s: float = 0.0
    """In place of `every_s`, while all is calm."""
