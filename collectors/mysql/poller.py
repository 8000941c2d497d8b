"""One round of questions a tick, over one connection that is never doubled."""

import re
import time
from collections.abc import Iterator, Mapping

import pymysql
from msgspec.structs import replace

from ...model.errors import DbtopError
from ...model.redo.probe import counted_position, needs_innodb_status
from ...model.sample import Link, StatusReading
from ...model.sessions import SessionsReading
from ...model.text import duration
from ...model.wants import Wants
from ..budget import Budget
from .channel import Channel, error_code
from .connecting import NoServer, connect
from .locator import Locator
from .sessions import SessionsReader
from .status import StatusPlan, StatusReader

_UNRESPONSIVE_S = 2.0
_SLOT_RETURNED_S = 2.5
# Retrying a wrong password can lock the account, and failed handshakes can get the whole host blocked.
_RETRY_LOGIN_S = 300.0
_ACCESS_DENIED = (1044, 1045, 1130, 1698, 1820, 1862, 3118, 3159, 4151)
_PLUGIN_NOT_LOADED = 1524
_LOGIN_REMEDY = "Give a login with -u and -p, ~/.my.cnf or --login-path."
_GLOBAL_GRANT = re.compile(r"GRANT ([A-Z_, ]+) ON \*\.\* TO ")
_ASSUMED = ("GRANT PROCESS ON *.* TO anyone",)  # Under --skip-grant-tables there are no grants to show.
_TOO_MANY = (1040, 1203, 1226)
_CALM_SHARE, _CLOSE_SHARE = 0.005, 0.1
_AGE_LOOKS, _AGE_LOOK_S = 6, 0.1
_SLOT_NOTE = "dbtop held the slot reserved for an administrator, so it now connects only briefly. --keep-slot keeps it."


class SqlPoller:
    def __init__(self, locator: Locator, plan: StatusPlan, *, keep_slot: bool = False) -> None:
        self._locator, self._plan, self._keep_slot = locator, plan, keep_slot
        self._open: tuple[Channel, StatusReader, SessionsReader] | None = None
        self._link = Link("unresponsive", "Connecting.")
        self._notes: dict[str, str] = {}
        self._connecting_since: float | None = None
        self._retry: tuple[float, object] = (0.0, None)
        self._earlier_queries, self._innodb_status_due = 0, 0.0
        self._sees_others = True
        self._calm, self._close = Budget(burst_s=0.1), Budget(burst_s=1.0)
        self.settings: Mapping[str, str] = {}
        self.lists_sessions = False
        """Set while the user looks at the connections."""

    def link(self) -> Link:
        """Called from another thread, since this one may be stuck in a query."""
        opened = self._open
        since = opened[0].asked_at if opened else self._connecting_since
        waiting_s = None if since is None else time.monotonic() - since
        notes = (*self._locator.settings.notes, *self._notes.values())
        if waiting_s is not None and waiting_s >= _UNRESPONSIVE_S:
            return Link("unresponsive", f"SQL has not answered for {duration(waiting_s)}.", None, waiting_s, notes)
        return replace(self._link, notes=notes, sees_others=self._sees_others)

    def poll(self, wants: Wants, spare_s: float = 0.0) -> Iterator[StatusReading | SessionsReading | None]:
        """Yields None when the tick has all it needs. What follows may take `spare_s`, and serves the next tick."""
        try:
            if self._open or self._connect():
                yield from self._ask(wants, spare_s)
        except pymysql.MySQLError as error:
            self._fail(error)
        except NoServer as error:
            self._link = Link("absent", str(error))
        except DbtopError as error:
            self._link = Link("refused", str(error))
            self._wait_before_retry(_RETRY_LOGIN_S)

    def close(self) -> None:
        opened, self._open = self._open, None
        if opened:
            self._earlier_queries += opened[0].asked
            self._innodb_status_due = opened[1].innodb_status_due
            opened[0].close()

    def close_if_idle(self) -> None:
        """From another thread, on leaving: a goodbye keeps "Aborted connection" out of the server's log."""
        opened = self._open
        if opened and opened[0].asked_at is None:
            self.close()

    def _connect(self) -> bool:
        if time.monotonic() < self._retry[0] and self._retry[1] == self._locator.locate().process:
            return False
        self._connecting_since = time.monotonic()
        try:
            channel = Channel(connect(self._locator), self._notes)
        finally:
            self._connecting_since = None
        self._open = channel, StatusReader(channel, self._plan, self._innodb_status_due), SessionsReader(channel)
        self._notes.clear()
        user, _, host = (channel.ask("SELECT CURRENT_USER()")[0][0] or "").rpartition("@")
        channel.account = "@".join("'" + part.replace("'", "''") + "'" for part in (user, host))
        grants = (
            _GLOBAL_GRANT.match(row[0] or "") for row in channel.try_ask("SHOW GRANTS", "PROCESS ON *.*") or [_ASSUMED]
        )
        self._sees_others = any(grant and re.search("PROCESS|ALL PRIV", grant[1]) for grant in grants)
        if not self._sees_others:
            channel.lacks("PROCESS ON *.*")
        return True

    def _ask(self, wants: Wants, spare_s: float) -> Iterator[StatusReading | SessionsReading | None]:
        assert self._open
        _, status, sessions = self._open
        reading = status.read()
        reading = replace(reading, own_queries=reading.own_queries + self._earlier_queries)
        self._link, self.settings = Link("ok"), reading.settings
        yield reading
        # That statement writes a file in tmpdir.
        if not wants.storage_hangs and (log := status.read_innodb_status(reading)):
            yield log
        closely = wants.stalled or wants.row_locks or wants.metadata_locks or self.lists_sessions
        budget = self._close if closely else self._calm
        is_wanted = self._sees_others and (wants.sessions or closely or reading.is_full)
        if is_wanted and budget.allows(_CLOSE_SHARE if closely else _CALM_SHARE):
            began = time.monotonic()
            listing = sessions.read(reading.settings, wants, everything=reading.is_full, on_demand=self.lists_sessions)
            # A busy server is slow to answer anything, which says nothing of what this cost it.
            budget.spend(min(0.5, max(0.0, time.monotonic() - began - (reading.latency_s or 0))))
            yield listing
        if (reading.free_slots or 0) < 0 and not self._keep_slot and not self._uses_admin_port():
            self.close()
            self._link = Link("ok", _SLOT_NOTE)
            self._wait_before_retry(_SLOT_RETURNED_S)
            return
        yield None
        if wants.redo_closely and counted_position(reading.counters) and not needs_innodb_status(reading):
            for _ in range(_AGE_LOOKS):
                if time.monotonic() + _AGE_LOOK_S + (reading.latency_s or 0) > reading.at + spare_s:
                    break
                time.sleep(_AGE_LOOK_S)
                status.note_age()

    def _wait_before_retry(self, seconds: float) -> None:
        """A server that restarts meanwhile is tried at once."""
        self._retry = (time.monotonic() + seconds, self._locator.locate().process)

    def _uses_admin_port(self) -> bool:
        ports = (self.settings.get("admin_port"), self.settings.get("extra_port"))
        return self._locator.uses_tcp and str(self._locator.settings.port) in ports

    def _fail(self, error: pymysql.MySQLError) -> None:
        was_logged_in = self._open is not None
        self.close()
        code, said = error_code(error), str(error.args[-1]).rstrip(".") if error.args else ""
        if code in _ACCESS_DENIED:
            self._link = Link("refused", f"{said}. {_LOGIN_REMEDY}", code)
            self._wait_before_retry(_RETRY_LOGIN_S)
        elif code == _PLUGIN_NOT_LOADED:
            # For an account that it does not have, MySQL picks a plugin at random, loaded or not.
            reason = f"Access denied: there is no such account, or its plugin is off ({said})."
            self._link = Link("refused", f"{reason} {_LOGIN_REMEDY}", code)
            self._wait_before_retry(_RETRY_LOGIN_S)
        elif code in _TOO_MANY:
            self._link = Link("refused", f"{said}. Use the admin port (-P), if the server has one.", code)
        elif code in (0, 1053, 2003, 2006, 2013):
            lost = "was lost" if was_logged_in else "ended before the login, so check -P or -S"
            self._link = Link("absent", f"The connection {lost}. dbtop keeps trying to reconnect.", code or None)
        else:
            self._link = Link("refused", f"{said} (error {code}). Check that the mysql client can log in.", code)
            self._wait_before_retry(10)
