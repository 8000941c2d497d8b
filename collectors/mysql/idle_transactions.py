"""The connections that are idle inside a transaction, and what each ran last."""

import random
import time
from collections import Counter
from collections.abc import Iterable, Iterator

from ...model.capabilities import digest_bytes
from ...model.grants import PERFORMANCE_SCHEMA, PROCESS
from ...model.idle_transactions import IdleReading, IdleTransaction
from ...model.profile.statements import normalised, normalised_digest
from ...model.sessions import LISTED_LENGTH, Session
from ..source import Context, Source
from .channel import Channel, whole
from .costs import AFFORDABLE_S, Costs
from .packets import connection_of
from .process_list import THREADS
from .sessions import session_of
from .status import crowd_now

_OPEN = (
    "SELECT THREAD_ID FROM performance_schema.events_transactions_current WHERE STATE = 'ACTIVE' AND AUTOCOMMIT = 'NO'"
)
_OPEN_IN_INNODB = "SELECT trx_mysql_thread_id FROM information_schema.INNODB_TRX WHERE trx_query IS NULL"
_LAST = (
    f"SELECT THREAD_ID, DIGEST_TEXT, LEFT(SQL_TEXT, {LISTED_LENGTH}) FROM performance_schema.events_statements_current "
    "WHERE THREAD_ID IN ({}) AND NESTING_EVENT_LEVEL = 0"
)
_ACCOUNTS = "SELECT USER, HOST, CURRENT_CONNECTIONS FROM performance_schema.accounts WHERE CURRENT_CONNECTIONS > 0"
_MOST_LISTED = 32  # performance_schema finds each by a walk over all threads.
_MANY = 12  # So many are no chance, even if each pause is too short for the server's whole seconds.
_ENDINGS = ("COMMIT", "ROLLBACK")


class _IdleReader:
    def __init__(self, context: Context) -> None:
        self._context, self._sql = context, context.sql

    def read(self) -> Iterator[IdleReading]:
        with self._sql.borrowed() as channel:
            if channel and self._sql.sees_others and channel.may_scan(_OPEN) and (reading := self._ask(channel)):
                yield reading

    def _ask(self, channel: Channel) -> IdleReading | None:
        column, numbers = self._open_transactions(channel)
        if not numbers:
            return None if numbers is None else IdleReading(time.monotonic())
        chosen = random.sample(numbers, min(len(numbers), _MOST_LISTED))
        everyone: list[bytes] | None = None
        with channel.lock:
            if self._sql.capabilities.has_performance_schema:
                query = THREADS.format(f"{column} IN ({_listed(chosen)})")
                if (rows := channel.try_ask(query, PERFORMANCE_SCHEMA, "threads")) is None:
                    return None
            else:
                everyone, wanted = self._sql.processes.short(), set(chosen)
                rows = [self._sql.processes.row(packet) for packet in everyone if connection_of(packet) in wanted]
        sleeping = [(session, row[10]) for row in rows if (session := session_of(row)).command == "Sleep"]
        last = self._last_statements(channel, [thread for _, thread in sleeping if thread])
        idle = [
            IdleTransaction(session.id, session.user, session.host_name, session.time_s, last.get(thread))
            for session, thread in sleeping
            if last.get(thread) not in _ENDINGS  # It ended between the two queries.
        ]
        scale, counted = len(numbers) / len(chosen), Counter(each.client for each in idle)
        lasting = {each.client for each in idle if each.idle_s or counted[each.client] * scale >= _MANY}
        counts = self._connections(channel, everyone) if lasting else {}
        totals = {client: counts[client] for client in lasting if client in counts}
        return IdleReading(time.monotonic(), tuple(idle), scale, totals)

    def _open_transactions(self, channel: Channel) -> tuple[str, list[int] | None]:
        """Their ids, and the column of `threads` that has such ids. None where asking could hold up a client."""
        server = self._sql.capabilities
        if server.has_mysql_8_tables and server.has_performance_schema:
            column, rows = "THREAD_ID", channel.try_ask(_OPEN, PERFORMANCE_SCHEMA)
        else:
            plan = self._context.plan
            can_list = server.is_mariadb or server.has_performance_schema
            with channel.lock:
                may_ask = can_list and not (plan.storage_suspect or plan.row_locks) and self._is_cheap(channel)
                column, rows = "PROCESSLIST_ID", channel.try_ask(_OPEN_IN_INNODB, PROCESS) if may_ask else None
        return column, None if rows is None else [number for row in rows if (number := whole(row[0]))]

    def _is_cheap(self, channel: Channel) -> bool:
        return Costs(self._sql.settings).transactions_s(crowd_now(channel)) <= AFFORDABLE_S / 2

    def _last_statements(self, channel: Channel, threads: list[str]) -> dict[str | None, str]:
        rows = channel.try_ask(_LAST.format(_listed(threads)), PERFORMANCE_SCHEMA, _LAST) if threads else None
        longest = digest_bytes(self._sql.settings)
        return {
            thread: normalised_digest(digest, longest) if digest else normalised(text or "")
            for thread, digest, text in rows or ()
            if digest or text
        }

    def _connections(self, channel: Channel, everyone: list[bytes] | None) -> dict[str, int]:
        if everyone is None:
            return {
                f"{user}@{host}": whole(n) for user, host, n in channel.try_ask(_ACCOUNTS, PERFORMANCE_SCHEMA) or ()
            }
        sessions: Iterable[Session] = (session_of(self._sql.processes.row(packet)) for packet in everyone)
        return Counter(f"{session.user}@{session.host_name}" for session in sessions)


def _listed(numbers: Iterable[int | str]) -> str:
    return ",".join(map(str, numbers))


SOURCE = Source(
    "idle transactions",
    lambda context: _IdleReader(context).read,
    every_s=1.0,
    share=0.004,
    clock=time.monotonic,
    is_wanted=lambda plan: plan.idle_transactions,
)
