"""Opening a recording, or other tools' captures as if they were one.

A slow log's profile needs neither the model's step nor the recordings' code, so those are imported late.
"""

import io
import os
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, cast

from ..importers.captures.containers import members
from ..importers.captures.files import Captures
from ..model.errors import DbtopError
from ..model.settings import UserSettings
from ..model.sql.tags import KEPT_TAGS
from ..system.text_files import SQLITE_MAGIC, open_input

if TYPE_CHECKING:
    from ..recording.reader import Reader


def open_source(paths: Sequence[str], given: UserSettings) -> "tuple[Reader, bool]":
    """Also whether it is a recording file, beside which marks can be kept."""
    source = read_paths(paths, KEPT_TAGS)
    return (recording_of(source, given), False) if isinstance(source, Captures) else (source, True)


def read_paths(paths: Sequence[str], tags: Collection[str]) -> "Reader | Captures":
    """A slow log keeps only these tags."""
    names = ["Standard input" if path == "-" else path for path in paths]
    captures = Captures(names[0] + f" and {len(names) - 1} more" * (len(names) > 1), tags)
    for path, name in zip(paths, names, strict=True):
        with nullcontext() if os.path.isdir(path) else open_input(path) as stream:
            start = (
                cast(io.BufferedReader, stream).peek(len(SQLITE_MAGIC))[: len(SQLITE_MAGIC)] if stream else b"folder"
            )
            if not start and len(paths) == 1:
                raise DbtopError(f"{name} is empty. Check the path.")
            if start and SQLITE_MAGIC.startswith(start):
                return _recording(paths)
            if start:
                captures.read(name, members(path, stream))
    return captures


def recording_of(captures: Captures, given: UserSettings) -> "Reader":
    from ..importers.captures.joining import samples_of
    from ..model.step import State, Stepped, step
    from .memory_recording import MemoryRecording

    recording, state = MemoryRecording(captures.name), State(given)
    for sample in samples_of(captures):
        before, (state, tick, _) = state, step(state, sample)
        recording.add(Stepped(before, sample, tick))
    recording.flush()
    return recording.reader


def _recording(paths: Sequence[str]) -> "Reader":
    from ..recording.files import FileReader

    if len(paths) > 1:
        raise DbtopError("A recording cannot be joined with other files. Give it alone.")
    if paths[0] == "-":
        raise DbtopError("A recording cannot be read from standard input. Give its path.")
    return FileReader(paths[0])
