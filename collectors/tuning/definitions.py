"""Keeping the definitions of the leading statements' tables up to date, at the least cost."""

import math
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...model.profile.statements import normalised, tables_of
from ...model.tuning.definitions import SCHEMA_CHANGES, SYSTEM_SCHEMAS, Table, changes_between
from ...model.tuning.inspections import RETOLD_S
from ..mysql.channel import Channel
from ..source import Context
from .tables import Busy, can_time_out, read_table

Name = tuple[str, str]
"""A schema and a table, as a statement spells them."""

_MOST_A_TICK, _MOST_KEPT, _MOST_A_STATEMENT, _BUSY_PAUSE_S, _GROWN = 4, 40, 10, 10.0, 1.2
_LOCKED = "A metadata lock or a flush is waited for, so dbtop opens no table for now."
_NO_TIMEOUT = "The server refuses a lock_wait_timeout, so dbtop opens no table."
_RECOUNTS = (
    "With innodb_stats_on_metadata, reading a table's definition can change its statistics, so dbtop reads none."
)


@dataclass
class _Known:
    table: Table | None
    """As it was last told."""
    read_at: float
    told_at: float


class Definitions:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._known: dict[Name, _Known] = {}
        self._statements: int | None = None
        self._ddl_at = self._paused_until = -math.inf
        self.obstacle: str | None = None
        """Why those that are due were not read."""
        self.changed_at = -math.inf

    def due(self, names: Iterable[Name], *, since: float = -math.inf) -> list[Name]:
        """With those that were last read before `since`."""
        now, status = time.monotonic(), self._context.sql.status
        statements = sum(status.counters.get(name, 0) for name in SCHEMA_CHANGES) if status else self._statements
        if self._statements not in (None, statements):
            self._ddl_at = now
        self._statements = statements

        def is_due(known: _Known | None) -> bool:
            if known is None or known.read_at < max(since, self._ddl_at, now - RETOLD_S):
                return True
            # An ALTER is counted as it begins, and may end at any time after that.
            return now - known.read_at >= max(1.0, (known.read_at - self._ddl_at) / 2)

        due = [name for name in names if is_due(self._known.get(name))] if now >= self._paused_until else []
        return sorted(due, key=lambda name: self._known[name].read_at if name in self._known else -math.inf)

    def read(self, channel: Channel, names: Iterable[Name], *, are_locks_awaited: bool) -> Iterator[Table]:
        """Those that have changed, or were last told long ago."""
        if self._context.sql.settings.get("innodb_stats_on_metadata") == "ON":
            self.obstacle, self._paused_until = _RECOUNTS, time.monotonic() + _BUSY_PAUSE_S
            return
        self.obstacle = _LOCKED if are_locks_awaited else None if can_time_out(channel) else _NO_TIMEOUT
        try:
            for name in list(dict.fromkeys(names))[:_MOST_A_TICK] if self.obstacle is None else ():
                yield from self._if_news(name, read_table(channel, *name, self._context.sql.capabilities))
        except Busy:
            self.obstacle, self._paused_until = _LOCKED, time.monotonic() + _BUSY_PAUSE_S

    def lacking(self, names: Iterable[Name], account: str) -> Iterator[str]:
        for name in names:
            if name not in self._known:
                yield from filter(None, [self.obstacle])
            elif self._known[name].table is None:
                yield (
                    f"The login sees no table {'.'.join(name)}. If there is one, this shows its definition, and none "
                    f"of its data: GRANT REFERENCES ON `{name[0].replace('`', '``')}`.* TO {account};"
                )

    def has_tried(self, names: Iterable[Name]) -> bool:
        return self.obstacle is not None or all(name in self._known for name in names)

    def _if_news(self, name: Name, table: Table | None) -> Iterator[Table]:
        now, known = time.monotonic(), self._known.pop(name, None)
        old = known.table if known else None
        has_changed = bool(old and table and any(changes_between(old, table)))
        has_grown = bool(old and table and not old.rows / _GROWN <= table.rows <= old.rows * _GROWN)
        if known and old and table and not (has_changed or has_grown) and now - known.told_at < RETOLD_S:
            self._known[name] = _Known(old, now, known.told_at)
        else:
            self._known[name] = _Known(table, now, now)
            yield from filter(None, [table])
        self.changed_at = now if has_changed else self.changed_at
        self._known = dict(list(self._known.items())[-_MOST_KEPT:])


def names_in(text: str, schema: str | None) -> list[Name]:
    """Of a statement's tables. Their case matters, and a normalised statement has lost it."""

    def spelled(name: str) -> str:
        own = rf"`?({re.escape(name)})(?![\w$])"
        found = re.search(rf"(?:\b(?:FROM|JOIN|INTO|UPDATE|TABLE)\W*?|\.){own}", text, re.IGNORECASE)
        return found[1] if (found := found or re.search(rf"(?<![\w$]){own}", text, re.IGNORECASE)) else name

    common = {name.lower() for name in re.findall(r"([\w$]+)`?\s+AS\s*\(\s*SELECT\b", text, re.IGNORECASE)}
    parts = (table.rpartition(".") for table in tables_of(normalised(text), schema))
    return [
        (own if own == schema else spelled(own), spelled(name))
        for own, _, name in parts
        if own and own.lower() not in SYSTEM_SCHEMAS and name not in common
    ][:_MOST_A_STATEMENT]
