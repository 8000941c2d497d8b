"""Appending to a recording, and dropping its oldest part."""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Raw, msgpack

from .format import APPLICATION_ID, SCHEMA, VERSION, Entry, pack

_CHUNK_TICKS = 10
_CHUNK_BYTES = 4 << 20


def create_schema(database: sqlite3.Connection) -> None:
    # Large pages waste less room at their ends, with rows of a few KiB.
    for pragma in (
        "page_size=16384",
        "auto_vacuum=INCREMENTAL",
        f"application_id={APPLICATION_ID}",
        f"user_version={VERSION}",
    ):
        database.execute(f"PRAGMA {pragma}")
    for statement in SCHEMA:
        database.execute(statement)


def memory_database() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", check_same_thread=False)
    create_schema(database)
    return database


class Writer:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._state = b""
        self._next: int = self._scalar("SELECT first + count FROM chunks ORDER BY first DESC LIMIT 1") or 0
        self._incident = self._scalar("SELECT incident FROM changes ORDER BY tick DESC LIMIT 1")

    def append(self, entries: Sequence[Entry]) -> None:
        """All of them or none. The first entry ever must start a segment."""
        number, state, incident = self._next, self._state, self._incident
        with self._database as database:
            for chunk in _chunks(entries):
                head = chunk[0]
                if head.state is not None:
                    state = head.state
                    database.execute(
                        "INSERT INTO segments VALUES (?, ?, ?, ?)", (number, head.time, head.after_gap, pack(state))
                    )
                samples = pack(msgpack.encode([Raw(entry.sample) for entry in chunk]), state)
                database.execute(
                    "INSERT INTO chunks VALUES (?, ?, ?, ?)", (number, len(chunk), chunk[-1].time, samples)
                )
                for entry in chunk:
                    if entry.incident != incident:
                        incident = entry.incident
                        database.execute("INSERT INTO changes VALUES (?, ?, ?)", (number, entry.time, incident))
                    number += 1
        self._next, self._state, self._incident = number, state, incident

    def trim(self, oldest_time: float | None, most_bytes: int | None) -> bool:
        """Drops whole segments, and never the last. Returns whether it dropped any."""
        dropped = False
        while second := self._database.execute("SELECT first, time FROM segments ORDER BY first LIMIT 1, 1").fetchone():
            # By its own end, since a gap of days may lie before the next.
            end = self._scalar(f"SELECT last_time FROM chunks WHERE first < {second[0]:d} ORDER BY first DESC LIMIT 1")
            is_old = oldest_time is not None and (end or 0) < oldest_time
            if not is_old and (most_bytes is None or self._used_bytes() <= most_bytes):
                break
            with self._database as database:
                database.execute("DELETE FROM segments WHERE first < ?", second[:1])
                database.execute("DELETE FROM chunks WHERE first < ?", second[:1])
                # The last of the earlier changes still says how the remainder begins.
                last = "SELECT max(tick) FROM changes WHERE tick <= :first"
                database.execute(f"DELETE FROM changes WHERE tick < ({last})", {"first": second[0]})
                database.execute("UPDATE changes SET tick = ?, time = ? WHERE tick < ?", (*second, second[0]))
            dropped = True
        if dropped:
            self._database.executescript("PRAGMA incremental_vacuum")
        return dropped

    def _used_bytes(self) -> int:
        pages = self._scalar("PRAGMA page_count") - self._scalar("PRAGMA freelist_count")
        return int(pages * self._scalar("PRAGMA page_size"))

    def _scalar(self, query: str) -> Any:
        row = self._database.execute(query).fetchone()
        return row and row[0]


def _chunks(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    chunk: list[Entry] = []
    for entry in entries:
        is_full = len(chunk) >= _CHUNK_TICKS or sum(held.size for held in chunk) + entry.size > _CHUNK_BYTES
        if chunk and (entry.state is not None or is_full):
            yield chunk
            chunk = []
        chunk.append(entry)
    if chunk:
        yield chunk
