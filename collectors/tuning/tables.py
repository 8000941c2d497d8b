"""Tables' definitions, from the views of information_schema that pass a pending ALTER."""

import re
import time
from collections.abc import Iterator

from ...model.capabilities import Capabilities
from ...model.tuning.definitions import Column, Index, IndexPart, Table
from ..mysql.channel import Channel, whole
from ..mysql.packets import Row

# Without the second, MySQL 8 gives statistics that are up to a day old, and writes to its cache of them.
_SET_UP = "SET SESSION lock_wait_timeout = 1 /*!80003 , information_schema_stats_expiry = 0 */"
_OF_TABLE = "FROM information_schema.{} WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {} LIMIT 1100"
_TABLES = "SELECT TABLE_SCHEMA, TABLE_NAME, ENGINE, TABLE_ROWS, DATA_LENGTH, INDEX_LENGTH "
_COLUMNS = (
    "SELECT ORDINAL_POSITION, COLUMN_NAME, LEFT(COLUMN_TYPE, 40), COLLATION_NAME, CHARACTER_OCTET_LENGTH, "
    "DATA_TYPE IN ('date', 'datetime', 'timestamp') AND COLUMN_DEFAULT LIKE '%-00%' "
)
_STATISTICS = (
    "SELECT INDEX_NAME, SEQ_IN_INDEX, COLUMN_NAME, CARDINALITY, SUB_PART, COLLATION, NON_UNIQUE, INDEX_TYPE, {} "
)
QUERIES = (_SET_UP, _TABLES, _COLUMNS, _STATISTICS)
_WITH_VALUES = re.compile(r"(?<=^enum)\(.*|(?<=^set)\(.*", re.DOTALL)
_TIMED_OUT_S = 0.9


class Busy(Exception):
    """The table is locked. After its timeout the server answers with no rows, or with wrong figures."""


def can_time_out(channel: Channel) -> bool:
    return channel.try_ask(_SET_UP) is not None


def read_table(channel: Channel, schema: str, name: str, server: Capabilities) -> Table | None:
    """None if there is no such table, or the login may not see it."""
    if "\\" in schema + name:  # Its meaning in a string depends on the sql_mode.
        return None
    names = ["'" + each.replace("'", "''") + "'" for each in (schema, name)]

    def rows(select: str, view: str) -> list[Row]:
        with channel.lock:
            began = time.monotonic()
            found = channel.try_ask(select + _OF_TABLE.format(view, *names))
            if found is None or time.monotonic() - began >= _TIMED_OUT_S:
                raise Busy
        return found

    if not (listed := rows(_TABLES, "TABLES")):
        return None
    own_schema, own_name, engine, *sizes = listed[0]
    if engine is None:
        return Table(round(time.time(), 3), own_schema or schema, own_name or name)
    declared = sorted(rows(_COLUMNS, "COLUMNS"), key=lambda row: whole(row[0]))
    columns = tuple(
        Column(column or "", _WITH_VALUES.sub("", kind or ""), collation, whole(most_bytes) or None, is_zero == "1")
        for _, column, kind, collation, most_bytes, is_zero in declared
    )
    hidden = {"IS_VISIBLE": "IS_VISIBLE = 'NO'", "IGNORED": "IGNORED = 'YES'"}.get(
        server.hidden_index_column or "", "0"
    )
    indexes = tuple(_indexes(rows(_STATISTICS.format(hidden), "STATISTICS")))
    if not columns:  # It was dropped meanwhile, or MySQL 5.7 lists it to a login that may not see its columns.
        return None
    count, data_bytes, index_bytes = map(whole, sizes)
    names = [own_schema or schema, own_name or name]
    return Table(round(time.time(), 3), names[0], names[1], engine, count, data_bytes, index_bytes, columns, indexes)


def _indexes(rows: list[Row]) -> Iterator[Index]:
    for name in dict.fromkeys(row[0] for row in rows):
        own = sorted((row for row in rows if row[0] == name), key=lambda row: whole(row[1]))
        parts = tuple(
            IndexPart(column, whole(cardinality) or None, whole(prefix) or None, order == "D")
            for _, _, column, cardinality, prefix, order, *_ in own
        )
        *_, is_plural, kind, is_hidden = own[0]
        yield Index(name or "", parts, is_plural == "0", is_hidden == "1", kind or "BTREE")
