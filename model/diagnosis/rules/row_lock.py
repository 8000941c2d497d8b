"""Row locks. Every waiter also blocks those behind it, so only the root of the queue is named."""

from ...stacks.signatures import ROW_LOCK
from .. import wording
from ..blockers import known_culprit, possible_culprits, row_lock_roots
from ..facts import LASTING_S, Facts
from ..finding import Finding, Rank
from .lock_waits import NEEDS_LOGIN, from_stacks, lock_finding

_WATCH = "Look for a long transaction in information_schema.INNODB_TRX."


def check(facts: Facts) -> Finding | None:
    listing = facts.listing
    if listing is None:
        return from_stacks(facts, "row_lock", Rank.ROW_LOCK, ROW_LOCK) or _from_counters(facts)
    transactions = listing.transactions or ()
    waited = {t.session: t.waited_s for t in transactions if t.waited_s is not None}
    longest = max(waited.values(), default=0)
    waiters = sorted((s for s in facts.active if s.id in waited), key=lambda session: -waited[session.id])
    if longest < LASTING_S or not waiters:
        return None
    found, is_certain = row_lock_roots(listing)
    if found and is_certain:
        culprit = known_culprit(listing, found)
    else:
        holders = [t for t in transactions if t.waited_s is None and t.rows_locked and t.age_s >= longest - 1]
        suspects = [root.session for root in found] or [t.session for t in sorted(holders, key=lambda t: -t.age_s)]
        culprit = possible_culprits(listing, suspects, _WATCH)
    return lock_finding("row_lock", Rank.ROW_LOCK, "row locks held by", waiters, culprit, longest)


def _from_counters(facts: Facts) -> Finding | None:
    """Waits that were there on the last tick too, while none ended."""
    activity, name = facts.activity, "innodb_row_lock_current_waits"
    waits = min(activity.counter(name) or 0, activity.running or 0)
    if facts.tick.link.sees_others or not waits or activity.rates.get(name) != 0:
        return None
    if activity.rates.get("innodb_row_lock_time") != 0:
        return None
    summary = f"{wording.waiting(waits, 'connection')} for row locks, whose holder this login may not see."
    evidence = (f"Innodb_row_lock_current_waits stays at {activity.counter(name)}, and no wait has ended.",)
    return Finding("row_lock", Rank.ROW_LOCK, summary, evidence, NEEDS_LOGIN, waits)
