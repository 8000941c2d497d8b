"""MyRocks holds writers back, as its flushes or compactions do not keep up."""

from ...profile.samples import CLIENT
from ...waits import WRITE_STALL
from .. import wording
from ..cause import Cause, Threshold, Thresholds
from ..facts import Facts
from ..finding import Finding, Tier
from ..symptoms import top_wait_of

_STALLED_US = "rocksdb_stall_micros"
_LIMITS = {
    "l0_file_count": ("too many files in level 0", "level0_slowdown_writes_trigger and level0_stop_writes_trigger"),
    "memtable": ("too many memtables that wait to be flushed", "max_write_buffer_number"),
    "pending_compaction": ("too many bytes that wait for compaction", "soft_pending_compaction_bytes_limit"),
}
_COUNTERS = {name: [f"rocksdb_stall_{name}_limit_{how}" for how in ("slowdowns", "stops")] for name in _LIMITS}


def _write_stall(facts: Facts, thresholds: Thresholds) -> Finding | None:
    """The server adds a stall to its counter only when that has ended."""
    stacks = (row.thread.stack or "" for row in facts.recent_rows(CLIENT) if row.thread)
    is_delayed = facts.now.rates.get(_STALLED_US, 0) >= 1e6 * thresholds["stalled_share"]
    if not (is_delayed or any("DBImpl::DelayWrite" in stack for stack in stacks)):
        return None

    def hits(name: str) -> tuple[float, int]:
        counters = _COUNTERS[name]
        return sum(facts.now.rates.get(n, 0) for n in counters), sum(facts.activity.counter(n) or 0 for n in counters)

    limit = max(_LIMITS, key=hits)
    why, options = _LIMITS[limit] if any(hits(limit)) else ("flushes or compactions that lag", "its limits")
    return Finding(
        "rocksdb_stall",
        f"MyRocks holds writes back, as it has {why}: {wording.waiting(facts.held_threads)}.",
        tuple(wording.sent_by(top_wait_of(facts.clients, WRITE_STALL))),
        "Let it catch up: check that compaction is on, raise rocksdb_max_background_jobs or any rate limit, or write "
        f"less. Raising {options} only buys time.",
        facts.held_threads,
        object="MyRocks",
    )


CAUSES = (
    Cause(
        "rocksdb_stall",
        _write_stall,
        Tier.CAUSE,
        "MyRocks delays writes for `stalled_share` of the time, or a stack shows that it has stopped them",
        trap="Reads are quick, and the disk may be idle",
        for_s=2,
        thresholds={"stalled_share": Threshold(0.3, "The share of the time for which writes are delayed")},
        counters=(_STALLED_US, *(name for names in _COUNTERS.values() for name in names)),
    ),
)
