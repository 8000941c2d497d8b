"""The server's global variables, and their changes."""

import math
import re
import time
from collections.abc import Iterator

from ...model.events import Change, VariablesReading
from ...model.grants import PERFORMANCE_SCHEMA
from ...model.masking import masked_setting, without_secret
from ...model.server_state import CALM_EVERY_S, AllVariables
from ..budget import Budget
from ..source import Context, Source
from .channel import Channel

_CALM_S, _CLOSELY_S = 30.0, 3.0
_SHARE, _LONGEST_PAUSE_S = 0.005, 120.0
_MOST_CHANGES, _LONGEST_VALUE = 20, 4000
_MOVES_BY_ITSELF = re.compile(
    r"gtid_(?:executed|owned|purged|\w+_(?:pos|state))|wsrep_start_position|timestamp|innodb_thread_sleep_delay"
)
_SETTERS = (
    "SELECT VARIABLE_NAME, UNIX_TIMESTAMP(SET_TIME), CONCAT(SET_USER, '@', SET_HOST) "
    "FROM performance_schema.variables_info WHERE SET_USER <> '' AND SET_TIME > NOW() - INTERVAL 1 HOUR"
)
_OF_SESSIONS = (
    "SELECT VARIABLE_NAME FROM performance_schema.variables_by_thread WHERE THREAD_ID = PS_CURRENT_THREAD_ID()"
)


class _VariablesReader:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._values: dict[str, str] | None = None
        self._read_at = self._told_at = self._urgent_at = -math.inf
        self._budget = Budget(_SHARE, _SHARE * _CALM_S, _LONGEST_PAUSE_S)

    def read(self) -> Iterator[VariablesReading | AllVariables]:
        """As trouble begins it reads them once whatever its budget, which one slow answer may have used up."""
        plan, now = self._context.plan, time.monotonic()
        is_urgent = plan.changes and now - self._urgent_at >= _CALM_S
        is_due = now - self._read_at >= (_CLOSELY_S if plan.changes else _CALM_S)
        if plan.storage_hangs or not (is_due and (is_urgent or self._budget.allows())):
            return
        with self._budget.charged(), self._context.sql.borrowed() as channel:
            if not channel:
                return
            self._urgent_at = now if is_urgent else self._urgent_at
            values = {name: value or "" for name, value in channel.ask("SHOW GLOBAL VARIABLES") if name}
            if changes := self._changes(channel, values):
                yield VariablesReading(tuple(changes[:_MOST_CHANGES]))
            if changes or self._read_at - self._told_at >= CALM_EVERY_S:
                self._told_at = self._read_at
                shown = {name: without_secret(name, value)[:_LONGEST_VALUE] for name, value in values.items()}
                yield AllVariables(self._read_at, shown)

    def _changes(self, channel: Channel, every_value: dict[str, str]) -> list[Change]:
        values = {name: value for name, value in every_value.items() if not _MOVES_BY_ITSELF.fullmatch(name)}
        old, self._values, self._read_at = self._values, values, time.monotonic()
        changed = {name for name, value in values.items() if old and old.get(name, value) != value}
        setters = self._setters(channel) if changed or old is None else {}
        names = changed if old else setters.keys() & values.keys()
        now = (round(time.time(), 3), None)
        return [
            Change(
                when, name, masked_setting(name, old[name]) if old else None, masked_setting(name, values[name]), who
            )
            for name in sorted(names)
            for when, who in [setters.get(name, now)]
        ]

    def _setters(self, channel: Channel) -> dict[str, tuple[float, str | None]]:
        """The server notes a SET SESSION in the same way, so this tells only of variables that no session has."""
        rows = (
            channel.try_ask(_SETTERS, PERFORMANCE_SCHEMA) if self._context.sql.capabilities.has_mysql_8_tables else None
        )
        of_sessions = {name for (name,) in channel.try_ask(_OF_SESSIONS, PERFORMANCE_SCHEMA) or ()} if rows else set()
        known = (row for row in rows or () if of_sessions and row[0] not in of_sessions)
        return {name or "": (round(float(when or 0), 3), who) for name, when, who in known}


SOURCE = Source(
    "the global variables",
    lambda context: _VariablesReader(context).read,
    is_awaited=False,
    calm_every_s=_CALM_S / 3,
)
