"""One round of questions a tick, over one connection that is never doubled."""

import math
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from ...model.capabilities import Capabilities, capabilities_of
from ...model.errors import DbtopError, fault
from ...model.plan import Plan
from ...model.proxies import DBTOP_BEHIND_PROXY
from ...model.redo.probe import counted_position, needs_innodb_status
from ...model.sample import ConnectionState, StatusReading
from ...model.streams import Observation
from ...model.text import duration
from ..source import Context, Read, Source
from .channel import Channel
from .connecting import NoServer, connect
from .costs import crowd_of
from .driver import pymysql
from .kills import Kills
from .listing import Lister
from .locator import Locator
from .own_session import is_forwarded, sees_other_sessions, set_up_session
from .process_list import ProcessList
from .refusals import RETRY_LOGIN_S, RETRY_S, explain, is_lost
from .status import StatusOptions, StatusReader

_UNRESPONSIVE_S = 2.0
_SLOT_RETURNED_S = 2.5
_GOODBYE_S, _ANSWER_S, _SAME_TICK_S = 0.1, 0.5, 0.1
_AGE_LOOKS, _AGE_LOOK_S = 6, 0.1
_SLOT_NOTE = "dbtop held the slot reserved for an administrator, so it now connects only briefly. --keep-slot keeps it."


class SqlPoller:
    def __init__(self, locator: Locator, options: StatusOptions, *, keep_slot: bool = False) -> None:
        self._locator, self._options, self._keep_slot = locator, options, keep_slot
        self._open: tuple[Channel, StatusReader] | None = None
        self._lister, self.kills = Lister(), Kills()
        self.processes: ProcessList
        """Set while there is a channel."""
        self._channel: Channel | None = None
        """The latest, which still tells what the login lacks when it is closed."""
        self._link = ConnectionState("unresponsive", "Connecting.")
        self._notes: dict[str, str] = {}
        self._connecting_since: float | None = None
        self._retry: tuple[float, object] = (0.0, None)
        self._earlier_queries, self._earlier_selects, self._innodb_status_due = 0, 0, 0.0
        self.sees_others, self._has_tried = True, False
        self.settings: Mapping[str, str] = {}
        self.row_waiters = 0
        """An estimate, which also counts waits that are too short to be caught."""
        self._last: StatusReading | None = None
        self._answered = threading.Condition()
        self._has_left = self._had_room = False
        self.lists_sessions = False
        """Set while the user looks at the connections."""

    @property
    def capabilities(self) -> Capabilities:
        return capabilities_of(self.settings)

    @property
    def status(self) -> StatusReading | None:
        """The latest, while the connection is up."""
        return self._last

    def link(self) -> ConnectionState:
        """Called from another thread, since this one may be stuck in a query."""
        opened = self._open
        since = opened[0].asked_at if opened else self._connecting_since
        waiting_s = None if since is None else time.monotonic() - since
        link = replace(self._link, sees_others=self.sees_others)
        if waiting_s is not None and waiting_s >= _UNRESPONSIVE_S:
            link = ConnectionState("unresponsive", f"SQL has not answered for {duration(waiting_s)}.", None, waiting_s)
        if (channel := self._channel) and (channel.lacking or channel.is_proxied):
            link = replace(link, account=channel.account, lacking=channel.lacking, is_proxied=channel.is_proxied)
        return replace(link, notes=(*self._locator.settings.notes, *self._notes.values()))

    def counters(self, most_age_s: float = _SAME_TICK_S) -> Mapping[str, int] | None:
        """For another source, which waits a moment for the status of this tick."""
        at = time.monotonic() - most_age_s
        with self._answered:
            last = self._answered.wait_for(lambda: (last := self._last) and last.at >= at and last, _ANSWER_S)
        return last.counters if last else None

    def poll(self, plan: Plan, spare_s: float = 0.0) -> Iterator[Observation | None]:
        """Yields None when the tick has all it needs. What follows may take `spare_s`, and serves the next tick."""
        reading = None
        try:
            if reading := self._read_status(plan):
                yield reading
                yield from self._ask(reading, plan, spare_s)
        except pymysql.MySQLError as error:
            self._give_up(*explain(error, was_logged_in=self._open is not None))
        except NoServer as error:
            self._link = ConnectionState("absent", str(error))
        except DbtopError as error:
            self._give_up(ConnectionState("refused", str(error)), RETRY_LOGIN_S)
        except Exception as error:
            if reading:
                raise
            # The server is not at fault, so it must neither look stalled nor get a new login each tick.
            self._give_up(ConnectionState("refused", fault("Logging in", error)), RETRY_S)
        finally:
            if self._has_left:
                self.close()

    @contextmanager
    def borrowed(self) -> Iterator[Channel | None]:
        """The connection for another source, if it is up. Its loss is left for the next poll to find and explain."""
        opened = self._open
        with suppress(pymysql.MySQLError):
            yield opened[0] if opened and self._last else None

    def close(self) -> None:
        opened, self._open, self._last = self._open, None, None
        if opened:
            self._earlier_queries += opened[0].asked
            self._earlier_selects += opened[0].selects
            self._innodb_status_due = opened[1].innodb_status_due
            opened[0].close()

    def leave(self) -> None:
        """From another thread: a goodbye keeps "Aborted connection" out of the server's log."""
        opened, self._has_left = self._open, True
        if opened and opened[0].lock.acquire(timeout=_GOODBYE_S):
            self.close()
            opened[0].lock.release()

    def _read_status(self, plan: Plan) -> StatusReading | None:
        reading = None
        if self._open:
            try:
                reading = self._open[1].read(may_use_temporary_table=not plan.storage_hangs)
            except pymysql.MySQLError as error:
                if not is_lost(error):
                    raise
                self.close()  # A proxy or a killer of idle connections may have ended it since the last tick.
        if reading is None:
            if (status := self._connect()) is None:
                return None
            reading = status.read(may_use_temporary_table=not plan.storage_hangs)
        self._link, self.settings = ConnectionState("ok"), reading.settings
        if self._last is None:
            self._locator.saw_server(reading.settings, reading.counters.get("uptime"))
            if self._channel and is_forwarded(self._channel, reading.settings) and not self._locator.locate().process:
                self._notes["proxy"] = DBTOP_BEHIND_PROXY
        with self._answered:
            self.row_waiters, self._last = _row_waiters(reading, self._last), reading
            self._answered.notify_all()
        queries, selects = reading.own_queries + self._earlier_queries, reading.own_selects + self._earlier_selects
        return replace(reading, own_queries=queries, own_selects=selects)

    def _connect(self) -> StatusReader | None:
        has_new_login = self._has_tried and self._locator.settings.refresh_login()
        if time.monotonic() < self._retry[0] and self._retry[1] == self._locator.locate().process and not has_new_login:
            return None
        if self._has_left:
            return None
        self._connecting_since, self._has_tried = time.monotonic(), True
        try:
            channel = Channel(connect(self._locator), self._notes)
        finally:
            self._connecting_since = None
        status = StatusReader(channel, self._options, self._innodb_status_due)
        self._open, self._channel, self.processes = (channel, status), channel, ProcessList(channel)
        self._notes.clear()
        self._had_room = False
        set_up_session(channel)
        self.sees_others = sees_other_sessions(channel)
        return status

    def _ask(self, reading: StatusReading, plan: Plan, spare_s: float) -> Iterator[Observation | None]:
        if self._open is None:
            return
        channel, status = self._open
        with channel.lock:
            self.processes.note_traffic(reading.counters)
        # That statement writes a file in tmpdir.
        if not plan.storage_hangs and (log := status.read_innodb_status(reading)):
            yield log
        is_killing = self.kills.is_pending
        plan, on_demand = replace(plan, prepared=True) if is_killing else plan, self.lists_sessions or is_killing
        if self.sees_others and (
            listing := self._lister.read(
                channel, self.processes, reading, plan, on_demand=on_demand, is_urgent=is_killing
            )
        ):
            yield listing
            yield from filter(None, [self.kills.carry_out(channel, reading, listing)] if is_killing else ())
        had_room, self._had_room = self._had_room, (reading.free_slots or 0) >= 0
        # A login that takes the reserved slot for a moment, as a colleague's dbtop does, is no reason to leave.
        if not (had_room or self._had_room or self._keep_slot or self._uses_admin_port()):
            self._give_up(ConnectionState("ok", _SLOT_NOTE), _SLOT_RETURNED_S)
            return
        yield None
        if plan.redo_closely and counted_position(reading.counters) and not needs_innodb_status(reading):
            for _ in range(_AGE_LOOKS):
                if time.monotonic() + _AGE_LOOK_S + (reading.latency_s or 0) > reading.at + spare_s:
                    break
                time.sleep(_AGE_LOOK_S)
                status.note_age()

    def _give_up(self, link: ConnectionState, pause_s: float) -> None:
        """A server that restarts during the pause, or a login that changes, is tried at once."""
        self.close()
        self._link = link
        self._retry = (time.monotonic() + pause_s, self._locator.locate().process)

    def _uses_admin_port(self) -> bool:
        ports = (self.settings.get("admin_port"), self.settings.get("extra_port"))
        return self._locator.uses_tcp and str(self._locator.settings.port) in ports


def _row_waiters(reading: StatusReading, last: StatusReading | None) -> int:
    waited_ms = [each.counters.get("innodb_row_lock_time", 0) for each in (reading, last or reading)]
    ended = (waited_ms[0] - waited_ms[1]) / 1000 / (reading.at - last.at) if last else 0.0
    return max(crowd_of(reading.counters).waiters, math.ceil(ended - 0.1))


def _start(context: Context) -> Read:
    return lambda: context.sql.poll(context.plan, spare_s=0.75 * context.options.interval_s)


SOURCE = Source("SQL", _start)
