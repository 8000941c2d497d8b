"""What the model knows between ticks, and how each stream advances its part of that.

An observation's class says when it is stale.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from .activity import Activity, advance_activity
from .cluster import GroupReading
from .deadlocks import DeadlockReading
from .disks.files import FilesReading
from .disks.latencies import LatenciesReading
from .disks.storage import StorageState, with_disks, with_latencies, with_layout
from .errors import fault
from .events import ErrorLogReading, Events, VariablesReading, advance_events
from .host import HostLoad, ProcessLoad, advance_host, advance_process
from .idle_transactions import IdleReading, IdleTime, advance_idle_time
from .innodb import InnodbReading
from .jobs import ProgressReading
from .limits import Limits, LimitsReading, advance_limits
from .locks.killing import Kill
from .locks.reported_waits import ReportedWaits
from .memory import Memory, MemoryReading, advance_memory
from .network import Network, NetworkReading, advance_network
from .profile.baseline import Baseline
from .profile.calls import DigestReading, TotalsReading
from .profile.hiccups import Hiccups
from .profile.load import Load, advance_load
from .profile.samples import ActivitySample
from .redo.headroom import RedoState, advance_redo
from .replication import Replication, ReplicationReading, advance_replication
from .sample import (
    DiskReading,
    ErrorsReading,
    HostReading,
    LogReading,
    NeighboursReading,
    ProcessReading,
    StatusReading,
    StorageReading,
)
from .sessions import SessionsReading
from .settings import UserSettings
from .stacks.sweep import StackDump
from .streams import Observation, Sample
from .transactions import after_a_kill, completed
from .trends import Trends, advance_trends
from .tuning.definitions import Table
from .tuning.inspections import Inspection, Inspections, advance_inspections

_LAST_FEW = 10
_Part = TypeVar("_Part")
_Kind = TypeVar("_Kind", bound=Observation)


class Observed(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """What the streams have told so far. The model's state and each tick both have these fields."""

    storage: StorageState = StorageState()
    host: HostLoad = HostLoad()
    process: ProcessLoad = ProcessLoad()
    activity: Activity = Activity()
    redo_log: RedoState = RedoState()
    sessions: SessionsReading | None = None
    sweep: StackDump | None = None
    sweep_at: float | None = None
    """The tick that `sweep` came in with."""
    neighbours: NeighboursReading | None = None
    load: Load = Load()
    baseline: Baseline = Baseline()
    hiccups: Hiccups = Hiccups()
    limits: Limits = Limits()
    replication: Replication = Replication()
    errors: ErrorsReading | None = None
    events: Events = Events()
    trends: Trends = Trends()
    was_up: bool = False
    """Whether the server has been seen to serve."""
    file_io: FilesReading | None = None
    innodb: InnodbReading | None = None
    reported_waits: ReportedWaits | None = None
    inspections: Inspections = Inspections()
    totals: tuple[TotalsReading, ...] = ()
    """The latest, while it is fresh."""
    idle_time: IdleTime = IdleTime()
    network: Network = Network()
    memory: Memory = Memory()
    memory_use: MemoryReading | None = None
    progress: ProgressReading | None = None
    group: GroupReading | None = None
    deadlocks: tuple[DeadlockReading, ...] = ()
    kills: tuple[Kill, ...] = ()


_Observed = TypeVar("_Observed", bound=Observed)


class Intake:
    """One sample on its way into the model. A part that throws is reported and starts afresh, and the others go on."""

    def __init__(self, sample: Sample, given: UserSettings) -> None:
        self.sample, self.given = sample, given
        self.faults: list[str] = []
        self._decoded: dict[type[Observation], list[Any]] = {}

    def guarded(self, subject: str, work: Callable[[], _Part], afresh: _Part) -> _Part:
        try:
            return work()
        except Exception as error:
            self.faults.append(fault(f"Working out {subject}", error))
            return afresh

    def all(self, kind: type[_Kind]) -> list[_Kind]:
        if kind not in self._decoded:
            self._decoded[kind] = self.guarded(f"the stream {kind.stream}", lambda: self.sample.all(kind), [])
        return self._decoded[kind]

    def latest(self, kind: type[_Kind]) -> _Kind | None:
        return next(reversed(self.all(kind)), None)


class Stream(NamedTuple):
    field: str
    """The field of `Observed` that it advances."""
    subject: str
    """What a note calls it, if it fails."""
    advance: Callable[[Observed, Intake], object]
    """Gives the field's next value, or None to leave it. It sees the fields of earlier streams already advanced."""
    ends_with_server: bool = False
    """No rate may span two lives of the server."""


def _on(kind: type[_Kind], advance: Callable[[Observed, _Kind], object]) -> Callable[[Observed, Intake], object]:
    return lambda observed, intake: (reading := intake.latest(kind)) and advance(observed, reading)


def _latest(field: str, kind: type[Observation]) -> Stream:
    return Stream(field, kind.stream, lambda _, intake: intake.latest(kind))


def _last_few(field: str, kind: type[Observation]) -> Stream:
    def advance(observed: Observed, intake: Intake) -> tuple[Observation, ...] | None:
        return (*getattr(observed, field), *new)[-_LAST_FEW:] if (new := intake.all(kind)) else None

    return Stream(field, kind.stream, advance)


def _storage(observed: Observed, intake: Intake) -> StorageState:
    storage, process = observed.storage, observed.process.reading
    if process and process.is_remote:
        return StorageState()
    if disks := intake.latest(DiskReading):
        storage = with_disks(storage, disks, intake.given.baselines)
    if layout := intake.latest(StorageReading):
        storage = intake.guarded("filesystems", lambda: with_layout(storage, layout), storage)
    return with_latencies(storage, intake.latest(LatenciesReading), intake.sample.at)


def _redo(observed: Observed, intake: Intake) -> RedoState | None:
    log = intake.latest(LogReading) or intake.latest(StatusReading)
    return advance_redo(observed.redo_log, log, intake.given.redo_capacity) if log else None


def _sessions(observed: Observed, intake: Intake) -> SessionsReading | None:
    sessions, activity = observed.sessions, observed.activity
    if sessions and intake.latest(StatusReading) and activity.rates.get("com_kill"):
        sessions = after_a_kill(sessions)
    if (listing := intake.latest(SessionsReading)) is None:
        return sessions
    is_undetected = activity.setting("innodb_deadlock_detect") == "OFF"
    return intake.guarded("locks", lambda: completed(listing, sessions, may_be_deadlocked=is_undetected), listing)


def _load(observed: Observed, intake: Intake) -> Load:
    samples, readings = intake.all(ActivitySample), intake.all(DigestReading)
    return advance_load(observed.load, intake.sample.time, samples, readings, observed.baseline.load)


def _events(observed: Observed, intake: Intake) -> Events:
    lines, variables = intake.all(ErrorLogReading), intake.all(VariablesReading)
    return advance_events(observed.events, intake.sample.time, lines, variables)


def _trends(observed: Observed, intake: Intake) -> Trends:
    layout, status = intake.latest(StorageReading), intake.latest(StatusReading)
    return advance_trends(observed.trends, layout, status, intake.latest(SessionsReading))


def _inspections(observed: Observed, intake: Intake) -> Inspections:
    return advance_inspections(observed.inspections, intake.sample.time, intake.all(Inspection), intake.all(Table))


def _totals(observed: Observed, intake: Intake) -> tuple[TotalsReading, ...] | None:
    latest = (*observed.totals, *intake.all(TotalsReading))[-1:]
    return tuple(each for each in latest if intake.sample.time - each.time < each.stale_s) if latest else None


def _was_up(observed: Observed, intake: Intake) -> bool:
    process = intake.latest(ProcessReading)
    is_serving = bool(process and process.pid and process.starting_s is None)
    return observed.was_up or is_serving or intake.latest(StatusReading) is not None


STREAMS = (
    Stream("host", "the host's load", _on(HostReading, lambda o, reading: advance_host(o.host, reading))),
    Stream("process", "the server's load", _on(ProcessReading, lambda o, reading: advance_process(o.process, reading))),
    Stream("storage", "disks", _storage),
    Stream(
        "activity",
        "query rates",
        _on(StatusReading, lambda o, reading: advance_activity(o.activity, reading)),
        ends_with_server=True,
    ),
    Stream("redo_log", "redo", _redo, ends_with_server=True),
    Stream("sessions", "the connections", _sessions, ends_with_server=True),
    Stream(
        "limits",
        "the server's limits",
        _on(LimitsReading, lambda o, reading: advance_limits(o.limits, reading)),
        ends_with_server=True,
    ),
    Stream("replication", "replication", _on(ReplicationReading, lambda o, r: advance_replication(o.replication, r))),
    Stream(
        "idle_time",
        "idle transactions",
        _on(IdleReading, lambda o, reading: advance_idle_time(o.idle_time, reading)),
        ends_with_server=True,
    ),
    Stream(
        "network",
        "the network",
        _on(NetworkReading, lambda o, reading: advance_network(o.network, reading)),
        ends_with_server=True,
    ),
    Stream(
        "memory",
        "the server's memory",
        _on(ProcessReading, lambda o, reading: advance_memory(o.memory, reading, o.host.reading, o.limits, o.activity)),
    ),
    Stream("load", "the profile", _load),
    Stream("events", "the server's events", _events),
    Stream("trends", "trends", _trends, ends_with_server=True),
    Stream("inspections", "the statements' tables and plans", _inspections),
    Stream("totals", "the totals since start-up", _totals, ends_with_server=True),
    Stream("was_up", "whether the server serves", _was_up),
    Stream("sweep_at", "stacks", lambda _, intake: intake.latest(StackDump) and intake.sample.at),
    Stream("sweep", "stacks", _on(StackDump, lambda _, sweep: sweep.compacted())),
    _latest("neighbours", NeighboursReading),
    _latest("errors", ErrorsReading),
    _latest("file_io", FilesReading),
    _latest("innodb", InnodbReading),
    _latest("reported_waits", ReportedWaits),
    _latest("progress", ProgressReading),
    _latest("group", GroupReading),
    _last_few("deadlocks", DeadlockReading),
    _last_few("kills", Kill),
    _latest("memory_use", MemoryReading)._replace(ends_with_server=True),
)
_AFRESH = Observed()


def advanced(observed: _Observed, intake: Intake) -> _Observed:
    for field, subject, advance, _ in STREAMS:
        value = intake.guarded(subject, partial(advance, observed, intake), getattr(_AFRESH, field))
        observed = observed if value is None else replace(observed, **{field: value})
    return observed


def after_restart(observed: _Observed) -> _Observed:
    afresh = {stream.field: getattr(_AFRESH, stream.field) for stream in STREAMS if stream.ends_with_server}
    return replace(observed, baseline=replace(observed.baseline, known_standbys=(), pending=()), **afresh)


def observed_fields(observed: Observed) -> dict[str, Any]:
    return {name: getattr(observed, name) for name in Observed.__struct_fields__}
