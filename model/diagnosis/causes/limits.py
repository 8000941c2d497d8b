"""The server has reached a limit of its cgroup, of its process or of its own settings."""

from ...limits import CPU, FILES, MEMORY, TASKS
from ...text import number, size
from ...waits import DISK_READ, IN_KERNEL, ON_CPU
from .. import symptoms, wording
from ..cause import Cause, Threshold, Thresholds
from ..facts import Facts
from ..finding import STALLED, Finding, Tier
from ..remedies import RAISE_MEMORY_LIMIT
from ..slowness import throttled_share
from ..symptoms import STRAINED


def _cpu_throttled(facts: Facts, thresholds: Thresholds) -> Finding | None:
    """A CPU quota stops the whole server for the rest of each period. Its mean use can be well below the limit."""
    quota, share = facts.limits.tightest(CPU), throttled_share(facts)
    if quota is None or share < thresholds["periods_share"]:
        return None
    return Finding(
        "cpu_throttled",
        f"A cgroup limits the server to {quota.limit.most:g} cores, and stops it in {share:.0%} of the periods.",
        (
            f"The limit is in {quota.limit.file}",
            f"The server uses {number(facts.tick.process.cores_used)} cores on average.",
        ),
        "Raise or remove the quota where it is set: CPUQuota in the systemd unit, or the container's CPU limit.",
        facts.held_threads,
        object=quota.limit.file,
    )


_WAITS = (*ON_CPU, DISK_READ, IN_KERNEL)


def _memory_limit(facts: Facts, thresholds: Thresholds) -> Finding | None:
    """A cgroup's memory limit evicts what the server needs. It looks like a busy disk on a host with free memory."""
    memory = facts.limits.tightest(MEMORY)
    if memory is None or not memory.hits_per_s:
        return None
    # Any group that writes files fills up to its limit. Only reading the same pages again does harm.
    refaults = memory.rates.get("refaults", memory.hits_per_s)
    if refaults < thresholds["refaults_per_s"] and not facts.top_wait_in(IN_KERNEL):
        return None
    return Finding(
        "memory_limit",
        f"A cgroup limits the server to {size(memory.limit.most)} of memory, and evicts pages that it still needs.",
        (
            f"The limit is in {memory.limit.file}",
            f"It is reached {number(memory.hits_per_s)} times a second, and {number(refaults)} pages are read again.",
            *wording.sent_by(facts.top_wait_in(*_WAITS)),
        ),
        RAISE_MEMORY_LIMIT,
        facts.held_threads,
        object=memory.limit.file,
    )


_CANNOT_CREATE_THREAD = 1135


def _task_limit(facts: Facts, _: Thresholds) -> Finding | None:
    """The server may start no more threads, so logins fail. Failing clients look like no clients."""
    tasks = facts.limits.tightest(TASKS)
    if tasks and (tasks.hits_per_s or tasks.fullness >= 1):
        limit = tasks.limit
        summary = f"Logins fail: the server's cgroup allows {limit.most:.0f} threads, and it has {limit.used}."
        evidence, file = (
            [f"The limit is in {limit.file}", f"{number(tasks.hits_per_s)} are refused a second."],
            limit.file,
        )
    elif facts.tick.link.error == _CANNOT_CREATE_THREAD:
        summary, file = "Logins fail: the server cannot start another thread.", None
        evidence = ["It refused dbtop with error 1135, and no cgroup's limit is reached."]
    else:
        return None
    advice = "Raise TasksMax in the systemd unit, the container's pids limit or `ulimit -u`, or close idle connections."
    return Finding("task_limit", summary, tuple(evidence), advice, severity=STALLED, object=file)


_KEPT_FOR_A_MOMENT = 1


def _file_limit(facts: Facts, _: Thresholds) -> Finding | None:
    """The server has no file descriptor left. Open connections work, and new ones hang."""
    files = facts.limits.tightest(FILES)
    if files is None or (files.limit.used or 0) < files.limit.most - _KEPT_FOR_A_MOMENT:
        return None
    return Finding(
        "file_limit",
        f"The server has used all {files.limit.most:.0f} of its file descriptors, so it accepts no connection.",
        (f"The limit on open files is in {files.limit.file}",),
        f"Close idle connections, or raise it now with `prlimit --pid {facts.tick.process.pid} "
        f"--nofile={2 * files.limit.most:.0f}`, and for good with LimitNOFILE and open_files_limit.",
        severity=STALLED,
        object=files.limit.file,
    )


_COUNT, _LIMIT = "prepared_stmt_count", "max_prepared_stmt_count"
_PREPARES = ("com_stmt_prepare", "com_prepare_sql")


def _statement_limit(facts: Facts, _: Thresholds) -> Finding | None:
    """No more statements can be prepared, usually because one client never closes its own."""
    count, most = facts.activity.counter(_COUNT), facts.activity.setting(_LIMIT)
    tries = max(facts.now.rates.get(name, 0) for name in _PREPARES)
    if not (count and most and tries) or count < int(most):
        return None
    return Finding(
        "statement_limit",
        f"PREPARE fails: all {most} statements that {_LIMIT} allows are open.",
        (f"Clients try to prepare {number(tries)} a second.",),
        "Close the connection that leaks them, or raise the limit. prepared_statements_instances has their owners.",
        severity=STALLED,
        object=_LIMIT,
    )


CAUSES = (
    Cause(
        "cpu_throttled",
        _cpu_throttled,
        Tier.CAUSE,
        "A CPU quota stops the server in `periods_share` of its periods",
        trap="Mean use can be below the limit",
        thresholds={"periods_share": Threshold(0.08, "The share of the quota's periods in which it stops the server")},
    ),
    Cause(
        "memory_limit",
        _memory_limit,
        Tier.CAUSE,
        "The cgroup is at its limit, and reads evicted pages again",
        trap="The host has memory to spare",
        explains=(*_WAITS, STRAINED),
        thresholds={"refaults_per_s": Threshold(200, "Evicted pages that are read again")},
        yields_to=("swapping", "out_of_memory"),
    ),
    Cause(
        "task_limit",
        _task_limit,
        Tier.CAUSE,
        "Logins fail, at `pids.max` or with error 1135",
        trap="Failing clients look like no clients",
        for_s=2,
        explains=(symptoms.REFUSED,),
    ),
    Cause(
        "file_limit",
        _file_limit,
        Tier.CAUSE,
        "Every file descriptor is in use",
        trap="Open connections work",
        for_s=2,
        explains=(symptoms.REFUSED, symptoms.UNANSWERED, symptoms.FAILING),
    ),
    Cause(
        "statement_limit",
        _statement_limit,
        Tier.SYMPTOM,
        "`max_prepared_stmt_count` is reached, and clients go on preparing",
        trap="MariaDB counts no such error",
        for_s=2,
        explains=(symptoms.FAILING,),
        is_proof=True,
        counters=(_COUNT, *_PREPARES),
        variables=(_LIMIT,),
    ),
)
