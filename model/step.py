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
from .redo.headroom import RedoState, advance_redo
from .sample import NeighboursReading, Sample
from .sessions import SessionsReading
from .stacks.sweep import Sweep
from .tick import Tick
from .transactions import after_a_kill, completed
from .trigger import Trigger, count_hits, trigger_notes

_Part = TypeVar("_Part")


class Given(Struct, frozen=True, omit_defaults=True):
    """What the user has told the model."""

    baselines: dict[str, GivenBaseline] = {}
    redo_capacity: int | None = None
    trigger: Trigger | None = None


class State(Struct, frozen=True, omit_defaults=True):
    """Recordings store this too, so the rule for `Sample`'s fields holds for all that it contains."""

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
    trigger = state.given.trigger
    notes: tuple[str, ...] = guard("disks", lambda: tuple(storage_notes(state.storage, state.given.baselines)), ())
    tick = Tick(
        time=sample.time,
        at=sample.at,
        interval_s=interval_s,
        priming=sample.priming,
        link=sample.link,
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
        notes=sample.notes + sample.link.notes + trigger_notes(trigger, state.activity.reading) + notes,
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


def _absorb(state: State, sample: Sample, guard: _Guard) -> State:
    restarted = sample.status and has_restarted(state.activity, sample.status)
    if restarted or (sample.process and is_other_process(state.process, sample.process)):
        # No rate may span two lives of the server.
        state = replace(state, activity=Activity(), redo=RedoState(), sessions=None, verdict=Verdict())
    given, storage, host, process = state.given, state.storage, state.host, state.process
    activity, redo, sessions = state.activity, state.redo, state.sessions
    if disks := sample.disks:
        storage = guard("disks", partial(with_disks, storage, disks, given.baselines), StorageState())
    if layout := sample.storage:
        storage = guard("filesystems", partial(with_layout, storage, layout), storage)
    if sample.host:
        host = guard("the host's load", partial(advance_host, host, sample.host), HostLoad())
    if sample.process:
        process = guard("the server's load", partial(advance_process, process, sample.process), ProcessLoad())
    if sample.status:
        activity = guard("query rates", partial(advance_activity, activity, sample.status), Activity())
    if log := sample.innodb_status or sample.status:
        redo = guard("redo", partial(advance_redo, redo, log, given.redo_capacity), RedoState())
    if sessions and sample.status and activity.rates.get("com_kill"):
        sessions = after_a_kill(sessions)
    if sample.sessions:
        is_undetected = activity.setting("innodb_deadlock_detect") == "OFF"
        complete = partial(completed, sample.sessions, sessions, may_be_deadlocked=is_undetected)
        sessions = guard("locks", complete, sample.sessions)
    return replace(
        state,
        at=sample.at,
        storage=StorageState() if process.reading and process.reading.is_remote else storage,
        host=host,
        process=process,
        activity=activity,
        redo=redo,
        sessions=sessions,
        neighbours=sample.neighbours or state.neighbours,
        sweep=sample.sweep or state.sweep,
        sweep_at=sample.at if sample.sweep else state.sweep_at,
        trigger_hits=count_hits(given.trigger, state.trigger_hits, sample.status),
    )
