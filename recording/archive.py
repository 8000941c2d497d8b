"""A recording on disk as its recorder keeps it: appended to, summed up, trimmed, and begun anew when it is rotated."""

import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack

from ..model.errors import DbtopError
from .entries import Entry
from .files import connect
from .reader import Reader
from .rollups import RollupWriter
from .stamp import model_stamp
from .writable import WritableFile
from .writer import Writer


class Archive:
    def __init__(self, path: str, group: int | None = None) -> None:
        self._path, self._group = path, group
        self._file: WritableFile | None = None
        self.note: str | None = None
        self._open(b"")

    def free_bytes(self) -> int:
        return self._current().free_bytes()

    def append(self, entries: Sequence[Entry]) -> None:
        self._current()
        self._writer.append(entries)

    def trim(self, oldest_time: float | None, most_bytes: int | None, *, shrinks: bool = True) -> None:
        file = self._current()
        if self._writer.trim(oldest_time, most_bytes, shrinks=shrinks):
            file.settle()

    def make_room(self, entries: Sequence[Entry]) -> bool:
        self._current()
        return self._writer.make_room(entries)

    def settle(self) -> None:
        file = self._current()
        self._rollups.write_some()
        file.settle()

    def close(self) -> None:
        self._reader.close()
        if self._file and self._file.fate():
            self._file.abandon()
        elif self._file:
            self._file.close()

    def _current(self) -> WritableFile:
        if self._file and (fate := self._file.fate()):
            file, self._file = self._file, None
            self.note = f"{self._path} was {fate}, so a new recording was begun there."
            self._reader.close()
            file.abandon()
        return self._file or self._open(self._writer.opening)

    def _open(self, opening: bytes) -> WritableFile:
        with ExitStack() as undone:
            file = WritableFile(self._path, self._group)
            undone.callback(file.close)
            # A connection of its own: a reader that meets damage hides the file's tables behind its copies.
            self._reader = Reader(connect(self._path, "mode=ro"), self._path, model_stamp())
            undone.callback(self._reader.close)
            try:
                self._writer = Writer(file.database, model_stamp(), opening)
                self._rollups = RollupWriter(file.database, self._reader)
            except sqlite3.DatabaseError as error:
                raise DbtopError(f"{self._path} is damaged ({error}). Record to a new file.") from None
            undone.pop_all()
        self._file = file
        return file
