"""Calls of prepared statements, which the digest summary leaves out. Before MySQL 8 this would take a table on disk."""

from ...model.grants import PERFORMANCE_SCHEMA
from ...model.profile.looks import Calls
from ...model.profile.statements import normalised
from .channel import Channel, whole

_INSTANCES = (
    "SELECT CRC32(SQL_TEXT), SUM(OWNER_THREAD_ID + STATEMENT_ID), MIN(LEFT(SQL_TEXT, 1024)), SUM(COUNT_EXECUTE), "
    "SUM(SUM_TIMER_EXECUTE), SUM(SUM_ROWS_EXAMINED), SUM(SUM_ERRORS), SUM(SUM_CREATED_TMP_DISK_TABLES) "
    "FROM performance_schema.prepared_statements_instances GROUP BY 1 ORDER BY 5 DESC LIMIT 40"
)


class PreparedStatements:
    def __init__(self) -> None:
        self._last: dict[tuple[str | None, str | None], tuple[str, Calls]] = {}

    def gains(self, channel: Channel) -> dict[str, Calls]:
        """A handle takes its counts with it, so only a statement with the same handles as before has a difference."""
        last, self._last = self._last, {}
        gains: dict[str, Calls] = {}
        rows = channel.try_ask(_INSTANCES, PERFORMANCE_SCHEMA)
        for checksum, handles, text, count, picoseconds, *counts in rows or ():
            total = Calls(whole(count), whole(picoseconds) / 1e12, *map(whole, counts))
            statement, before = last.get((checksum, handles)) or (normalised(text or ""), total)
            self._last[checksum, handles] = statement, total
            if total.count > before.count:
                gains[statement] = gains.get(statement, Calls()) + (total - before)
        return gains
