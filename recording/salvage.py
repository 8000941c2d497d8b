"""Indexing what can still be read of a damaged file."""

import sqlite3
from collections.abc import Iterator
from typing import Any

_INDEXES = {
    "segments": ("first", "time REAL", "after_gap INTEGER"),
    "chunks": ("first", "count INTEGER", "last_time REAL"),
    "changes": ("tick", "time REAL", "incident TEXT"),
}
_GROWTH, _MOST_PROBES = 1.05, 500


def salvage(database: sqlite3.Connection) -> None:
    """Temporary tables without the blobs hide the file's own from then on. Called again, it adds what is new."""
    database.execute("PRAGMA temp_store=MEMORY")
    for table, (key, *others) in _INDEXES.items():
        database.execute(f"CREATE TEMP TABLE IF NOT EXISTS {table} ({key} INTEGER PRIMARY KEY, {', '.join(others)})")
        ((last,),) = database.execute(f"SELECT coalesce(max({key}), 0) FROM temp.{table}")
        columns = ", ".join((key, *(f"CAST({other.replace(' ', ' AS ')})" for other in others)))
        rows = _readable_rows(database, f"SELECT {columns} FROM main.{table} WHERE {key} >= ? LIMIT 1", last)
        sound = [row for row in rows if table == "changes" or None not in row]
        with database:  # Only now: a transaction that has met damage may not write.
            database.executemany(f"INSERT OR REPLACE INTO temp.{table} VALUES (?, ?, ?)", sound)
    with database:
        database.execute(
            "INSERT INTO temp.segments SELECT first, last_time, 1 "  # Ticks can do without their opening.
            "FROM (SELECT * FROM temp.chunks ORDER BY first LIMIT 1) head "
            "WHERE NOT EXISTS (SELECT 1 FROM temp.segments WHERE first <= head.first)"
        )


def _readable_rows(database: sqlite3.Connection, query: str, key: int) -> Iterator[Any]:
    """A scan would end at the first bad page. So each row is sought anew, and a failure skips ever further."""
    failures = 0
    while failures < _MOST_PROBES:
        try:
            if (row := database.execute(query, (key,)).fetchone()) is None:
                return
            if row[0] < key:
                raise sqlite3.DatabaseError("keys out of order")
        except (sqlite3.DatabaseError, OverflowError):
            key, failures = key + int(_GROWTH**failures), failures + 1
        else:
            key, failures = row[0] + 1, 0
            yield row
