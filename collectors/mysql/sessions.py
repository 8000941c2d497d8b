"""Connections, transactions and lock waits, by the queries that are safe in a stall."""

import time
from collections.abc import Mapping

from ...model.sessions import MetadataLock, Session, SessionsReading, Transaction
from ...model.wants import Wants
from .channel import Channel, Row, whole

_PROCESS = "PROCESS ON *.*"
_PERFORMANCE_SCHEMA = "SELECT ON performance_schema.*"
_MOST_ROWS = 20_000
_FEW_WAITERS = 100  # Each waiter also blocks all behind it, so the table of waits grows with the square.
_MOST_WAITERS = 1000
_THREADS = (
    "SELECT PROCESSLIST_ID, PROCESSLIST_USER, PROCESSLIST_HOST, PROCESSLIST_DB, PROCESSLIST_COMMAND, PROCESSLIST_TIME, "
    "PROCESSLIST_STATE, LEFT(PROCESSLIST_INFO, 1000), THREAD_OS_ID, THREAD_ID FROM performance_schema.threads "
    "WHERE PROCESSLIST_ID IS NOT NULL"
)
_PROCESSLIST_WITH_THREADS = (
    "SELECT ID, USER, HOST, DB, COMMAND, TIME, STATE, LEFT(INFO, 1000), TID FROM information_schema.PROCESSLIST"
)
_NOW = "CONVERT_TZ(NOW(), @@session.time_zone, 'SYSTEM')"  # InnoDB gives its times in the system's zone.
_TRANSACTIONS = (
    f"SELECT trx_id, trx_mysql_thread_id, TIMESTAMPDIFF(SECOND, trx_started, {_NOW}), "
    f"TIMESTAMPDIFF(SECOND, trx_wait_started, {_NOW}), trx_rows_locked, trx_lock_structs "
    "FROM information_schema.INNODB_TRX"
)
# Never data_locks, nor the sys view that joins it: scanning it can hold up every transaction.
_WAIT_TABLES = (
    ("performance_schema.data_lock_waits", "REQUESTING_ENGINE_TRANSACTION_ID", "BLOCKING_ENGINE_TRANSACTION_ID"),
    ("information_schema.INNODB_LOCK_WAITS", "requesting_trx_id", "blocking_trx_id"),
)
_METADATA_LOCKS = (
    "SELECT OWNER_THREAD_ID, OBJECT_TYPE, OBJECT_SCHEMA, OBJECT_NAME, LOCK_TYPE, LOCK_STATUS "
    f"FROM performance_schema.metadata_locks WHERE LOCK_STATUS IN ('GRANTED', 'PENDING') LIMIT {_MOST_ROWS}"
)


class SessionsReader:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._session_of_thread: dict[str | None, int] = {}

    def read(self, settings: Mapping[str, str], wants: Wants, *, everything: bool, on_demand: bool) -> SessionsReading:
        """`everything` lists idle connections too. `on_demand` means that the user is looking at the list."""
        explains_locks = wants.row_locks or wants.metadata_locks
        has_idle = everything or on_demand or explains_locks
        may_use_temporary_table = not wants.storage_suspect
        rows = self._from_threads(has_idle) if settings.get("performance_schema") == "ON" else None
        if rows is None and on_demand and may_use_temporary_table and "MariaDB" in settings.get("version", ""):
            rows = self._channel.try_ask(_PROCESSLIST_WITH_THREADS, _PROCESS)
        if rows is None:
            rows = [(*row[:8], None) for row in self._channel.ask("SHOW PROCESSLIST")]
        at = time.monotonic()
        listed = (_session(row) for row in rows if whole(row[0]) != self._channel.id)
        sessions = tuple(session for session in listed if has_idle or session.is_active)
        transactions = self._transactions() if (explains_locks or on_demand) and may_use_temporary_table else None
        return SessionsReading(
            at,
            sessions,
            has_idle,
            transactions,
            self._row_waits(transactions) if transactions else None,
            self._metadata_locks() if wants.metadata_locks and self._session_of_thread else None,
        )

    def _from_threads(self, has_idle: bool) -> list[Row] | None:
        query = _THREADS if has_idle else f"{_THREADS} AND PROCESSLIST_COMMAND <> 'Sleep'"
        rows = self._channel.try_ask(query, _PERFORMANCE_SCHEMA, "threads")
        self._session_of_thread = {row[9]: whole(row[0]) for row in rows or ()}
        return rows

    def _transactions(self) -> tuple[Transaction, ...] | None:
        rows = self._channel.try_ask(_TRANSACTIONS, _PROCESS)
        if rows is None:
            return None
        return tuple(
            Transaction(
                trx or "", whole(session), whole(age), whole(waited) if waited else None, whole(n), whole(locks)
            )
            for trx, session, age, waited, n, locks in rows
        )

    def _row_waits(self, transactions: tuple[Transaction, ...]) -> tuple[tuple[str, str], ...] | None:
        waiters = sum(transaction.waited_s is not None for transaction in transactions)
        holders = [t.id for t in transactions if t.waited_s is None and t.locks and t.id.isdecimal()]
        if not waiters or waiters > _MOST_WAITERS or not holders:
            return None
        for table, waiting, blocking in _WAIT_TABLES:
            only_roots = f"WHERE {blocking} IN ({', '.join(holders)})" if waiters > _FEW_WAITERS else ""
            query = f"SELECT {waiting}, {blocking} FROM {table} {only_roots} LIMIT {_MOST_ROWS}"
            privilege = _PERFORMANCE_SCHEMA if table.startswith("performance") else _PROCESS
            if table.startswith("performance") and not self._session_of_thread:
                continue
            if (rows := self._channel.try_ask(query, privilege, table)) is not None:
                return tuple(sorted({(waiter or "", blocker or "") for waiter, blocker in rows}))
        return None

    def _metadata_locks(self) -> tuple[MetadataLock, ...] | None:
        rows = self._channel.try_ask(_METADATA_LOCKS, _PERFORMANCE_SCHEMA)
        if not rows:
            return None  # With the instrument on, this very query would be listed.
        locks = (
            MetadataLock(
                self._session_of_thread[thread], kind or "", f"{schema}.{name}", mode or "", status == "GRANTED"
            )
            for thread, kind, schema, name, mode, status in rows
            if thread in self._session_of_thread
        )
        return tuple(lock for lock in locks if lock.session != self._channel.id)


def _session(row: Row) -> Session:
    number, user, host, db, command, seconds, state, query, tid = row[:9]
    return Session(
        whole(number), user or "", host or "", db, command or "", whole(seconds), state or "", query, whole(tid) or None
    )
