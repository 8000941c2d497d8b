"""The connections of one listing, by id, and how to speak of each."""

from ..masking import masked
from ..profile.statements import normalised
from ..sessions import Session, SessionsReading, Transaction
from ..sql.abridging import abridged_and_cut
from ..text import duration

_QUERY_EXCERPT = 80


class Roster:
    def __init__(self, listing: SessionsReading) -> None:
        self.listing = listing
        self.sessions = {session.id: session for session in listing.sessions}
        self.transactions = {transaction.session: transaction for transaction in listing.transactions or ()}
        self.holders = {holder.session: holder for holder in listing.holders}

    def age_s(self, session_id: int) -> float:
        """Of its transaction, or else of what it does now."""
        session, transaction = self.sessions.get(session_id), self.transactions.get(session_id)
        return max(
            session.time_s if session else 0, transaction.age_s + self.listing.transactions_age_s if transaction else 0
        )

    def age_in_words(
        self,
        transaction: Transaction,
        exact: str = "{} old",
        least: str = "at least {} old",
        none: str = "of unknown age",
    ) -> str:
        """A saved list without a date tells only the least that it can be."""
        age_s = round(transaction.age_s + self.listing.transactions_age_s)
        return (exact if self.listing.is_dated else least if age_s else none).format(duration(age_s))

    def describe(self, session_id: int, *, with_query: bool = True) -> str:
        session, transaction = self.sessions.get(session_id), self.transactions.get(session_id)
        within = ""
        if transaction:
            within = f", in a transaction {self.age_in_words(transaction)}"
        if session is None:
            return f"Connection {session_id} is not in the process list{within}."
        if not session.is_client:
            # An applier's time is its lag, and its account is whichever started it.
            doing = f"runs {quoted(session)}" if session.query and with_query else f"is in state {session.state!r}"
            kind = "a scheduled event" if session.runs_event else "a replication or system thread"
            return f"Connection {session_id}, {kind}, {doing}{within}."
        account = "@".join(filter(None, (session.user, session.host)))
        who = f"Connection {session_id}{f' ({account})' if account else ''}"
        if self.listing.time_of(session) is None:
            doing = (
                "is idle" if session.command == "Sleep" else f"runs {quoted(session) if with_query else 'a statement'}"
            )
            return f"{who} {doing}{within}."
        if session.command == "Sleep":
            return f"{who} has been idle for {duration(session.time_s)}{within}."
        what = quoted(session) if with_query else "its statement"
        return f"{who} has run {what} for {duration(session.time_s)}{within}."

    def background(self, session_id: int) -> list[str]:
        """Its program and its last statements, where the server has them."""
        if (holder := self.holders.get(session_id)) is None:
            return []
        client = ", ".join(filter(None, (holder.program, f"pid {holder.client_pid}" if holder.client_pid else None)))
        last = "; ".join(_excerpt(normalised(statement)) for statement in holder.statements)
        return [*([f"Its client is {client}."] if client else ()), *([f"Its last statements: {last}"] if last else ())]


def _excerpt(statement: str) -> str:
    return abridged_and_cut(statement, _QUERY_EXCERPT + 3)


def quoted(session: Session) -> str:
    """Without its literals, so that a finding can go anywhere."""
    return '"' + _excerpt(" ".join(masked(session.query or session.command).split())) + '"'
