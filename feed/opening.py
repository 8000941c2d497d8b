"""Opening what `replay` and `report` are given: a recording, or another tool's capture."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import cast

from ..importers import pt_diskstats, saved_statuses
from ..model.errors import DbtopError
from ..model.step import Given, State, Stepped, step
from ..model.streams import Sample
from ..recording.files import MAGIC, FileReader
from ..recording.reader import Reader
from ..system.text_files import open_input, pasted_lines
from .memory_recording import MemoryRecording

_LONGEST_PREAMBLE = 1 << 20


def open_source(path: str, given: Given) -> tuple[Reader, bool]:
    """Also whether it is a recording file, beside which marks can be kept."""
    name = "Standard input" if path == "-" else path
    with open_input(path) as stream:
        start = cast(io.BufferedReader, stream).peek(len(MAGIC))[: len(MAGIC)]
        if not start:
            raise DbtopError(f"{name} is empty. Check the path.")
        if not MAGIC.startswith(start):
            recording, state = MemoryRecording(name), State(given)
            for sample in _capture_samples(pasted_lines(stream, name), name):
                before = state
                state, tick, _ = step(before, sample)
                recording.add(Stepped(before, sample, tick))
            recording.flush()
            return recording.reader, False
    if path == "-":
        raise DbtopError("A recording cannot be read from standard input. Give its path.")
    return FileReader(path), True


def _capture_samples(lines: Iterator[str], name: str) -> Iterator[Sample]:
    seen, size = [], 0
    for line in lines:
        seen.append(line)
        if saved_statuses.is_capture_line(line):
            return saved_statuses.status_samples(chain(seen, lines), name)
        if pt_diskstats.is_capture_line(line):
            return pt_diskstats.disk_samples(chain(seen, lines), name)
        if (size := size + len(line) + 1) > _LONGEST_PREAMBLE:
            break
    raise DbtopError(
        f"{name} is not a dbtop recording, a pt-diskstats capture or a saved SHOW ENGINE INNODB STATUS. "
        "For a stack dump, use `dbtop pmp`."
    )
