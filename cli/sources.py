"""The flags that `replay` and `report` share."""

import argparse

from ..feed.opening import open_source
from ..model.config import Config
from ..model.errors import DbtopError
from ..model.settings import UserSettings
from ..recording.marks import MarksFile
from ..recording.reader import Reader
from .arguments import add_baseline_flag, byte_size
from .config import add_config_flag, load_config
from .messages import say
from .times import add_time_flags, time_range


def add_source_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="+",
        metavar="PATH",
        help="a recording, slow logs, or what pt-stalk, mysql, iostat or sar saved; - is stdin",
    )
    add_time_flags(parser)
    add(
        "--redo-capacity",
        type=byte_size,
        metavar="SIZE",
        help="the total size of the redo log, which a status text lacks",
    )
    add_baseline_flag(parser)
    add_config_flag(parser, "the recording's own")


def open_path(options: argparse.Namespace, *, may_grow: bool = False) -> tuple[Reader, MarksFile | None]:
    """Also turns `start` and `end` in the options into seconds since 1970. If it `may_grow`, they may lie ahead."""
    config = load_config(options.config) if options.config else None
    given = UserSettings(dict(options.baseline), options.redo_capacity, config=config or Config())
    reader, is_recording = open_source(options.paths, given)
    reader.config = config
    if is_recording and (given.baselines or given.redo_capacity):
        say("--redo-capacity and --baseline are for other tools' captures. A recording has its own.")
    if reader.chunk_from(0) is None and reader.problem:
        raise DbtopError(reader.problem)
    options.start, options.end = time_range(reader, options.start, options.end, may_grow=may_grow)
    return reader, MarksFile(options.paths[0]) if is_recording else None


def say_damage(reader: Reader) -> None:
    if reader.problem:
        say(reader.problem)
