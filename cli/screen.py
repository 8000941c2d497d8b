"""Starting the screen, which alone loads Textual."""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from ..system.procfs import read_text
from .messages import say
from .startup import loading

if TYPE_CHECKING:
    from ..feed.base import Feed


def add_screen_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("screen").add_argument
    add("--theme", metavar="NAME", help="dark, light, colour-blind, 16-colour, monochrome, your own, or a file's path")
    add("--ascii", action="store_true", help="draw with ASCII alone (default where the locale is not UTF-8)")
    add("--no-mouse", action="store_true", help="leave the mouse to the terminal, for selecting text")


def show(feed: "Feed", options: argparse.Namespace) -> int:
    from ..themes.loading import starting_theme

    try:
        theme, complaint = starting_theme(options.theme)
        # A key passes between several threads, and would wait its turn behind a long process list at each.
        sys.setswitchinterval(0.001)
        # Textual reads these as it is imported.
        os.environ.setdefault("TEXTUAL_ANIMATIONS", "none")
        with loading():
            from ..tui.terminal import run_screen

        run_screen(
            feed, theme, complaint, ascii_only=options.ascii or not _locale_is_utf8(), mouse=not options.no_mouse
        )
    finally:
        if problem := feed.close():
            say(problem)
    return 1 if problem else 0


def _locale_is_utf8() -> bool:
    """From the environment that we were started with: Python replaces a C locale in its own copy."""
    started_with = dict(entry.partition("=")[::2] for entry in read_text("/proc/self/environ").split("\0"))
    locale = next(filter(None, map(started_with.get, ("LC_ALL", "LC_CTYPE", "LANG"))), "")
    return "utf" in locale.lower()
