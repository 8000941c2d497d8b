"""The whole model as one pure step. Live view, replay and report all run it."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from .activity import Activity, advance_activity, has_restarted
from .diagnosis.facts import Facts
from .diagnosis.verdict import Verdict, judge
from .diagnosis.watch import wants_of
from .disks.device import GivenBaseline
from .disks.storage import StorageMemory, listed_disks, storage_notes, with_disks, with_layout
from .load import HostLoad, ProcessLoad, advance_host, advance_process, is_other_process
from .redo.headroom import RedoMemory, advance_redo
from .sample import NeighboursReading, Sample
from .sessions import SessionsReading
from .stacks.sweep import Sweep
from .tick import Tick
from .trigger import Trigger, count_hits, trigger_notes
from .wants import Wants


class Given(Struct, frozen=True, omit_defaults=True):
    """What the user has told the model."""

    baselines: dict[str, GivenBaseline] = {}
    redo_capacity: int | None = None
    trigger: Trigger | None = None


class State(Struct, frozen=True, omit_defaults=True):
    """Recordings store this too, so the rule for `Sample`'s fields holds for all that it contains."""

    given: Given = Given()
    at: float | None = None
    storage: StorageMemory = StorageMemory()
    host: HostLoad = HostLoad()
    process: ProcessLoad = ProcessLoad()
    activity: Activity = Activity()
    redo: RedoMemory = RedoMemory()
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


def step(state: State, sample: Sample) -> tuple[State, Tick, Wants]:
    interval_s = None if state.at is None or sample.priming else sample.at - state.at
    state = _absorb(State(state.given) if sample.priming else state, sample)
    trigger = state.given.trigger
    notes = (*trigger_notes(trigger, state.activity.reading), *storage_notes(state.storage, state.given.baselines))
    tick = Tick(
        time=sample.time,
        at=sample.at,
        interval_s=interval_s,
        priming=sample.priming,
        link=sample.link,
        activity=state.activity,
        host=state.host,
        process=state.process,
        disks=listed_disks(state.storage),
        disks_at=state.storage.at,
        filesystems=state.storage.filesystems,
        throttles=state.storage.throttles,
        redo=state.redo.redo,
        redo_note=state.redo.note,
        sessions=state.sessions,
        sweep=state.sweep,
        sweep_at=state.sweep_at,
        neighbours=state.neighbours,
        notes=sample.notes + sample.link.notes + notes,
        is_triggered=trigger is not None and state.trigger_hits >= trigger.cycles,
    )
    facts = Facts(tick)
    verdict, findings = judge(state.verdict, facts)
    return replace(state, verdict=verdict), replace(tick, findings=findings), wants_of(facts, verdict)


def _absorb(state: State, sample: Sample) -> State:
    restarted = sample.status and has_restarted(state.activity, sample.status)
    if restarted or (sample.process and is_other_process(state.process, sample.process)):
        # No rate may span two lives of the server.
        state = replace(state, activity=Activity(), redo=RedoMemory(), sessions=None, verdict=Verdict())
    storage, log = state.storage, sample.innodb_status or sample.status
    if sample.disks:
        storage = with_disks(storage, sample.disks, state.given.baselines)
    if sample.storage:
        storage = with_layout(storage, sample.storage)
    process = advance_process(state.process, sample.process) if sample.process else state.process
    if process.reading and process.reading.is_remote:
        storage = StorageMemory()
    return replace(
        state,
        at=sample.at,
        storage=storage,
        host=advance_host(state.host, sample.host) if sample.host else state.host,
        process=process,
        activity=advance_activity(state.activity, sample.status) if sample.status else state.activity,
        redo=advance_redo(state.redo, log, state.given.redo_capacity) if log else state.redo,
        sessions=sample.sessions or state.sessions,
        neighbours=sample.neighbours or state.neighbours,
        sweep=sample.sweep or state.sweep,
        sweep_at=sample.at if sample.sweep else state.sweep_at,
        trigger_hits=count_hits(state.given.trigger, state.trigger_hits, sample.status),
    )
