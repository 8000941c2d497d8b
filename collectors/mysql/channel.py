"""Asking over the one connection, one query at a time."""

import threading
import time
from contextlib import suppress

from ...model.grants import grant_note
from .connecting import Connection
from .driver import pymysql
from .packets import Row, cells, rows_of

TAG = "/* dbtop */"

_NO_PRIVILEGE = (1044, 1142, 1143, 1227, 1370, 1401)  # XA RECOVER is denied with the last.
_NOT_ON_THIS_SERVER = (1049, 1054, 1109, 1146, 1286)
_FIRST_CLIENT_ERROR = 2000
_ENDS_CONNECTION = (0, 1053, 1152, 1184, 1820, 1927, 4031)
_RETRY_DENIED_S = 300.0
_LOGGED_EVERY_S = 60.0
_COLUMN_NAME = 4
_LONGEST_ROW = 8 << 20


class Channel:
    def __init__(self, connection: Connection, notes: dict[str, str]) -> None:
        self._connection, self.notes = connection, notes
        self.lacking: tuple[str, ...] = ()
        self.is_proxied = self.has_opted_out = False
        self.scans_are_logged = False
        """The slow log takes every query that uses no index, and this login may not opt out."""
        self._logged_until: dict[str, float] = {}
        self._withheld: dict[str, float] = {}
        self._columns: list[bytes] = []
        self.lock = threading.RLock()
        """Several sources share the connection."""
        self.asked = self.selects = self.last_rows = 0
        self.asked_at: float | None = None
        """When the outstanding query was sent."""
        self.id: int = connection.thread_id()  # type: ignore[no-untyped-call]
        self.account = "the account"
        self.ends, self.seen_from = connection.ends, ""
        """Our own address and the port that we dialled, if it is TCP; and the host that the server takes us for."""

    @property
    def skipped_bytes(self) -> int:
        return self._connection.skipped_bytes

    def close(self) -> None:
        with self.lock, suppress(pymysql.Error):
            self._connection.close()

    def ask(self, query: str) -> list[Row]:
        return rows_of(self.packets(query))

    def try_ask(self, query: str, privilege: str | None = None, topic: str | None = None) -> list[Row] | None:
        packets = self.try_packets(query, privilege, topic)
        return None if packets is None else rows_of(packets)

    def try_records(self, query: str, privilege: str | None = None) -> list[dict[str, str | None]] | None:
        """Rows by their columns' names, for a statement whose columns differ between releases."""
        with self.lock:
            return None if (rows := self.try_ask(query, privilege)) is None else self._named(rows)

    def records(self, query: str) -> list[dict[str, str | None]]:
        with self.lock:
            return self._named(self.ask(query))

    def _named(self, rows: list[Row]) -> list[dict[str, str | None]]:
        names = [cells(column)[_COLUMN_NAME] or "" for column in self._columns]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def may_scan(self, topic: str) -> bool:
        """Whether a routine query that uses no index is due: always, unless it would land in the slow log."""
        if not self.scans_are_logged:
            return True
        if is_due := time.monotonic() >= self._logged_until.get(topic, 0):
            self._logged_until[topic] = time.monotonic() + _LOGGED_EVERY_S
        return is_due

    def packets(self, query: str, longest_row: int = _LONGEST_ROW) -> list[bytes]:
        with self.lock:
            self.asked, self.selects = self.asked + 1, self.selects + query.startswith("SELECT")
            self.asked_at = time.monotonic()
            try:
                self._columns, packets = self._connection.result_packets(f"{TAG} {query}", longest_row)
            finally:
                self.asked_at = None
            self.last_rows = len(packets)
            return packets

    def try_packets(self, query: str, privilege: str | None = None, topic: str | None = None) -> list[bytes] | None:
        """None if the server will not answer it. A query that it denies or lacks is not sent again for a while."""
        topic = topic or query
        if time.monotonic() < self._withheld.get(topic, 0):
            return None
        try:
            return self.packets(query)
        except pymysql.MySQLError as error:
            code = error_code(error)
            if code in _ENDS_CONNECTION or _FIRST_CLIENT_ERROR <= code < 3000:
                raise
            if privilege and code in _NO_PRIVILEGE:
                self.lacks(privilege)
            elif code in _NO_PRIVILEGE:
                self.notes[topic] = f"The server denied a query of dbtop's, with error {code}: {query[:80]}"
            if code in _NO_PRIVILEGE + _NOT_ON_THIS_SERVER:
                self._withheld[topic] = time.monotonic() + _RETRY_DENIED_S
            return None

    def lacks(self, privilege: str) -> None:
        self.lacking = tuple(dict.fromkeys((*self.lacking, privilege)))
        self.notes[privilege] = grant_note(privilege, self.account)


def error_code(error: pymysql.MySQLError) -> int:
    return error.args[0] if error.args and isinstance(error.args[0], int) else 0


def whole(cell: str | None) -> int:
    """0 for NULL, and for the negative times that a server shows after its clock was set back."""
    return int(cell) if cell and cell.isdecimal() else 0
