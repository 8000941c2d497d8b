"""The open transactions, oldest first, and the schema changes that are under way."""

from collections import Counter
from collections.abc import Hashable, Sequence

from ...feed.queries import Latest
from ...feed.view import LIVE
from ...model.jobs import ALTER, kind_of, progress_text
from ...model.locks.roster import Roster
from ...model.profile.statements import normalised
from ...model.sessions import ACTIVE, UNCHECKED, Session, SessionsReading, Transaction
from ...model.text import UNKNOWN, counted, duration
from ...model.trends import HISTORY
from ..context import RenderContext
from ..lines import Line, Sql, heading, on, wrapped
from ..sql_lines import sql_lines
from ..tables import table
from ..targets import row

_TITLES = (">id", "user", ">age", "state", ">locked", ">undo", "statement")
_MOST_DDL, _MOST_WITH_HISTORY, _LABEL = 3, 6, 10


def _has_transactions(listing: SessionsReading) -> bool:
    return listing.transactions is not None


def _listing(context: RenderContext) -> SessionsReading | None:
    """Unless someone looks, they are listed only now and then."""
    if (listing := context.tick.sessions) and _has_transactions(listing):
        return listing
    answer = context.ask(Latest(SessionsReading, context.tick.time, where=_has_transactions))
    return next((each for each in (answer.value if answer else ()) if each.at <= context.tick.at + 1), None)


def _oldest_first(listing: SessionsReading | None) -> list[Transaction]:
    return sorted((listing and listing.transactions) or (), key=lambda each: (-each.age_s, each.session))


def _key(transaction: Transaction) -> Hashable:
    return transaction.session or transaction.id


def keys(context: RenderContext) -> Sequence[Hashable]:
    return list(map(_key, _oldest_first(_listing(context))))


def _selected(context: RenderContext, transactions: Sequence[Transaction]) -> Transaction | None:
    """None also if the chosen one has gone, so that nothing is ever done to another in its place."""
    wanted = context.ui.selected.get("transactions")
    return next((each for each in transactions if wanted in (None, _key(each))), None)


def selected_session(context: RenderContext) -> Session | None:
    listing = _listing(context)
    chosen = _selected(context, _oldest_first(listing))
    is_outdated = context.view.mode == LIVE and listing is not context.tick.sessions
    return Roster(listing).sessions.get(chosen.session) if listing and chosen and not is_outdated else None


def _schema_changes(context: RenderContext) -> list[Line]:
    tick, width, lines = context.tick, context.width, []
    listed = tick.sessions.sessions if tick.sessions and not tick.stale_s(tick.sessions.at) else ()
    running = [each for each in listed if each.is_active and each.query and kind_of(normalised(each.query)) == ALTER]
    reading = tick.fresh(tick.progress)
    for session in sorted(running, key=lambda each: -each.time_s)[:_MOST_DDL]:
        done = reading and reading.of(session.id, tick.now.parts)
        age_s = session.time_s if session.is_client else 0  # An applier's time is its lag.
        progress = progress_text(done, age_s) if done else "the server reports no progress"
        so_far = f", {duration(age_s)} so far" * bool(age_s)
        text = f"Connection {session.id}{so_far}: {progress}. State: {session.state}."
        lines += [*wrapped(text, width, "strong", most=2), *sql_lines(session.query or "", width, "", ("  ", ""), 1)]
    return [heading("Running DDL", width), *lines] if lines else []


def _state(listing: SessionsReading, transaction: Transaction, session: Session | None) -> str:
    if transaction.state not in (ACTIVE, UNCHECKED):
        return transaction.state
    if transaction.waited_s is not None:
        return f"lock wait {duration(transaction.waited_s)}"
    if session is None or session.is_active:
        return "running" if session else ""
    return "idle" if (idle_s := listing.time_of(session)) is None else f"idle {duration(idle_s)}"


def _last_statements(context: RenderContext, roster: Roster, connection: int) -> tuple[str, ...]:
    if holder := roster.holders.get(connection):
        return holder.statements
    idle = context.tick.idle_time.latest
    return tuple(
        each.statement for each in (idle.idle if idle else ()) if each.connection == connection and each.statement
    )


def _cells(context: RenderContext, roster: Roster, transaction: Transaction) -> tuple[str, ...]:
    session, last = roster.sessions.get(transaction.session), _last_statements(context, roster, transaction.session)
    return (
        str(transaction.session or ""),
        session.user[:12] if session else "",
        roster.age_in_words(transaction, "{}", "{}+", UNKNOWN),
        _state(roster.listing, transaction, session),
        str(transaction.rows_locked),
        str(transaction.changes),
        Sql(" ".join(((session and session.query) or (last[-1] if last else "")).split())),
    )


def _detail(context: RenderContext, roster: Roster, transaction: Transaction) -> list[Line]:
    width, listing, number = context.width, roster.listing, transaction.session
    session, connections = roster.sessions.get(number), {each.id: each.session for each in listing.transactions or ()}
    waiters = Counter(holder for _, holder in listing.row_waits or ())[transaction.id]
    holders = [
        str(connections.get(holder, "?")) for waiter, holder in listing.row_waits or () if waiter == transaction.id
    ]
    locks = f"{counted(transaction.rows_locked, 'row')} locked, and {transaction.changes} changed."
    locks += f" It holds up {counted(waiters, 'transaction')}." * bool(waiters)
    for wanted in (each for each in listing.wanted_rows if each.session == number):
        locks += f" It waits for {wanted.table}" + f" ({wanted.index})" * bool(wanted.index)
        locks += f", behind connection {holders[0]}." if holders else "."
    lines = [heading(f"Transaction {transaction.id}", width)]
    lines += wrapped(roster.describe(number, with_query=False) if number else "It has no connection.", width, most=2)
    lines += wrapped(locks, width, "", ("locks".ljust(_LABEL), "accent"), 2)
    running = [session.query] if session and session.query else []
    lines += (line for text in running for line in sql_lines(text, width, "", ("runs".ljust(_LABEL), "accent"), 2))
    last = _last_statements(context, roster, number)
    for place, text in enumerate(reversed(last)):
        label = ("last ran", "before it", "")[min(place, 2)]
        lines += sql_lines(text, width, "", (label.ljust(_LABEL), "accent"), 1)
    needs = "Its last statements take performance_schema, with the consumer events_statements_history."
    return lines + ([] if last or running else wrapped(needs, width, "dim"))


def _why_none(context: RenderContext, listing: SessionsReading | None) -> str:
    link, latest = context.tick.link, context.tick.sessions
    if listing:
        return listing.withheld or (
            "InnoDB listed none, but may leave some out." if listing.is_partial else "No transaction is open."
        )
    if link.state != "ok":
        return f"Listing transactions takes SQL. {link.message or 'This source has none.'}"
    if not link.sees_others:
        return "This login may not see other connections. That takes the PROCESS privilege."
    if latest and latest.withheld:
        return latest.withheld
    return "Listing them. That waits while storage looks stuck." if context.view.mode == LIVE else "None was listed."


def draw(context: RenderContext) -> list[Line]:
    width, tick, listing = context.width, context.tick, _listing(context)
    transactions, history = _oldest_first(listing), tick.activity.counter(HISTORY)
    stale_s = listing and tick.stale_s(listing.at - listing.transactions_age_s)
    remarks = [f"{duration(round(stale_s))} old"] if stale_s else []
    remarks += (
        [f"{'at least ' * (listing.is_partial or bool(listing.withheld))}{len(transactions)} open"] if listing else []
    )
    remarks += [f"history list length {history}"] if history is not None else []
    lines = [*_schema_changes(context), heading("Transactions", width, "X", ", ".join(remarks))]
    if not (listing and transactions):
        return lines + wrapped(_why_none(context, listing), width, "dim")
    lines += wrapped(listing.withheld or "", width, "warning", most=2)
    roster, chosen = Roster(listing), _selected(context, transactions)
    detail = _detail(context, roster, chosen)[: max(3, (context.height - len(lines)) * 3 // 5)] if chosen else []
    window = context.window(list(map(_key, transactions)), context.height - len(lines) - len(detail) - 1)
    shown = transactions[window.start : window.stop]
    context.holders = tuple(dict.fromkeys(t.session for t in (*filter(None, [chosen]), *shown)))[:_MOST_WITH_HISTORY]
    titles, *rows = table(_TITLES, [_cells(context, roster, each) for each in shown])
    for each, line in zip(shown, rows, strict=True):
        lines.append(row(on(line, "selected", width) if each is chosen else line, "drilling.pick", _key(each)))
    lines.insert(len(lines) - len(shown), titles)
    return lines + detail
