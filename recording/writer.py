"""Appending to a recording, and dropping its oldest part."""

import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Raw, msgpack
from msgspec.structs import astuple

from .entries import Entry
from .format import APPLICATION_ID, LATER_TABLES, TABLES, VERSION, pack, unpack

_CHUNK_TICKS = 30
_CHUNK_BYTES = 1 << 20
_SPARE_BYTES = 16 << 10


class _Tick(NamedTuple):
    time: float
    sample: bytes


def create_schema(database: sqlite3.Connection) -> None:
    # Small pages, so that a bad one takes little with it, and each blob leaves little of its last one empty.
    for pragma in ("page_size=2048", "auto_vacuum=INCREMENTAL", f"application_id={APPLICATION_ID}"):
        database.execute(f"PRAGMA {pragma}")
    for statement in TABLES:
        database.execute(statement)
    upgrade(database)


def upgrade(database: sqlite3.Connection) -> None:
    """From format 1, in one transaction."""
    with database:
        database.execute("BEGIN IMMEDIATE")
        for statement in (*LATER_TABLES, f"PRAGMA user_version={VERSION}"):
            database.execute(statement)


def memory_database() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", check_same_thread=False)
    create_schema(database)
    return database


class Writer:
    def __init__(self, database: sqlite3.Connection, model: str = "", opening: bytes = b"") -> None:
        """`model` stamps the caches. `opening` is that of a segment which was begun in another file."""
        self._database, self._model, self.opening = database, model, opening
        self._next: int = self._scalar("SELECT first + count FROM chunks ORDER BY first DESC LIMIT 1") or 0
        self._incident = self._scalar("SELECT incident FROM changes ORDER BY tick DESC LIMIT 1")
        self._chunk: list[_Tick] = []

    def append(self, entries: Sequence[Entry]) -> None:
        """All of them or none. The last chunk is written anew until it is full, since small ones compress badly."""
        number, chunk, incident, opening = self._next, list(self._chunk), self._incident, self.opening
        with self._database as database:
            for entry in entries:
                is_first, sample = not chunk, unpack(entry.sample)
                if chunk and (entry.opening or len(chunk) >= _CHUNK_TICKS or _size(chunk) + len(sample) > _CHUNK_BYTES):
                    if number > self._next:
                        self._write(number, chunk)
                    chunk = []
                if entry.opening or is_first:
                    opening = entry.opening or opening
                    segment = (number, entry.time, entry.after_gap or is_first, opening)
                    database.execute("INSERT INTO segments VALUES (?, ?, ?, ?)", segment)
                if entry.state:
                    cache = (number, self._model, entry.state)
                    database.execute("INSERT OR REPLACE INTO states VALUES (?, ?, ?)", cache)
                if entry.incident != incident:
                    incident = entry.incident
                    database.execute("INSERT INTO changes VALUES (?, ?, ?)", (number, entry.time, incident))
                database.executemany(
                    "INSERT OR REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?)", map(astuple, entry.events)
                )
                database.executemany("INSERT OR REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?)", entry.outlines)
                chunk.append(_Tick(entry.time, sample))
                number += 1
            if entries:
                self._write(number, chunk)
        self._next, self._chunk, self._incident, self.opening = number, chunk, incident, opening

    def trim(self, oldest_time: float | None, most_bytes: int | None, *, shrinks: bool = True) -> bool:
        """Drops whole segments, and never the last. Returns whether it dropped any.

        Unless it `shrinks`, the file keeps their space for what is written next.
        """
        dropped = False
        while second := self._database.execute("SELECT first, time FROM segments ORDER BY first LIMIT 1, 1").fetchone():
            # By its own end, since a gap of days may lie before the next.
            end = self._scalar(f"SELECT last_time FROM chunks WHERE first < {second[0]:d} ORDER BY first DESC LIMIT 1")
            is_old = oldest_time is not None and (end or 0) < oldest_time
            if not is_old and (most_bytes is None or self._used_bytes() <= most_bytes):
                break
            with self._database as database:
                for table in ("segments", "chunks", "states", "rollups"):
                    database.execute(f"DELETE FROM {table} WHERE first < ?", second[:1])
                database.execute("DELETE FROM events WHERE time < ?1 AND max(stop, shown_at) < ?1", second[1:])
                database.execute("DELETE FROM incidents WHERE time < ?1 AND stop < ?1", second[1:])
                # The last of the earlier changes still says how the remainder begins.
                last = "SELECT max(tick) FROM changes WHERE tick <= :first"
                database.execute(f"DELETE FROM changes WHERE tick < ({last})", {"first": second[0]})
                database.execute("UPDATE changes SET tick = ?, time = ? WHERE tick < ?", (*second, second[0]))
            dropped = True
        if dropped and shrinks:
            self._database.executescript("PRAGMA incremental_vacuum")
        return dropped

    def make_room(self, entries: Sequence[Entry]) -> bool:
        """Drops the oldest segments until these fit into the file as large as it is. Returns whether they do."""
        # The last chunk is written anew before its old copy is freed, and a finished segment gets its sums.
        needed = 2 * sum(entry.size for entry in entries) + self._last_chunk_bytes() + _SPARE_BYTES
        most_bytes = self._scalar("PRAGMA page_count") * self._scalar("PRAGMA page_size") - needed
        if most_bytes < needed:
            return False  # All of the past would have to go.
        self.trim(None, most_bytes, shrinks=False)
        return bool(self._used_bytes() <= most_bytes)

    def _last_chunk_bytes(self) -> int:
        return int(self._scalar("SELECT length(samples) FROM chunks ORDER BY first DESC LIMIT 1") or 0)

    def _write(self, end: int, chunk: list[_Tick]) -> None:
        samples = pack(
            msgpack.encode([Raw(tick.sample) for tick in chunk]), level=9 if len(chunk) >= _CHUNK_TICKS else 1
        )
        row = (end - len(chunk), len(chunk), chunk[-1].time, samples)
        self._database.execute("INSERT OR REPLACE INTO chunks VALUES (?, ?, ?, ?)", row)

    def _used_bytes(self) -> int:
        pages = self._scalar("PRAGMA page_count") - self._scalar("PRAGMA freelist_count")
        return int(pages * self._scalar("PRAGMA page_size"))

    def _scalar(self, query: str) -> Any:
        row = self._database.execute(query).fetchone()
        return row and row[0]


def _size(chunk: list[_Tick]) -> int:
    return sum(len(tick.sample) for tick in chunk)
