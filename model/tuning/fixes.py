"""A remedy as one statement of SQL, and what its user has to know. dbtop never runs one."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..capabilities import capabilities_of
from .definitions import Index, Table

VARIABLES = ("wsrep_on", "group_replication_group_name", "read_only", "sql_mode")

_PLAIN = re.compile(r"[^`;\\]+")
_WAIT_S = 2


class Remedy(NamedTuple):
    text: str
    fix: str | None = None


def guarded(fix: str) -> str:
    """For pasting. Every other statement on the table queues behind one that waits for its metadata lock."""
    return f"SET SESSION lock_wait_timeout = {_WAIT_S}; {fix}"


def adding(table: Table, index: Index, settings: Mapping[str, str], supersedes: Index | None = None) -> Remedy:
    add = f"Add an index on {index.listed}."
    if not table.is_innodb:
        return Remedy(f"{add} The table is {table.engine} ({table.extent}), so writes wait while it is built.")
    columns = ", ".join(
        f"`{part.column}`{f'({part.prefix})' * bool(part.prefix)}{' DESC' * part.is_descending}" for part in index.parts
    )
    clause = f"ADD {'UNIQUE ' * index.is_unique}INDEX `{index.name}` ({columns}), ALGORITHM=INPLACE, LOCK=NONE"
    spare = f" Index {supersedes.name} can be dropped afterwards." if supersedes else ""
    text = f"{add} It is built online, on {table.extent}.{spare}{_where(settings, is_slow=True)}"
    names = (index.name, *(part.column or "" for part in index.parts))
    return Remedy(text, _safe(_altering(table, clause, settings), [table], names))


def showing(table: Table, index: Index, settings: Mapping[str, str]) -> Remedy:
    state = "NOT IGNORED" if capabilities_of(settings).is_mariadb else "VISIBLE"
    fix = _safe(_altering(table, f"ALTER INDEX `{index.name}` {state}", settings), [table], [index.name])
    return Remedy(f"Let the optimizer use that index again, which takes a moment.{_where(settings)}", fix)


def analyzing(tables: Sequence[Table], settings: Mapping[str, str], otherwise: str = "") -> Remedy:
    """MariaDB's optimizer prefers statistics of its own, if it has any, and a plain ANALYZE leaves those."""
    server = capabilities_of(settings)
    names = ", ".join(f"{_quoted(table)}{' PERSISTENT FOR ALL' * server.is_mariadb}" for table in tables)
    cost = f" That reads all of {tables[0].name}: {tables[0].extent}." * server.is_mariadb
    flush = " Run it while no long statement uses the table: new ones would wait for that." * server.analyze_flushes
    text = f"Refresh the statistics.{cost}{flush}{_where(settings)} {otherwise}".rstrip()
    return Remedy(text, _safe(f"ANALYZE TABLE {names};", tables, ()))


def _altering(table: Table, clause: str, settings: Mapping[str, str]) -> str:
    """MySQL's default mode refuses every ALTER of a table with a zero date for a default, as WordPress's have."""
    is_refused = "NO_ZERO" in settings.get("sql_mode", "") and any(column.has_zero_date for column in table.columns)
    return "SET SESSION sql_mode = 'STRICT_TRANS_TABLES'; " * is_refused + f"ALTER TABLE {_quoted(table)} {clause};"


def _where(settings: Mapping[str, str], *, is_slow: bool = False) -> str:
    if settings.get("wsrep_on") == "ON":
        return " Galera runs it on every node, and holds up all their writes until it ends." if is_slow else ""
    if settings.get("group_replication_group_name"):
        return " Run it on the group's primary." + " The other members then fall behind while they build it." * is_slow
    if settings.get("read_only", "OFF") != "OFF":
        return " This server is read-only: run it on its source." + " Each replica lags while it builds it." * is_slow
    return ""


def _quoted(table: Table) -> str:
    return f"`{table.schema}`.`{table.name}`"


def _safe(fix: str, tables: Sequence[Table], names: Sequence[str]) -> str | None:
    """None where a name would mean something else to a terminal or the mysql client."""
    names = [*names, *(name for table in tables for name in (table.schema, table.name))]
    return fix if all(name.isprintable() and _PLAIN.fullmatch(name) for name in names) else None
