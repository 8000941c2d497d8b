"""Far more of the server's threads want a CPU than it can have."""

from collections import Counter

from ...text import counted, number
from .. import wording
from ..cause import Cause, Probe, Thresholds
from ..facts import Facts
from ..finding import Finding, Rank
from ..roster import quoted
from ..slowness import ON_CPU, cpu_lead, cpu_queue

_MAIN_SHARE = 0.25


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
    lead = cpu_lead(facts)  # All that takes the cores, and not only what is known to be slower.
    evidence += wording.sent_by(lead) or [f"{counted(n, 'connection')} in {q}." for q, n in commonest]
    return Finding(
        "cpu_saturated",
        Rank.CPU,
        f"The CPU is saturated{', mostly by other processes' if by_others else ''}: "
        f"{process.runnable} threads want to run on {cores:g} core{'' if cores == 1 else 's'}.",
        (*evidence, *facts.common_evidence()),
        advice,
        process.runnable,
    )


CAUSE = Cause(
    "cpu_saturated",
    check,
    explains=ON_CPU,
    is_proof=True,
    thresholds={"latency_s": 0.01},
    probes=(Probe("neighbours"),),
    yields_to=("cpu_throttled",),
)
