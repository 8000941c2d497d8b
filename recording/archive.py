"""A recording on disk as its recorder keeps it: appended to, summed up, trimmed, and begun anew when it is rotated."""

from collections.abc import Sequence

from .entries import Entry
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

    def trim(self, oldest_time: float | None, most_bytes: int | None) -> None:
        file = self._current()
        if self._writer.trim(oldest_time, most_bytes):
            file.settle()

    def settle(self) -> None:
        file = self._current()
        self._rollups.write_some()
        file.settle()

    def close(self) -> None:
        if self._file and self._file.fate():
            self._file.abandon()
        elif self._file:
            self._file.close()

    def _current(self) -> WritableFile:
        if self._file and (fate := self._file.fate()):
            file, self._file = self._file, None
            self.note = f"{self._path} was {fate}, so a new recording was begun there."
            file.abandon()
        return self._file or self._open(self._writer.opening)

    def _open(self, opening: bytes) -> WritableFile:
        file = WritableFile(self._path, self._group)
        self._writer = Writer(file.database, model_stamp(), opening)
        self._rollups = RollupWriter(file.database, Reader(file.database, self._path, model_stamp()))
        self._file = file
        return file
