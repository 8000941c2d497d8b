"""A recording that is held in memory, compressed as one on disk is."""

import sqlite3

from ..model.step import Stepped
from ..recording.entries import Entry, EntryMaker
from ..recording.reader import Reader
from ..recording.writer import Writer, memory_database

_PENDING_TICKS, _PENDING_BYTES = 10, 1 << 19


class MemoryRecording:
    """Not for several threads at once."""

    def __init__(self, name: str, most_s: float | None = None, most_bytes: int | None = None) -> None:
        self._database = memory_database()
        self._writer, self._maker = Writer(self._database), EntryMaker(keep_literals=True)
        self._most_s, self._most_bytes = most_s, most_bytes
        self._pending: list[Entry] = []
        self.reader = Reader(self._database, name)

    def add(self, stepped: Stepped) -> None:
        self._pending.append(self._maker.make(stepped))
        if len(self._pending) >= _PENDING_TICKS or sum(entry.size for entry in self._pending) >= _PENDING_BYTES:
            self.flush()

    def flush(self) -> None:
        """Makes all that was added readable."""
        pending, self._pending = self._pending, []
        if pending:
            self._writer.append(pending)
            self._writer.trim(self._most_s and pending[-1].time - self._most_s, self._most_bytes)

    def snapshot(self) -> Reader:
        """A copy that another thread may read at leisure."""
        self.flush()
        copy = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.backup(copy)
        return Reader(copy, self.reader.name)
