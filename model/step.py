"""The whole model as one pure step. Live view, replay and report all run it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from .activity import Activity, advance_activity, has_restarted
from .diagnosis.facts import Facts
from .diagnosis.planning import plan_of
from .diagnosis.verdict import Verdict, judge
from .disks.device import GivenBaseline
from .disks.storage import StorageState, listed_disks, storage_notes, with_disks, with_layout
from .errors import fault
from .host import HostLoad, ProcessLoad, advance_host, advance_process, is_other_process
from .plan import Plan
from .profile.load import Load, advance_load
from .profile.looks import DigestReading, Look
from .redo.headroom import RedoState, advance_redo
from .sample import (
    DiskReading,
    HostReading,
    Link,
    LogReading,
    NeighboursReading,
    ProcessReading,
    StatusReading,
    StorageReading,
)
from .sessions import SessionsReading
from .stacks.sweep import Sweep
from .streams import Observation, Sample
from .tick import Tick
from .transactions import after_a_kill, completed
from .trigger import Trigger, count_hits, trigger_notes

_Part = TypeVar("_Part")
_Kind = TypeVar("_Kind", bound=Observation)


class Given(Struct, frozen=True, omit_defaults=True):
    """What the user has told the model."""

    baselines: dict[str, GivenBaseline] = {}
    redo_capacity: int | None = None
    trigger: Trigger | None = None


class State(Struct, frozen=True, omit_defaults=True):
    """A recording holds this only as a cache, so it is free to change."""

    given: Given = Given()
    at: float | None = None
    storage: StorageState = StorageState()
    host: HostLoad = HostLoad()
    process: ProcessLoad = ProcessLoad()
    activity: Activity = Activity()
    redo: RedoState = RedoState()
    sessions: SessionsReading | None = None
    sweep: Sweep | None = None
    sweep_at: float | None = None
    verdict: Verdict = Verdict()
    trigger_hits: int = 0
    neighbours: NeighboursReading | None = None
    load: Load = Load()


class Stepped(NamedTuple):
    """One step, with all that it takes to record it."""

    before: State
    sample: Sample
    tick: Tick
    after_gap: bool = False


def step(state: State, sample: Sample) -> tuple[State, Tick, Plan]:
    interval_s = None if state.at is None or sample.priming else sample.at - state.at
    guard = _Guard()
    state = _absorb(State(state.given) if sample.priming else state, sample, guard)
    trigger, link = state.given.trigger, guard.latest(sample, Link) or Link()
    notes: tuple[str, ...] = guard("disks", lambda: tuple(storage_notes(state.storage, state.given.baselines)), ())
    if sample.dropped.get(Look.stream):
        notes += ("Some looks did not fit in one tick. Lower --interval or --sample-rate.",)
    tick = Tick(
        time=sample.time,
        at=sample.at,
        interval_s=interval_s,
        priming=sample.priming,
        link=link,
        activity=state.activity,
        host=state.host,
        process=state.process,
        disks=guard("disks", lambda: listed_disks(state.storage), ()),
        disks_at=state.storage.at,
        filesystems=state.storage.filesystems,
        throttles=state.storage.throttles,
        redo=state.redo.redo,
        redo_note=state.redo.note,
        sessions=state.sessions,
        sweep=state.sweep,
        sweep_at=state.sweep_at,
        neighbours=state.neighbours,
        load=state.load,
        notes=sample.notes + link.notes + trigger_notes(trigger, state.activity.reading) + notes,
        is_triggered=trigger is not None and state.trigger_hits >= trigger.cycles,
    )
    facts = Facts(tick)
    verdict, findings = judge(state.verdict, facts, guard.faults)
    plan = guard("what to look at", lambda: plan_of(facts, verdict), Plan())
    return replace(state, verdict=verdict), replace(tick, findings=findings, notes=(*tick.notes, *guard.faults)), plan


class _Guard:
    """A part of the model that throws is reported and starts afresh, and the others go on."""

    def __init__(self) -> None:
        self.faults: list[str] = []

    def __call__(self, subject: str, work: Callable[[], _Part], afresh: _Part) -> _Part:
        try:
            return work()
        except Exception as error:
            self.faults.append(fault(f"Working out {subject}", error))
            return afresh

    def latest(self, sample: Sample, kind: type[_Kind]) -> _Kind | None:
        return self(f"the stream {kind.stream}", partial(sample.latest, kind), None)


def _absorb(state: State, sample: Sample, guard: _Guard) -> State:
    status, server = guard.latest(sample, StatusReading), guard.latest(sample, ProcessReading)
    if (status and has_restarted(state.activity, status)) or (server and is_other_process(state.process, server)):
        # No rate may span two lives of the server.
        state = replace(state, activity=Activity(), redo=RedoState(), sessions=None, verdict=Verdict())
    given, storage, host, process = state.given, state.storage, state.host, state.process
    activity, redo, sessions = state.activity, state.redo, state.sessions
    if disks := guard.latest(sample, DiskReading):
        storage = guard("disks", partial(with_disks, storage, disks, given.baselines), StorageState())
    if layout := guard.latest(sample, StorageReading):
        storage = guard("filesystems", partial(with_layout, storage, layout), storage)
    if box := guard.latest(sample, HostReading):
        host = guard("the host's load", partial(advance_host, host, box), HostLoad())
    if server:
        process = guard("the server's load", partial(advance_process, process, server), ProcessLoad())
    if status:
        activity = guard("query rates", partial(advance_activity, activity, status), Activity())
    if log := guard.latest(sample, LogReading) or status:
        redo = guard("redo", partial(advance_redo, redo, log, given.redo_capacity), RedoState())
    if sessions and status and activity.rates.get("com_kill"):
        sessions = after_a_kill(sessions)
    if listing := guard.latest(sample, SessionsReading):
        is_undetected = activity.setting("innodb_deadlock_detect") == "OFF"
        sessions = guard("locks", partial(completed, listing, sessions, may_be_deadlocked=is_undetected), listing)

    def load() -> Load:
        is_calm = not state.verdict.suspicions
        return advance_load(state.load, sample.time, sample.all(Look), sample.all(DigestReading), is_calm=is_calm)

    sweep = guard.latest(sample, Sweep)
    return replace(
        state,
        at=sample.at,
        storage=StorageState() if process.reading and process.reading.is_remote else storage,
        host=host,
        process=process,
        activity=activity,
        redo=redo,
        sessions=sessions,
        neighbours=guard.latest(sample, NeighboursReading) or state.neighbours,
        sweep=sweep or state.sweep,
        sweep_at=sample.at if sweep else state.sweep_at,
        trigger_hits=count_hits(given.trigger, state.trigger_hits, status),
        load=guard("the profile", load, Load()),
    )
