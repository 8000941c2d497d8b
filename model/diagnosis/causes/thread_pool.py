"""Slow statements have every worker of the thread pool. Queued clients have no thread, and no SQL works."""

from ...profile.moments import load_of
from ...stacks.names import stack_names
from ...stacks.signatures import IDLE
from ...text import counted
from .. import signs, wording
from ..cause import Cause, Thresholds
from ..facts import Facts
from ..finding import STALLED, Finding, Rank
from ..remedies import spare_port
from ..signs import lead_of

_WORKS_FOR_POOL = frozenset(("tp_callback", "threadpool_process_request"))
_WORKERS, _IDLE = "threadpool_threads", "threadpool_idle_threads"
_AWAITS_WORK = frozenset(("get_event", "io_poll_wait"))


def _busy_by_stacks(facts: Facts) -> int:
    if (sweep := facts.sweep) is None or not facts.suffers(signs.UNANSWERED):
        return 0
    names = [frozenset(stack_names(stack)) for stack in sweep.stacks]
    if any(not _AWAITS_WORK.isdisjoint(names[thread.stack]) for thread in sweep.threads):
        return 0
    return sum(not _WORKS_FOR_POOL.isdisjoint(names[thread.stack]) for thread in sweep.threads)


def _busy_by_counters(facts: Facts, most: str | None) -> int:
    """Through the extra port."""
    workers, long = facts.activity.counter(_WORKERS) or 0, load_of(part for part in facts.now.parts if part.is_long)
    is_full = most is not None and workers >= int(most) and facts.activity.counter(_IDLE) == 0
    return workers if is_full and long >= workers - 1 else 0


def check(facts: Facts, _: Thresholds) -> Finding | None:
    most = facts.tick.activity.setting("thread_pool_max_threads")
    if not (busy := _busy_by_stacks(facts) or _busy_by_counters(facts, most)):
        return None
    doing = ", ".join(f"{count} {wait}" for wait, count in facts.waits.most_common(4) if wait != IDLE)
    evidence = wording.sent_by(lead_of(facts.now.parts)) or [f"Their stacks: {doing}."]
    return Finding(
        "thread_pool",
        Rank.QUEUE,
        f"The thread pool is exhausted: each of its {counted(busy, 'worker')} is in a statement.",
        (*evidence, *([f"thread_pool_max_threads is {most}."] if most else ())),
        f"Connect through {spare_port(facts)} (-P), and end the slow statements or raise thread_pool_max_threads.",
        busy,
        severity=STALLED,
    )


CAUSE = Cause(
    "thread_pool",
    check,
    2,
    (signs.UNANSWERED,),
    is_proof=True,
    counters=(_WORKERS, _IDLE),
    variables=("thread_pool_max_threads",),
)
