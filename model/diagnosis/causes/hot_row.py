"""Many transactions take turns at few rows. No wait is long, and there is nobody to end."""

from ...stacks.signatures import ROW_LOCK
from ...text import counted, latency, number
from .. import wording
from ..cause import Cause, Thresholds
from ..facts import Facts
from ..finding import SLOW, Finding, Rank
from ..row_queue import WAITS

_ONE_RELEASE = 2


def check(facts: Facts, _: Thresholds) -> Finding | None:
    lead, rates = facts.lead_in(ROW_LOCK), facts.now.rates
    waits, waited_s = rates.get("innodb_row_lock_waits", 0), rates.get("innodb_row_lock_time", 0) / 1000
    # The time is counted when a wait ends, so it keeps up with the load only while the queue moves.
    if lead is None or waits < 1 or waited_s < lead.load / 4:
        return None
    if not facts.activity.counter(WAITS) and waited_s > _ONE_RELEASE * lead.load:
        return None  # A long wait has just ended, and all its time was counted at once.
    count = lead.threads
    return Finding(
        "hot_row",
        Rank.CONTENTION,
        f"A hot row: {counted(count, 'connection')} queue for the same rows of {facts.object_of(lead) or 'a table'}.",
        (
            *wording.sent_by(lead),
            f"{number(waits)} waits end each second, after {latency(waited_s / waits)} on average.",
        ),
        "Ending a connection would not help. Commit sooner after that statement, or spread the writes over more rows.",
        count,
        severity=SLOW,
    )


CAUSE = Cause("hot_row", check, explains=(ROW_LOCK,), yields_to=("row_lock", "deadlocks"))
