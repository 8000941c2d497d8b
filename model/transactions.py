"""What can be known of the transactions and their waits where asking for them would cost the server too much."""

from msgspec.structs import replace

from .sessions import ACTIVE, UNCHECKED, SessionsReading, Transaction

_DETACHED_VALID_S = 30.0


def completed(new: SessionsReading, old: SessionsReading | None, *, may_be_deadlocked: bool) -> SessionsReading:
    return _with_earlier(_with_past(new if may_be_deadlocked else _with_sole_holder(new), old), old)


def _with_past(new: SessionsReading, old: SessionsReading | None) -> SessionsReading:
    if not (new.transactions and old and old.transactions):
        return new
    before, seconds = {(t.id, t.session): t for t in old.transactions}, old.transactions_age_s + new.at - old.at

    def followed(transaction: Transaction) -> Transaction:
        was = before.get((transaction.id, transaction.session))
        if was is None or transaction.waited_s is not None or seconds <= 0:
            return transaction
        if was.waited_s is not None:
            return replace(transaction, has_waited=True)
        undone = max(0, was.changes - transaction.changes) / seconds or was.undone_per_s
        return replace(
            transaction, has_waited=was.has_waited, unblocked_s=was.unblocked_s + seconds, undone_per_s=undone
        )

    return replace(new, transactions=tuple(map(followed, new.transactions)))


def _with_sole_holder(listing: SessionsReading) -> SessionsReading:
    """Short of a deadlock, every queue ends at a transaction that holds a lock and does not wait. There may be one."""
    transactions = listing.transactions or ()
    holders = [t for t in transactions if t.locks and t.waited_s is None]
    if len(holders) != 1 or listing.row_waits or listing.is_partial:
        return listing
    waiters = (t for t in transactions if t.waited_s is not None and t.waited_s <= holders[0].age_s + 1)
    return replace(listing, row_waits=tuple((waiter.id, holders[0].id) for waiter in waiters) or None)


def _with_earlier(new: SessionsReading, old: SessionsReading | None) -> SessionsReading:
    """A connection that has been idle, or in one statement, ever since they were read has let go of no lock."""
    if new.row_waits or not new.withheld or old is None or not old.transactions:
        return new
    age_s = old.transactions_age_s + new.at - old.at
    if new.transactions is not None:
        # Only who blocks whom was withheld. A wait that has lasted since is still for the same transaction.
        lasting = {t.id for t in new.transactions if t.waited_s is not None and t.waited_s >= age_s}
        return replace(new, row_waits=tuple(pair for pair in old.row_waits or () if pair[0] in lasting) or None)
    unchanged = {session.id for session in new.sessions if session.time_s >= age_s + 0.5}
    unchanged |= {0} if age_s < _DETACHED_VALID_S else set()
    kept = tuple(transaction for transaction in old.transactions if transaction.session in unchanged)
    return replace(
        new,
        transactions=kept if new.row_waiters else tuple(t for t in kept if t.waited_s is None),
        row_waits=old.row_waits,
        wanted_rows=old.wanted_rows,
        xids=old.xids,
        is_partial=old.is_partial,
        withheld=old.withheld or new.withheld,
        transactions_age_s=age_s,
    )


def after_a_kill(listing: SessionsReading) -> SessionsReading:
    """Any may be rolling back now, which performance_schema shows as idle."""
    transactions = listing.transactions
    unsure = transactions and tuple(replace(t, state=UNCHECKED) if t.state == ACTIVE else t for t in transactions)
    return replace(listing, transactions=unsure, precedes_kill=True)
