"""`dbtop`: the live screen, or a record a tick."""

import argparse
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from .arguments import Parser
from .collecting import add_collecting_flags, start_engine
from .connection import parse_with_password
from .messages import Notes, never_wait, say
from .printing import add_format_flag, print_live_records, wants_screen
from .recording_flags import add_recording_flags, start_recorder
from .screen import add_screen_flags, show

if TYPE_CHECKING:
    from ..engine.engine import Engine
    from ..feed.recorder import Recorder
    from ..model.tick import Tick

_DESCRIPTION = """\
Shows where a MySQL, Percona Server or MariaDB box spends its time, and why it has stalled: load by
statement and wait, disk saturation, redo headroom, lock holders and stacks. It stops no thread,
and keeps working when the server does not.

commands, each with its own --help:
  dbtop profile [PATH]  load by wait, statement, user or function, live or from a recording
  dbtop pmp [FILE...]   aggregated stacks, as pt-pmp gives them
  dbtop record FILE     record without a screen
  dbtop replay PATH     replay or follow a recording, or what pt-stalk and others saved
  dbtop report PATH     an incident report, in Markdown or HTML
  dbtop doctor          what works on this box, and the remedy for what does not
  dbtop demo            replay a small, real recording"""
_EXAMPLES = """\
  sudo dbtop                          find the local server, and show the screen
  dbtop -u monitor -p --pid 2210      one of several servers, with a password prompt
  dbtop --record /var/tmp/stall.dbtop record while you watch
  dbtop --format json --count 10      ten records, one a line
  dbtop -h db3 --login-path=admin     a remote server: redo, locks and connections
"""


def run(arguments: list[str]) -> int:
    parser = Parser("", _DESCRIPTION, _EXAMPLES, short_help=False)
    add_format_flag(parser)
    parser.add_argument("--record", metavar="FILE", help="also write a recording, or continue one")
    parser.add_argument(
        "--allow-kill", action="store_true", help="let K on the screen end a connection or its query, once you confirm"
    )
    add_collecting_flags(parser)
    add_screen_flags(parser)
    add_recording_flags(parser)
    options = parse_with_password(parser, arguments)
    if not wants_screen(options):
        never_wait()
    with closing(start_engine(options, can_ask=wants_screen(options))) as engine:
        recorder = start_recorder(options.record, options) if options.record else None
        if wants_screen(options):
            from ..feed.live import LiveFeed

            feed = LiveFeed(
                engine, recorder, count=options.count, keep_literals=options.keep_literals, may_kill=options.allow_kill
            )
            return show(feed, options)
        return _print(engine, recorder, options)


def _print(engine: "Engine", recorder: "Recorder | None", options: argparse.Namespace) -> int:
    def ticks() -> Iterator["Tick"]:
        notes = Notes()
        for stepped in engine.steps():
            if recorder:
                recorder.check()
                recorder.add(stepped)
                notes.say(*recorder.notes(stepped.tick))
            yield stepped.tick

    try:
        with suppress(KeyboardInterrupt):
            print_live_records(ticks(), options.format, options.count)
    finally:
        if problem := recorder and recorder.close():
            say(problem)
    return 1 if problem else 0
