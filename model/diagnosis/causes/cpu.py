"""Far more of the server's threads want a CPU than it can have."""

from collections import Counter

from ...locks.roster import quoted
from ...profile.moments import connections_of, load_of
from ...profile.samples import CLIENT
from ...text import counted, number
from ...waits import ON_CPU
from .. import wording
from ..cause import Cause, Probe, Threshold, Thresholds
from ..facts import Facts
from ..finding import Finding, Tier
from ..slowness import cpu_queue, cpu_top_wait

_MAIN_SHARE, _MOST_NAMED = 0.25, 12


def check(facts: Facts, thresholds: Thresholds) -> Finding | None:
    process, host = facts.tick.process, facts.tick.host
    cores = process.reading and process.reading.cpu_limit
    if not cpu_queue(facts, thresholds["latency_s"]) or not cores or process.cores_used is None:
        return None
    by_others = process.cores_used < cores / 2
    evidence = [
        f"The server uses {number(process.cores_used)} of {cores:g} cores; the host is {host.cpu_pct or 0:.0f}% busy."
    ]
    advice = "Find the costly queries in the connections and stacks, and fix them or run fewer at once."
    hog = max(facts.neighbours, key=lambda neighbour: neighbour.cores, default=None)
    if by_others and hog and hog.cores >= _MAIN_SHARE * cores:
        evidence.insert(0, f"{wording.process(hog)} uses {number(hog.cores)} cores.")
        advice = f"Stop or slow {wording.process(hog)}, or run fewer queries at once."
    elif by_others:
        advice = "Find the other processes with `top` and stop them, or run fewer queries at once."
    commonest = Counter(quoted(session) for session in facts.active).most_common(1)
    top = cpu_top_wait(facts)  # All that takes the cores, and not only what is known to be slower.
    evidence += wording.sent_by(top) or [f"{counted(n, 'connection')} in {q}." for q, n in commonest]
    long = [part for part in top.parts if part.is_long and part.work.role == CLIENT]
    candidates = tuple(sorted(n for n in connections_of(long) if n > 0)) if load_of(long) > top.load / 2 else ()
    if candidates and not by_others:
        listed = ", ".join(map(str, candidates[:_MOST_NAMED])) + " and more" * (len(candidates) > _MOST_NAMED)
        evidence.append(f"Connections {listed} have been in their statements for seconds.")
        advice = "If those statements can wait, end them with KILL QUERY, and cap their user's MAX_USER_CONNECTIONS."
    return Finding(
        "cpu_saturated",
        f"The CPU is saturated{', mostly by other processes' if by_others else ''}: "
        f"{process.runnable} threads want to run on {cores:g} core{'' if cores == 1 else 's'}.",
        (*evidence, *facts.common_evidence()),
        advice,
        process.runnable,
        candidates=candidates[:_MOST_NAMED],
        statement=top.statement if candidates and not by_others else None,
    )


CAUSES = (
    Cause(
        "cpu_saturated",
        check,
        Tier.RESOURCE,
        (
            "Busy cores, two more runnable threads than cores, and queries that take `latency_s` or more. A process "
            "that takes the cores is named"
        ),
        trap="A busy server that answers promptly is no finding",
        explains=ON_CPU,
        is_proof=True,
        thresholds={"latency_s": Threshold(0.01, "The time of a query")},
        probes=(Probe("neighbours"),),
        yields_to=("cpu_throttled",),
        is_tunable=True,
    ),
)
