"""The server wants more CPU than it gets, or spends it on compression."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from ...locks.roster import quoted
from ...profile.moments import connections_of, load_of
from ...profile.samples import CLIENT
from ...profile.statements import tables_of
from ...profile.waits import wait_of_row
from ...sessions import Session
from ...text import counted, number
from ...waits import COMPRESSION, ON_CPU
from .. import box, wording
from ..cause import Cause, Probe, Threshold, Thresholds
from ..facts import Facts
from ..finding import Finding, Tier
from ..slowness import cores_denied, cpu_queue, cpu_top_wait
from ..symptoms import STRAINED

_MAIN_SHARE, _MOST_NAMED, _LITTLE_LOAD, _FEWEST_STACKS = 0.25, 12, 0.2, 3
_MOST_QUOTED = 50


def check(facts: Facts, thresholds: Thresholds) -> Finding | None:
    process, host = facts.tick.process, facts.tick.host
    cores = process.reading and process.reading.cpu_limit
    denied = cores_denied(facts)
    if not (denied or cpu_queue(facts, thresholds["latency_s"])) or not cores or process.cores_used is None:
        return None
    by_others = process.cores_used < cores / 2
    evidence = [
        f"The server uses {number(process.cores_used)} of {cores:g} cores; the host is {host.cpu_pct or 0:.0f}% busy."
    ]
    if process.cores_waiting:
        evidence.append(f"Each second, its threads wait {number(process.cores_waiting)} s in all for a core.")
    advice = "Find the costly queries in the connections and stacks, and fix them or run fewer at once."
    hog = max(facts.neighbours, key=lambda neighbour: neighbour.cores, default=None)
    if by_others and hog and hog.cores >= _MAIN_SHARE * cores:
        evidence.insert(0, f"{wording.process(hog)} uses {number(hog.cores)} cores.")
        advice = f"Stop {wording.process(hog)}, move it off this box, or limit it with a cgroup's CPU weight or quota."
    elif by_others:
        advice = "Find the other processes with `top` and stop them, or run fewer queries at once."
    top = cpu_top_wait(facts)  # All that takes the cores, and not only what is known to be slower.
    evidence += [] if denied else wording.sent_by(top) or _commonest_statement(facts.active)
    long = [part for part in top.parts if part.is_long and part.work.role == CLIENT]
    candidates = tuple(sorted(n for n in connections_of(long) if n > 0)) if load_of(long) > top.load / 2 else ()
    if candidates and not by_others:
        listed = ", ".join(map(str, candidates[:_MOST_NAMED])) + " and more" * (len(candidates) > _MOST_NAMED)
        evidence.append(f"Connections {listed} have been in their statements for seconds.")
        advice = "If those statements can wait, end them with KILL QUERY, and cap their user's MAX_USER_CONNECTIONS."
    effect = f"{process.runnable} threads want to run on {cores:g} core{'' if cores == 1 else 's'}"
    if denied:
        effect = f"the server waits for a core {denied / max(0.01, process.cores_used):.0f} times as long as it runs"
    return Finding(
        "cpu_saturated",
        f"The CPU is saturated{', mostly by other processes' if by_others else ''}: {effect}.",
        (*evidence, *facts.common_evidence()),
        advice,
        max(1, round(denied)) if denied else process.runnable,
        candidates=candidates[:_MOST_NAMED],
        statement=top.statement if candidates and not by_others else None,
        is_innocent=by_others,
    )


def _commonest_statement(active: Sequence[Session]) -> list[str]:
    """Masking all of a crowd's statements at each tick would take a share of the cores that are short."""
    some = active if len(active) <= _MOST_QUOTED else Random(0).sample(active, _MOST_QUOTED)
    about = "About " * (len(some) < len(active))
    return [
        f"{about}{counted(round(n * len(active) / len(some)), 'connection')} in {statement}."
        for statement, n in Counter(map(quoted, some)).most_common(1)
    ]


def _steal(facts: Facts, thresholds: Thresholds) -> Finding | None:
    host = facts.tick.host
    if facts.tick.is_remote or (host.steal_pct or 0) < 100 * facts.leniency * thresholds["stolen_share"]:
        return None
    share = min(1.0, (host.steal_pct or 0) / (host.cpu_pct or 100))
    return Finding(
        "cpu_steal",
        f"The hypervisor withholds {share:.0%} of the CPU time that this box asks for.",
        (f"Steal time is {host.steal_pct:.0f}% of all cores.",),
        "Check the instance's CPU credits or limit, or move it to a host or a type with cores of its own.",
        object="hypervisor",
        load=load_of(part for part in facts.clients if part.wait in ON_CPU),
    )


def _compression(facts: Facts, thresholds: Thresholds) -> Finding | None:
    """Only a few threads' stacks are read, so their share is taken over the profile's whole window."""
    rows = (row for sample in facts.tick.load.samples for row in sample.rows if row.work.role == CLIENT)
    running = [
        (row.work, row.thread) for row in rows if row.thread and row.thread.stack and row.thread.kernel.state == "R"
    ]
    compressing = [work for work, thread in running if wait_of_row(work, thread) == COMPRESSION]
    on_cpu, total = load_of(p for p in facts.recent_clients if p.wait in ON_CPU), load_of(facts.recent_clients)
    if len(compressing) < _FEWEST_STACKS or on_cpu < _LITTLE_LOAD:
        return None
    share, ((work, _),) = len(compressing) / len(running) * on_cpu / total, Counter(compressing).most_common(1)
    if share < facts.leniency * thresholds["load_share"]:
        return None
    table = next(iter(tables_of(work.statement or "", work.schema)), None)
    return Finding(
        "page_compression",
        f"About {share:.0%} of the load is spent compressing and decompressing InnoDB's pages.",
        (f"Most of it is in {wording.statement(work.statement or '')} from {work.client}.",),
        "For writes, lower innodb_compression_level. For reads, enlarge the buffer pool, so that pages stay "
        f"decompressed. Or rebuild {table or 'the table'} without compression.",
        statement=work.statement,
        object=table,
        load=total,
    )


CAUSES = (
    Cause(
        "cpu_steal",
        _steal,
        Tier.CAUSE,
        "Steal time is `stolen_share` of all cores",
        trap="No process on the box has that time",
        explains=(*ON_CPU, STRAINED),
        thresholds={"stolen_share": Threshold(0.15, "The share of all CPU time that is stolen")},
        is_else_insight=True,
    ),
    Cause(
        "page_compression",
        _compression,
        Tier.CAUSE,
        "`load_share` of the load is in the compression of pages",
        trap="The plans are good",
        explains=(*ON_CPU, STRAINED),
        thresholds={"load_share": Threshold(0.2, "The share of the load")},
        is_else_insight=True,
    ),
    Cause(
        "cpu_saturated",
        check,
        Tier.RESOURCE,
        (
            "Busy cores, two more runnable threads than cores, and queries that take `latency_s` or more. Or the "
            "server waits for a core three times as long as it runs. The processes that take the cores are named"
        ),
        trap="A busy server that answers promptly is no finding",
        explains=ON_CPU,
        is_proof=True,
        thresholds={"latency_s": Threshold(0.01, "The time of a query")},
        probes=(Probe("neighbours"),),
        yields_to=("cpu_throttled",),
        reported=box.busy_cpu,
        is_tunable=True,
    ),
)
