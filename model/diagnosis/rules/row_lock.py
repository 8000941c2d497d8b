"""Row locks. Every waiter also blocks those behind it, so only the root of the queue is named."""

from ...stacks.signatures import ROW_LOCK
from ..blockers import known_culprit, possible_culprits, row_lock_roots
from ..facts import LASTING_S, Facts
from ..finding import Finding, Rank
from .lock_waits import from_stacks, lock_finding

_WATCH = "Look for a long transaction in information_schema.INNODB_TRX."


def check(facts: Facts) -> Finding | None:
    listing = facts.listing
    if listing is None:
        return from_stacks(facts, "row_lock", Rank.ROW_LOCK, ROW_LOCK)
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
    return lock_finding("row_lock", Rank.ROW_LOCK, "row locks held by", waiters, culprit)
