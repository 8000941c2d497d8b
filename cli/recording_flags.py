"""The flags for writing a recording."""

import argparse
import grp
import os
from typing import TYPE_CHECKING

from .arguments import byte_size, time_span

if TYPE_CHECKING:
    from ..feed.recorder import Recorder


def add_recording_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("recording").add_argument
    add("--max-age", type=time_span, metavar="TIME", help="drop what is older, such as 7d (default: keep it)")
    add("--max-size", type=byte_size, default=1 << 30, metavar="SIZE", help="drop the oldest past this (default: 1G)")
    add(
        "--min-free",
        type=byte_size,
        default=100 << 20,
        metavar="SIZE",
        help="grow no more below this free (default: 100M)",
    )
    add("--keep-literals", action="store_true", help="keep the strings and numbers in SQL")
    add("--group", type=_group_id, metavar="NAME", help="let this group follow and mark the recording")


def _group_id(name: str) -> int:
    try:
        return (
            int(name) if name.isdecimal() and len(name) <= 10 and int(name) < 2**32 - 1 else grp.getgrnam(name).gr_gid
        )
    except KeyError:
        raise argparse.ArgumentTypeError(f"there is no group {name!r}") from None


def start_recorder(path: str, options: argparse.Namespace, before_s: float | None = None) -> "Recorder":
    from ..feed.recorder import Recorder
    from ..feed.recorder_messages import RecordingOptions

    return Recorder(
        RecordingOptions(
            os.fsencode(path),
            options.keep_literals,
            options.group,
            options.max_age,
            options.max_size,
            options.min_free,
            before_s,
        )
    )
