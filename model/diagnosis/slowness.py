"""Whether clients are held or short of CPU, which takes no baseline to tell."""

import math
from collections.abc import Sequence
from statistics import median_low

from .. import limits, waits
from ..profile.baseline import rate_of
from ..profile.moments import QPS, Part, connections_of, load_by, load_of
from ..profile.statements import counters_of
from ..text import counted, latency, number
from . import symptoms
from .account import least_latency_s
from .cause import Thresholds
from .facts import Facts
from .finding import FEW, SLOW, STALLED
from .symptoms import Symptom, TopWait, top_wait_of

OWN_WORK = (*waits.ON_CPU, waits.DISK_READ, waits.DISK_WRITE, waits.DISK_SYNC, waits.NETWORK, waits.IN_KERNEL)
"""Waits that a long statement brings on itself."""

# In connections. A few reports may well wait for the disk, or for a core.
_FEWEST_IN_OWN_WORK, _FEWEST_HELD_BY_OTHERS, _FEWEST_IN_A_LOCK = 2.5, 1.5, 0.9
_FEWEST_STRAINED = 3
_STALLED_S, _STUCK_S = 2.0, 1.0
_BUSY, _SWAMPED, _THROTTLED = 0.85, 16, 0.08
_NOTICED_MS, _LIKELY_CORES = 20, 8
_LEAST_WAITING, _TIMES_ITS_WORK = 0.5, 3


def _typical_s(facts: Facts, parts: Sequence[Part]) -> float | None:
    """The time of the calls that make half of their load. Without figures, the least that Little's law allows."""
    ((kind, load),) = load_by(parts, lambda part: counters_of(part.work.statement or "")).most_common(1)
    example = next(part.work.statement for part in parts if counters_of(part.work.statement or "") == kind)
    if rate_of(example, facts.now.rates) is None:
        return None
    loads, least_s = (
        load_by(parts, lambda part: part.work.statement or ""),
        least_latency_s(example, load, facts.now.rates),
    )
    left = loads.total() / 2
    for entry in sorted(facts.account.values(), key=lambda entry: -(entry.calls.latency_s or 0)):
        if (left := left - loads[entry.statement]) <= 0:
            return max(least_s, entry.calls.latency_s or 0)
    return least_s


def _most_cores_used(facts: Facts) -> float | None:
    if not facts.tick.link.is_saved:
        return facts.tick.process.cores_used
    return (host.cores if (host := facts.tick.host.reading) else 0) or _LIKELY_CORES


def _held_s(facts: Facts, wait: str = "") -> float:
    """How long clients have been held, in this wait if it came later. Before saved files begin, only ages tell."""
    ages_s = [session.time_s for session in facts.active if session.is_client] if facts.tick.link.is_saved else []
    run = facts.tick.hiccups.run
    return max(facts.tick.time - run.wait_starts.get(wait, run.start) if run else 0.0, median_low(ages_s or [0]))


def held(facts: Facts, thresholds: Thresholds) -> Symptom | None:
    parts = facts.clients
    if not parts:
        return None
    by_others = [part for part in parts if part.wait not in OWN_WORK]
    on_cpu, cores_used = load_of(p for p in parts if p.wait in waits.ON_CPU), _most_cores_used(facts)
    # What is not on a core queues for one. From SQL alone, that may be a wait for the disk.
    waiting = load_of(parts) - (on_cpu if cores_used is None else min(on_cpu, cores_used))
    is_many = waiting >= _FEWEST_IN_OWN_WORK or load_of(by_others) >= _FEWEST_HELD_BY_OTHERS
    typical_s, held_s = _typical_s(facts, parts) if is_many else None, _held_s(facts)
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
    # A saved list does not tell which of them have a core.
    count, top = max(1, round(load_of(parts) if facts.tick.link.is_saved else waiting)), top_wait_of(parts)
    if facts.tick.link.is_saved and (oldest := max(facts.active, key=lambda s: s.is_client * s.time_s, default=None)):
        evidence += [facts.roster.describe(oldest.id)] * (oldest.time_s >= _STALLED_S)
    return Symptom(
        symptoms.HELD,
        f"{counted(count, 'connection')} {'is' if count == 1 else 'are'} held",
        tuple(evidence),
        STALLED if is_stuck and count > FEW else SLOW,
        top,
        count,
        _held_s(facts, top.wait if top else ""),
    )


def strained(facts: Facts, thresholds: Thresholds) -> Symptom | None:
    parts = [part for part in facts.clients if not part.is_long]
    if load_of(parts) < _FEWEST_HELD_BY_OTHERS or len(connections_of(parts)) < _FEWEST_STRAINED:
        return None
    typical_s = _typical_s(facts, parts) or 0
    symptom = Symptom(symptoms.STRAINED, "Statements are slow", top_wait=top_wait_of(parts))
    host, on_cpu = facts.tick.host.reading, load_of(part for part in parts if part.wait in waits.ON_CPU)
    are_queued = host is not None and is_cpu_exhausted(facts) and on_cpu >= _queue_on(host.cores or _LIKELY_CORES)
    if facts.tick.link.is_saved and thresholds["slower_s" if are_queued else "held_s"] <= typical_s < math.inf:
        # Such files have no past to compare with, and were saved because somebody suffered.
        evidence = (f"A typical statement takes {latency(typical_s)}.",)
        return Symptom(symptoms.SLOWER, symptom.phrase, evidence, SLOW, symptom.top_wait, round(load_of(parts)))
    return symptom if typical_s >= thresholds["slower_s"] else None


def is_logging_in(facts: Facts, least_per_s: float = 100) -> bool:
    """Whether logins are much of the work. No figure of the server's tells how long they take."""
    logins = facts.now.rates.get("connections", 0) - facts.now.rates.get("connection_errors_max_connections", 0)
    return logins >= max(least_per_s, facts.now.rates.get(QPS, 0) / 10)


def is_cpu_exhausted(facts: Facts) -> bool:
    process = facts.tick.process
    cores = process.reading and process.reading.cpu_limit
    return (facts.tick.host.cpu_pct or 0) >= 100 * _BUSY or bool(cores and (process.cores_used or 0) >= _BUSY * cores)


def _queue_on(cores: float) -> float:
    """How many threads that want to run make a queue."""
    return max(1.5 * cores, cores + 2)


def cpu_queue(facts: Facts, prompt_s: float) -> int | None:
    """The threads that want a CPU, if they are far more than the server can have and its answers are slow."""
    process = facts.tick.process
    cores = process.reading and process.reading.cpu_limit
    if not facts.has_scan or not cores or process.runnable is None or process.cores_used is None:
        return None
    if not is_cpu_exhausted(facts) or process.runnable < _queue_on(cores):
        return None
    # Appliers and background threads may fill the cores, and harm nobody.
    if facts.now.samples and facts.now.rates and load_of(facts.clients) < 1 and not is_logging_in(facts):
        return None
    # A server that uses all its cores and still answers promptly is busy, not stalled.
    running, qps = facts.activity.running, facts.activity.qps
    is_prompt = running is not None and qps is not None and running < prompt_s * qps and not is_logging_in(facts)
    # However many quick ones are answered in between, slow statements can fill the cores.
    account, on_cpu = facts.account, [part for part in facts.clients if part.wait in waits.ON_CPU]
    slow = {statement for statement, entry in account.items() if entry.latency_s >= prompt_s}
    in_slow = load_of(part for part in on_cpu if part.is_long or part.work.statement in slow)
    is_prompt &= in_slow < max(cores, min(process.runnable, load_of(on_cpu)) / 2)
    return None if is_prompt and process.runnable < _SWAMPED * cores else process.runnable


def throttled_share(facts: Facts) -> float:
    """Of the periods of its CPU quota, those in which the whole server was stopped."""
    quota = facts.limits.tightest(limits.CPU)
    if quota is None or not quota.rates.get("periods") or quota.rates.get("stopped_ms", 0) < _NOTICED_MS:
        return 0.0
    return quota.hits_per_s / quota.rates["periods"]


def cpu_top_wait(facts: Facts) -> TopWait:
    """No process list shows a request whose thread has not yet had a CPU."""
    return top_wait_of(facts.clients, *waits.ON_CPU) or TopWait(waits.CPU)


def denied_cpu(facts: Facts, _: Thresholds, least_share: float = _THROTTLED) -> Symptom | None:
    if (share := throttled_share(facts)) < least_share or facts.now.rates.get(QPS) == 0:
        return None
    phrase = f"Clients wait while the server is denied the CPU, in {share:.0%} of the scheduler's periods"
    return Symptom(symptoms.SLOWER, phrase, (), SLOW, cpu_top_wait(facts))


def cores_denied(facts: Facts) -> float | None:
    """How many of the server's threads wait for a core, if they wait far longer than they run, for other processes."""
    process = facts.tick.process
    cores, waiting = process.reading and process.reading.cpu_limit, process.cores_waiting
    if not (facts.has_scan and cores and waiting) or process.cores_used is None or facts.now.rates.get(QPS) == 0:
        return None
    is_long = waiting >= facts.leniency * max(_LEAST_WAITING, _TIMES_ITS_WORK * process.cores_used)
    host = facts.tick.host
    busy = (host.cpu_pct or 0) / 100 * (host.reading.cores if host.reading else 0)
    is_by_others = busy >= _BUSY * cores and process.cores_used < cores / 2 and not throttled_share(facts)
    return waiting if is_long and is_by_others else None


def crowded_out(facts: Facts, _: Thresholds) -> Symptom | None:
    if (waiting := cores_denied(facts)) is None:
        return None
    phrase = f"On average {number(waiting)} of the server's threads wait for a core that other processes have"
    return Symptom(symptoms.SLOWER, phrase, (), SLOW, cpu_top_wait(facts), max(1, round(waiting)))


def short_of_cpu(facts: Facts, thresholds: Thresholds) -> Symptom | None:
    queue = cpu_queue(facts, thresholds["slower_s"])
    return (
        Symptom(symptoms.SLOWER, f"{queue} threads queue for the CPU", (), SLOW, cpu_top_wait(facts), queue)
        if queue
        else None
    )


def stuck(facts: Facts, _: Thresholds) -> Symptom | None:
    """What shows without samples, or in threads that are no client's."""
    count = sum(count for _, count in facts.held_waits)
    if facts.stuck:
        phrase = f"The kernel holds {counted(len(facts.stuck), 'thread')}"
    elif facts.now.samples:
        return None
    elif len(facts.stuck_in_commit) > 1:
        phrase = "Commits do not finish"
    elif facts.lost_progress and (facts.sweep is None or count > 1):
        phrase = f"Throughput has collapsed to {number(facts.activity.qps)} queries a second"
    else:
        return None
    top = top_wait_of(facts.clients)
    if top is None and facts.held_waits:
        top = TopWait(facts.held_waits[0][0], share=facts.held_waits[0][1] / count)
    return Symptom(symptoms.HELD, phrase, (), STALLED, top, facts.held_threads, for_s=4)
