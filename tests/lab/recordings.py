"""Looking inside recordings."""

import shutil
import sqlite3
from contextlib import closing

from dbtop.feed.cursor import Cursor
from dbtop.model.step import State, Stepped, step
from dbtop.recording.archive import Archive
from dbtop.recording.entries import EntryMaker
from dbtop.recording.files import FileReader
from dbtop.recording.format import unpack

from .programs import ROOT

DATA = ROOT / "tests/data"


def copy_of(path, folder):
    """With its log and marks. Even a reader may change the log's index."""
    for part in path.parent.glob(f"{path.name}*"):
        shutil.copy(part, folder)
    return folder / path.name


def steps_of(path):
    with closing(FileReader(str(path))) as reader:
        return list(Cursor(reader))


def alter(path, statement, **values):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement, values).fetchall()


def stored_bytes(path):
    """Every value in every table of a format 2 file, unpacked."""
    tables = alter(path, "SELECT name FROM sqlite_master WHERE type = 'table'")
    values = [value for (table,) in tables for row in alter(path, f"SELECT * FROM {table}") for value in row]
    return b"".join(unpack(v) if isinstance(v, bytes) else str(v).encode() for v in values)


def write_recording(path, samples):
    state, maker = State(), EntryMaker(keep_literals=False)
    with closing(Archive(str(path))) as archive:
        for sample in samples:
            before, (state, tick, _) = state, step(state, sample)
            archive.append([maker.make(Stepped(before, sample, tick))])
            archive.settle()
