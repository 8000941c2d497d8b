"""Whether clients suffer. No cause is needed to tell, and more load alone is not noticing."""

from collections.abc import Callable, Iterator
from functools import partial

from ..message_masking import masked_message
from ..profile.hiccups import NO_ANSWER, Hiccup
from ..profile.moments import load_of
from ..profile.standbys import SERVING_COUNTERS
from ..profile.statements import STATEMENT_COUNTERS
from ..profile.waits import wait_of_state
from ..replication import CONNECTING, FAILED, FALLING_BEHIND, Channel
from ..replication import STOPPED as REPLICA_IS_STOPPED
from ..text import counted, duration
from ..waits import ROW_LOCK
from . import failures, rises, scans, slowness, symptoms
from .cause import Threshold, Thresholds
from .facts import Facts
from .finding import SLOW, STALLED
from .row_queue import slowed_holders
from .symptoms import Symptom, top_wait_of

THRESHOLDS = {
    "held_s": Threshold(0.1, "The time of a typical statement of clients that are held"),
    "slower_factor": Threshold(2, "How many times its baseline a statement takes"),
    "slower_s": Threshold(
        0.01, "The time below which no statement is slow. For one that has begun to scan, a fifth of it"
    ),
    "failing_share": Threshold(0.25, "The share of a statement's calls, or of all statements, that fail"),
    "lag_s": Threshold(
        3, "The lag of a replica that falls behind, now or within 10 s, beyond any delay that was asked for"
    ),
}
COUNTERS = (*STATEMENT_COUNTERS, *SERVING_COUNTERS, *failures.COUNTERS)

_HICCUP_SHARE, _MOST_OF_THE_TIME, _LONGEST_PERIOD_S, _CLEARLY_HELD = 0.2, 0.7, 10.0, 2.0
_ALWAYS_BUSY, _FORESIGHT_S, _KEEPS_PACE, _FAR_BEHIND = 0.8, 10.0, 0.97, 10


def _gone(facts: Facts, _: Thresholds) -> Symptom | None:
    tick, reading = facts.tick, facts.tick.process.reading
    if tick.link.state != "absent" or tick.link.is_saved:
        return None
    if reading and reading.starting_s is not None and (tick.was_up or reading.starting_s >= 1):
        phrase = f"The server is not serving: it has been starting for {duration(round(reading.starting_s))}"
        return Symptom(symptoms.GONE, phrase, (), STALLED, duration_s=reading.starting_s, for_s=2)
    if not tick.was_up:
        return None
    why = (
        "its process takes no connection"
        if tick.process.pid
        else "nothing answers"
        if tick.is_remote
        else "it has ended"
    )
    return Symptom(symptoms.GONE, f"The server is down: {why}", (), STALLED, for_s=2)


def _stopped(facts: Facts, _: Thresholds) -> Symptom | None:
    if not facts.is_stopped:
        return None
    evidence = (f"Process {facts.tick.process.pid} is in state T.",)
    return Symptom(symptoms.STOPPED, "The server's process is stopped, by a signal or a debugger", evidence, STALLED)


def _unanswered(facts: Facts, _: Thresholds) -> Symptom | None:
    link = facts.tick.link
    if link.state != "unresponsive" or not link.waiting_s:
        return None
    evidence = (f"SQL has not answered for {duration(link.waiting_s)}.",)
    top = top_wait_of(facts.clients)
    return Symptom(
        symptoms.UNANSWERED, "The server does not answer", evidence, STALLED, top, facts.held_threads, link.waiting_s, 2
    )


def recurring(facts: Facts) -> list[Hiccup]:
    """The latest hiccups, if they come at a short period or take much of the time."""
    recent, now = facts.tick.hiccups.recent, facts.tick.time
    if not recent:
        return []
    last = recent[-1]
    if last.period_s and last.period_s <= _LONGEST_PERIOD_S and now - last.end <= 1.2 * last.period_s:
        return list(recent[-3:])
    close = [hiccup for hiccup in recent if now - hiccup.end <= 4]
    is_dense = len(close) > 1 and sum(hiccup.duration_s for hiccup in close) >= _HICCUP_SHARE * 5
    return close if is_dense and now - last.end <= 2 else []


def _hiccups(facts: Facts, _: Thresholds) -> Symptom | None:
    if not (hiccups := recurring(facts)):
        return None
    last = hiccups[-1]
    period_s, length_s = (
        last.period_s or last.time - hiccups[-2].time,
        sum(h.duration_s for h in hiccups) / len(hiccups),
    )
    if length_s > _MOST_OF_THE_TIME * period_s:
        return None
    top = symptoms.TopWait(last.wait, statement=last.statement, statement_share=1.0)
    # dbtop's own query can wait for what the clients do, and then the samples in between name that.
    held = [part for part in facts.recent_clients if part.wait not in slowness.OWN_WORK]
    top = (last.wait == NO_ANSWER and load_of(held) >= _CLEARLY_HELD and top_wait_of(held)) or top
    phrase = f"Clients are held for {length_s:.1f} s in every {period_s:.1f} s"
    return Symptom(
        symptoms.HICCUPS,
        phrase,
        (f"The last hiccup held {counted(last.threads, 'connection')} in {last.wait}.",) if last.threads else (),
        SLOW,
        top,
        last.threads or None,
        facts.tick.time - hiccups[0].time,
        1,
    )


def _progress(channel: Channel) -> Iterator[str]:
    if channel.applier_state:
        yield f"Its applier is in the state {channel.applier_state!r}."
    if channel.received[0] and channel.applied[0]:
        yield "It has received up to {}:{}, and applied up to {}:{}.".format(*channel.received, *channel.applied)


def _replica(facts: Facts, thresholds: Thresholds) -> Symptom | None:
    if (replica := facts.replica) is None:
        return None
    channel = replica.channel
    subject = f"Replication{f' on channel {channel.name}' if channel.name else ''} from {channel.source}"
    evidence = (f"Error {channel.error}: {masked_message(channel.message or '')}",) if channel.error else ()
    if replica.state == FAILED or (replica.state == REPLICA_IS_STOPPED and replica.was_running):
        return Symptom(
            symptoms.REPLICA_STOPPED, f"{subject} has stopped, so reads are stale", evidence, STALLED, for_s=2
        )
    if replica.state == CONNECTING and channel.error:
        phrase = f"{subject} has stopped, as the source cannot be reached"
        return Symptom(symptoms.REPLICA_STOPPED, phrase, evidence, STALLED, for_s=2)
    lag_s = max(channel.behind_s or 0, round(replica.receiver_behind_s))
    # A receiver or appliers that are never idle and lose ground will get there in a few seconds.
    is_losing = replica.pace is not None and (
        bool(replica.receiver_behind_s) or load_of(facts.appliers) >= _ALWAYS_BUSY
    )
    soon_s = lag_s + _FORESIGHT_S * max(0.0, 1 - (replica.pace or 0)) * is_losing
    is_falling = replica.state == FALLING_BEHIND and soon_s >= thresholds["lag_s"]
    # Saved copies may be too few to show a trend.
    if not is_falling and not (facts.tick.link.is_saved and lag_s >= _FAR_BEHIND * thresholds["lag_s"]):
        return None
    top, state = top_wait_of(facts.appliers), channel.applier_state
    if top is None and (wait := wait_of_state(state)):
        top = symptoms.TopWait(wait)
    trend = "is not catching up" if (replica.pace or 0) >= _KEEPS_PACE and replica.has_moved else "the lag grows"
    return Symptom(
        symptoms.BEHIND,
        f"The replica is {duration(lag_s)} behind{f', and {trend}' * is_falling}",
        () if facts.appliers else tuple(_progress(channel)),
        SLOW,
        top,
        for_s=1 + replica.has_moved,
    )


_NOTICES: tuple[Callable[[Facts, Thresholds], Symptom | list[Symptom] | None], ...] = (
    _gone,
    _stopped,
    _unanswered,
    partial(slowness.denied_cpu, least_share=0.5),  # Then every other wait is for a thread that has no CPU.
    slowness.crowded_out,
    _hiccups,
    slowness.held,
    rises.slower,
    scans.behind_a_scan,
    slowness.denied_cpu,
    slowness.short_of_cpu,
    slowness.stuck,
    failures.failing,
    failures.refused,
    _replica,
    slowness.strained,
)


def symptoms_of(facts: Facts, thresholds: Thresholds) -> list[Symptom]:
    """The most telling first."""
    thresholds = {**thresholds, **{name: facts.leniency * thresholds[name] for name in ("held_s", "slower_s")}}
    noticed = (found for notice in _NOTICES if (found := notice(facts, thresholds)))
    found = [_with_load(each) for some in noticed for each in (some if isinstance(some, list) else [some])]
    if slowed_holders(found):
        found.sort(key=lambda symptom: symptom.top_wait is not None and symptom.top_wait.wait == ROW_LOCK)
    return found


def _with_load(symptom: Symptom) -> Symptom:
    """One that does not name the statements that suffer has those in its top wait."""
    if symptom.statements or symptom.top_wait is None:
        return symptom
    statements = (part.work.statement for part in symptom.top_wait.parts if part.work.statement)
    return symptom._replace(load=symptom.top_wait.load, statements=tuple(dict.fromkeys(statements)))
