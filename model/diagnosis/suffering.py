"""Whether clients suffer. No cause is needed to tell, and more load alone is not suffering."""

from collections.abc import Callable
from functools import partial

from ..message_masking import masked_message
from ..profile.hiccups import Hiccup
from ..profile.looks import REPLICATION
from ..profile.statements import STATEMENT_COUNTERS
from ..profile.usual import SERVING_COUNTERS
from ..replication import CONNECTING, FAILED, FALLING_BEHIND
from ..replication import STOPPED as REPLICA_IS_STOPPED
from ..stacks.signatures import COMMIT_ORDER
from ..text import counted, duration
from . import failures, signs, slowness
from .cause import Thresholds
from .facts import Facts
from .finding import SLOW, STALLED
from .signs import Sign, lead_of

THRESHOLDS = {"held_s": 0.1, "slower_factor": 2, "slower_s": 0.01, "failing_share": 0.25, "lag_s": 3}
COUNTERS = (*STATEMENT_COUNTERS, *SERVING_COUNTERS, *failures.COUNTERS)

_ESTABLISHED_S, _STILL = 2.5, 0.6
_HICCUP_SHARE, _MOST_OF_THE_TIME, _LONGEST_PERIOD_S = 0.2, 0.7, 10.0


def _gone(facts: Facts, _: Thresholds) -> Sign | None:
    tick, reading = facts.tick, facts.tick.process.reading
    if tick.link.state != "absent" or tick.link.is_saved:
        return None
    if reading and reading.starting_s is not None and (tick.was_up or reading.starting_s >= 1):
        phrase = f"The server is not serving: it has been starting for {duration(round(reading.starting_s))}"
        return Sign(signs.GONE, phrase, (), STALLED, duration_s=reading.starting_s, sightings=2)
    if not tick.was_up:
        return None
    why = (
        "its process takes no connection"
        if tick.process.pid
        else "nothing answers"
        if tick.is_remote
        else "it has ended"
    )
    return Sign(signs.GONE, f"The server is down: {why}", (), STALLED, sightings=2)


def _stopped(facts: Facts, _: Thresholds) -> Sign | None:
    if not facts.is_stopped:
        return None
    evidence = (f"Process {facts.tick.process.pid} is in state T.",)
    return Sign(signs.STOPPED, "The server's process is stopped, by a signal or a debugger", evidence, STALLED)


def _unanswered(facts: Facts, _: Thresholds) -> Sign | None:
    link = facts.tick.link
    if link.state != "unresponsive" or not link.waiting_s:
        return None
    evidence = (f"SQL has not answered for {duration(link.waiting_s)}.",)
    lead = lead_of(facts.clients)
    return Sign(
        signs.UNANSWERED, "The server does not answer", evidence, STALLED, lead, facts.held_threads, link.waiting_s, 2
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


def _hiccups(facts: Facts, _: Thresholds) -> Sign | None:
    if not (hiccups := recurring(facts)):
        return None
    last = hiccups[-1]
    period_s, length_s = (
        last.period_s or last.time - hiccups[-2].time,
        sum(h.duration_s for h in hiccups) / len(hiccups),
    )
    if length_s > _MOST_OF_THE_TIME * period_s:
        return None
    phrase = f"Clients are held for {length_s:.1f} s in every {period_s:.1f} s"
    return Sign(
        signs.HICCUPS,
        phrase,
        (f"The last hiccup held {counted(last.threads, 'connection')} in {last.wait}.",) if last.threads else (),
        SLOW,
        signs.Lead(last.wait, statement=last.statement, statement_share=1.0),
        last.threads or None,
        facts.tick.time - hiccups[0].time,
        1,
    )


def _replica(facts: Facts, thresholds: Thresholds) -> Sign | None:
    if (replica := facts.replica) is None:
        return None
    channel = replica.channel
    subject = f"Replication{f' on channel {channel.name}' if channel.name else ''} from {channel.source}"
    evidence = (f"Error {channel.error}: {masked_message(channel.message or '')}",) if channel.error else ()
    if replica.state == FAILED or (replica.state == REPLICA_IS_STOPPED and replica.was_running):
        return Sign(signs.REPLICA_STOPPED, f"{subject} has stopped, so reads are stale", evidence, STALLED, sightings=2)
    if replica.state == CONNECTING and channel.error:
        phrase = f"{subject} has stopped, as the source cannot be reached"
        return Sign(signs.REPLICA_STOPPED, phrase, evidence, STALLED, sightings=2)
    lag_s = (channel.lag_s or 0) - channel.delay_s
    if replica.state != FALLING_BEHIND or lag_s < thresholds["lag_s"]:
        return None
    lead = lead_of([part for part in facts.now.parts if part.work.role == REPLICATION and part.wait != COMMIT_ORDER])
    return Sign(
        signs.BEHIND,
        f"The replica is {duration(lag_s)} behind, and falls further",
        (),
        SLOW,
        lead,
        sightings=1 + replica.has_moved,
    )


_NOTICES: tuple[Callable[[Facts, Thresholds], Sign | None], ...] = (
    _gone,
    _stopped,
    _unanswered,
    partial(slowness.denied_cpu, least_share=0.5),  # Then every other wait is for a thread that has no CPU.
    _hiccups,
    slowness.held,
    slowness.slower,
    slowness.denied_cpu,
    slowness.short_of_cpu,
    slowness.stuck,
    failures.failing,
    failures.refused,
    _replica,
    slowness.strained,
)


def signs_of(facts: Facts, thresholds: Thresholds) -> list[Sign]:
    """The most telling first."""
    if facts.troubled_s >= _ESTABLISHED_S:  # So that a slowdown on the line neither flickers nor becomes the usual.
        thresholds = {**thresholds, **{name: _STILL * thresholds[name] for name in ("held_s", "slower_s")}}
    return [sign for notice in _NOTICES if (sign := notice(facts, thresholds))]
