"""Whether clients are held, or served more slowly than they were."""

import math
from collections.abc import Sequence
from statistics import median_low

from .. import limits
from ..profile.moments import QPS, Part, connections_of, load_by, load_of
from ..profile.statements import counters_of
from ..profile.usual import rate_of
from ..profile.waits import WORKING
from ..stacks import signatures as waits
from ..text import counted, latency, number
from . import signs
from .cause import Thresholds
from .facts import Facts
from .finding import FEW, SLOW, STALLED
from .signs import Lead, Sign, lead_of

ON_CPU = (waits.CPU, WORKING)
OWN_WORK = (*ON_CPU, waits.DISK_READ, waits.DISK_WRITE, waits.DISK_SYNC, waits.NETWORK, waits.IN_KERNEL)
"""Waits that a long statement brings on itself."""

# In connections. A few reports may well wait for the disk, or for a core.
_FEWEST_IN_OWN_WORK, _FEWEST_HELD_BY_OTHERS, _FEWEST_IN_A_LOCK = 2.5, 1.5, 0.9
_FEWEST_SLOWER, _LEAST_EXTRA_LOAD = 3, 0.5
_STALLED_S, _STUCK_S = 2.0, 1.0
_SHORT_PAST_S = 60.0
_BUSY, _SWAMPED, _THROTTLED = 0.85, 16, 0.08
_NOTICED_MS, _LIKELY_CORES = 20, 8
_AS_QUICK, _MOSTLY = 1.5, 0.75
_MILD, _MILD_SIGHTINGS = 2, 6  # A few seconds just over the line are the noise of any busy box.


def _typical_s(facts: Facts, parts: Sequence[Part]) -> float | None:
    """By Little's law, of the kind of statement that takes most of their time, which brief ones must not hide."""
    ((kind, load),) = load_by(parts, lambda part: counters_of(part.work.statement or "")).most_common(1)
    example = next(part.work.statement for part in parts if counters_of(part.work.statement or "") == kind)
    rate = rate_of(example, facts.now.rates)
    return None if rate is None else load / rate if rate else math.inf


def _most_cores_used(facts: Facts) -> float | None:
    if not facts.tick.link.is_saved:
        return facts.tick.process.cores_used
    return host.cores if (host := facts.tick.host.reading) else _LIKELY_CORES


def _held_s(facts: Facts, wait: str = "") -> float:
    """How long clients have been held, in this wait if it came later. Before saved files begin, only ages tell."""
    ages_s = [session.time_s for session in facts.active if session.is_client] if facts.tick.link.is_saved else []
    run = facts.tick.hiccups.run
    return max(facts.tick.time - run.wait_starts.get(wait, run.start) if run else 0.0, median_low(ages_s or [0]))


def held(facts: Facts, thresholds: Thresholds) -> Sign | None:
    parts = facts.clients
    if not parts:
        return None
    by_others = [part for part in parts if part.wait not in OWN_WORK]
    on_cpu, cores_used = load_of(p for p in parts if p.wait in ON_CPU), _most_cores_used(facts)
    # What is not on a core queues for one. From SQL alone, that may be a wait for the disk.
    waiting = load_of(parts) - (on_cpu if cores_used is None else min(on_cpu, cores_used))
    typical_s, held_s = _typical_s(facts, parts), _held_s(facts)
    is_many = waiting >= _FEWEST_IN_OWN_WORK or load_of(by_others) >= _FEWEST_HELD_BY_OTHERS
    is_slow = held_s >= _STUCK_S if typical_s is None else typical_s >= thresholds["held_s"]
    long = [part for part in by_others if part.is_long]
    if not (is_many and is_slow and waiting >= load_of(parts) / 2):
        # However many others are served.
        in_locks = load_of(part for part in long if part.wait in waits.LOCKS)
        if load_of(long) < _FEWEST_HELD_BY_OTHERS and in_locks < _FEWEST_IN_A_LOCK:
            return None
        parts, waiting, typical_s = long, load_of(long), None
    is_stuck = load_of(long) >= waiting / 2 or (
        load_of(by_others) >= waiting / 2 and (typical_s or held_s) >= _STALLED_S
    )
    evidence = [f"A typical statement takes {latency(typical_s)}."] if typical_s and typical_s < math.inf else []
    is_told = any(part.work.statement for part in parts) and load_of(p for p in parts if p.is_long) < load_of(parts) / 2
    evidence = evidence if is_told else []  # The rate is that of other statements than those which do not end.
    count, lead = max(1, round(waiting)), lead_of(parts)
    return Sign(
        signs.HELD,
        f"{counted(count, 'connection')} {'is' if count == 1 else 'are'} held",
        tuple(evidence),
        STALLED if is_stuck and count > FEW else SLOW,
        lead,
        count,
        _held_s(facts, lead.wait if lead else ""),
    )


def slower(facts: Facts, thresholds: Thresholds) -> Sign | None:
    """Of the usual statements alone, so that a new report is only more load."""
    usual, rates = facts.tick.usual, facts.now.rates
    if not (usual_qps := usual.rate(QPS)) or usual.load is None or not rates.get(QPS):
        return None
    by_statement: dict[str, list[Part]] = {}
    for part in facts.clients:
        by_statement.setdefault(part.work.statement or "", []).append(part)
    costs = {s: cost for s, parts in by_statement.items() if (cost := _usual_load(facts, s, parts)) is not None}
    for statement in _only_more_calls(facts, {statement: by_statement[statement] for statement in costs}):
        del costs[statement]
    parts = [part for statement in costs for part in by_statement[statement]]
    load, expected = load_of(parts), sum(costs.values())
    # More clients queue longer, and that alone is no harm.
    factor = thresholds["slower_factor"] * max(1.0, rates[QPS] / usual_qps)
    if load < max(factor * expected, expected + _LEAST_EXTRA_LOAD) or len(connections_of(parts)) < _FEWEST_SLOWER:
        return None
    typical_s = _typical_s(facts, parts) or 0.0
    if typical_s < thresholds["slower_s"]:
        return None
    times = f"{load / expected:.0f} times as long as usual" if load < 20 * expected else "far longer than usual"
    evidence = (f"A typical statement takes {latency(typical_s)}.",) if typical_s < math.inf else ()
    sign = Sign(signs.SLOWER, f"Statements take {times}", evidence, SLOW, lead_of(parts), max(1, round(load)))
    timed = facts.digests.get((sign.lead and sign.lead.statement) or "")
    is_timed_slow = timed is not None and timed.seconds >= timed.count * thresholds["slower_s"]
    is_sure = is_timed_slow or typical_s >= _MILD * thresholds["slower_s"]
    return sign if is_sure else sign._replace(sightings=_MILD_SIGHTINGS)


def _per_call_ratio(facts: Facts, statement: str) -> float | None:
    """To the usual, by the server's summary."""
    habit, now = facts.tick.usual.habits.get(statement), facts.digests.get(statement)
    if not (habit and habit.count and habit.seconds and now and now.count):
        return None
    return now.seconds / now.count / (habit.seconds / habit.count)


def _only_more_calls(facts: Facts, by_statement: dict[str, list[Part]]) -> list[str]:
    """Those that may only be sent more often. On a CPU that looks like dearer calls, until a summary tells."""
    usual = facts.tick.usual
    unsure = [
        statement
        for statement, parts in by_statement.items()
        if load_of(part for part in parts if part.wait in ON_CPU) >= _MOSTLY * load_of(parts)
        and (_per_call_ratio(facts, statement) or 0) < _AS_QUICK
    ]
    parts = [part for statement in unsure for part in by_statement[statement]]
    connections = connections_of(parts)
    is_of_old_clients = sum(number <= usual.settled_connection for number in connections) > len(connections) / 2
    may_be_told = any(usual.habits[statement].count for statement in unsure if statement in usual.habits)
    least = 0 if is_of_old_clients and not may_be_told else _FEWEST_HELD_BY_OTHERS
    return unsure if load_of(parts) < max(least, 2 * sum(usual.waits.get(wait, 0) for wait in ON_CPU)) else []


def strained(facts: Facts, thresholds: Thresholds) -> Sign | None:
    parts = [part for part in facts.clients if not part.is_long]
    if load_of(parts) < _FEWEST_HELD_BY_OTHERS or len(connections_of(parts)) < _FEWEST_SLOWER:
        return None
    typical_s = _typical_s(facts, parts) or 0
    sign = Sign(signs.STRAINED, "Statements are slow", lead=lead_of(parts))
    if facts.tick.link.is_saved and thresholds["held_s"] <= typical_s < math.inf:
        # Such files have no past to compare with, and were saved because somebody suffered.
        evidence = (f"A typical statement takes {latency(typical_s)}.",)
        return Sign(signs.SLOWER, sign.phrase, evidence, SLOW, sign.lead, round(load_of(parts)))
    return sign if typical_s >= thresholds["slower_s"] else None


def _usual_load(facts: Facts, statement: str, parts: list[Part]) -> float | None:
    """What its calls would add up to at their usual speed. None if it is not usual, or known to be as quick."""
    usual, rate = facts.tick.usual, rate_of(statement, facts.now.rates) or 0.0
    habit, now = usual.habits.get(statement), facts.digests.get(statement)
    if habit and habit.is_known and habit.peers:
        is_as_quick = (_per_call_ratio(facts, statement) or math.inf) < _AS_QUICK
        if habit.is_long or (is_as_quick and now and now.seconds / facts.digest_s >= load_of(parts) / 2):
            return None
        return habit.load * rate / (habit.peers / habit.watched_s)
    # Looks may not yet have caught a brief statement, where the server keeps no summary of them.
    usual_rate = rate_of(statement, usual.rates) or 0.0
    may_be_missed = not facts.digest_s and (usual.looked_s < _SHORT_PAST_S or rate < usual_rate / 2)
    is_of_old_clients = max(connections_of(parts)) <= (usual.newest_connection or 0)
    if (
        statement
        and may_be_missed
        and is_of_old_clients
        and rate <= 1.5 * usual_rate
        and not any(p.is_long for p in parts)
    ):
        return 0.0
    return None


def is_logging_in(facts: Facts, least_per_s: float = 100) -> bool:
    """Whether logins are much of the work. No figure of the server's tells how long they take."""
    logins = facts.now.rates.get("connections", 0)
    return logins >= max(least_per_s, facts.now.rates.get(QPS, 0) / 10)


def cpu_queue(facts: Facts, prompt_s: float) -> int | None:
    """The threads that want a CPU, if they are far more than the server can have and its answers are slow."""
    process, host = facts.tick.process, facts.tick.host
    cores = process.reading and process.reading.cpu_limit
    if not facts.has_scan or not cores or process.runnable is None or process.cores_used is None:
        return None
    is_exhausted = (host.cpu_pct or 0) >= 100 * _BUSY or process.cores_used >= _BUSY * cores
    if not is_exhausted or process.runnable < max(1.5 * cores, cores + 2):
        return None
    # Appliers and background threads may fill the cores, and harm nobody.
    if facts.now.looks and facts.now.rates and load_of(facts.clients) < 1 and not is_logging_in(facts):
        return None
    # A server that uses all its cores and still answers promptly is busy, not stalled.
    running, qps = facts.activity.running, facts.activity.qps
    is_prompt = running is not None and qps is not None and running < prompt_s * qps and not is_logging_in(facts)
    return None if is_prompt and process.runnable < _SWAMPED * cores else process.runnable


def throttled_share(facts: Facts) -> float:
    """Of the periods of its CPU quota, those in which the whole server was stopped."""
    quota = facts.limits.tightest(limits.CPU)
    if quota is None or not quota.rates.get("periods") or quota.rates.get("stopped_ms", 0) < _NOTICED_MS:
        return 0.0
    return quota.hits_per_s / quota.rates["periods"]


def cpu_lead(facts: Facts) -> Lead:
    """No process list shows a request whose thread has not yet had a CPU."""
    return lead_of(facts.clients, *ON_CPU) or Lead(waits.CPU)


def denied_cpu(facts: Facts, _: Thresholds, least_share: float = _THROTTLED) -> Sign | None:
    if (share := throttled_share(facts)) < least_share or facts.now.rates.get(QPS) == 0:
        return None
    phrase = f"Clients wait while the server is denied the CPU, in {share:.0%} of the scheduler's periods"
    return Sign(signs.SLOWER, phrase, (), SLOW, cpu_lead(facts))


def short_of_cpu(facts: Facts, thresholds: Thresholds) -> Sign | None:
    queue = cpu_queue(facts, thresholds["slower_s"])
    return Sign(signs.SLOWER, f"{queue} threads queue for the CPU", (), SLOW, cpu_lead(facts), queue) if queue else None


def stuck(facts: Facts, _: Thresholds) -> Sign | None:
    """What shows without looks, or in threads that are no client's."""
    count = sum(count for _, count in facts.held_waits)
    if facts.stuck:
        phrase = f"The kernel holds {counted(len(facts.stuck), 'thread')}"
    elif facts.now.looks:
        return None
    elif len(facts.stuck_in_commit) > 1:
        phrase = "Commits do not finish"
    elif facts.lost_progress and (facts.sweep is None or count > 1):
        phrase = f"Throughput has collapsed to {number(facts.activity.qps)} queries a second"
    else:
        return None
    lead = lead_of(facts.clients)
    if lead is None and facts.held_waits:
        lead = Lead(facts.held_waits[0][0], share=facts.held_waits[0][1] / count)
    return Sign(signs.HELD, phrase, (), STALLED, lead, facts.held_threads, sightings=4)
