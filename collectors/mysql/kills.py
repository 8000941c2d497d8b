"""Sending a KILL that the user has confirmed, right after a list has shown that it still holds."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from ...model.capabilities import capabilities_of
from ...model.errors import DbtopError
from ...model.locks.killing import Kill, KillOrder, objection
from ...model.locks.roster import Roster
from ...model.sample import StatusReading
from ...model.sessions import SessionsReading
from .channel import Channel, error_code
from .driver import pymysql

_VALID_S = 5.0
_FRESH_LIST_S = 1.0
_ERRORS = {1094: "It has gone.", 1095: "This login may not end others' connections. Grant it {}."}


class _Pending(NamedTuple):
    order: KillOrder
    confirmed_at: float
    tell: Callable[[str], None]
    valid_s: float


class Kills:
    """An order that the server is too slow to check lapses, so that none is ever carried out late."""

    def __init__(self) -> None:
        self._pending: _Pending | None = None
        self._lock = threading.Lock()

    def order(self, order: KillOrder, tell: Callable[[str], None], next_tick_s: float) -> None:
        """From any thread."""
        with self._lock:
            if self._pending:
                raise DbtopError(f"{self._pending.order.statement} is still being checked. Try again in a moment.")
            self._pending = _Pending(order, time.monotonic(), tell, next_tick_s + _VALID_S)

    @property
    def is_pending(self) -> bool:
        return bool(self._pending)

    def drop_if_late(self) -> None:
        """From any thread."""
        if pending := self._take(lambda each: time.monotonic() - each.confirmed_at > each.valid_s):
            pending.tell(f"{pending.order.statement} was not sent: the server did not list its connections in time.")

    def carry_out(self, channel: Channel, status: StatusReading, listing: SessionsReading) -> Kill | None:
        with channel.lock:
            self.drop_if_late()
            is_fresh = listing.has_idle and time.monotonic() - listing.at <= _FRESH_LIST_S
            if (pending := self._take(lambda each: is_fresh and listing.at > each.confirmed_at)) is None:
                return None
            order, tell = pending.order, pending.tell
            try:
                reason = _doubt(order, channel, status) or objection(order, listing) or _sent(order, channel, status)
            except pymysql.MySQLError:
                tell(f"{order.statement} was sent, but got no answer. See whether that connection is still there.")
                raise
            if reason:
                tell(f"Nothing was ended. Connection {order.connection}: {reason}")
                return None
        tell(f"{order.statement} was sent. 8 lists it.")
        victim = Roster(listing).describe(order.connection)
        return Kill(round(time.time(), 3), order.by, channel.account, order.statement, victim)

    def _take(self, is_due: Callable[[_Pending], bool]) -> _Pending | None:
        with self._lock:
            if (pending := self._pending) is None or not is_due(pending):
                return None
            self._pending = None
            return pending


def _doubt(order: KillOrder, channel: Channel, status: StatusReading) -> str | None:
    if channel.is_proxied:
        return "A proxy gives connections ids of its own. Connect to the server itself."
    return None if status.is_of_same_life(order.status) else "The server has restarted, or this is another one."


def _sent(order: KillOrder, channel: Channel, status: StatusReading) -> str | None:
    """Why it failed, if it did."""
    try:
        channel.ask(order.statement)
    except pymysql.MySQLError as error:
        if (code := error_code(error)) not in _ERRORS:
            raise
        return _ERRORS[code].format(capabilities_of(status.settings).kill_privilege)
    return None
