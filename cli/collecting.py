"""The flags and the set-up that `dbtop` and `dbtop record` share."""

import argparse
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from ..model.errors import DbtopError
from ..model.settings import UserSettings
from ..model.trigger import Trigger
from .arguments import add_baseline_flag, real_number, whole_number
from .config import add_config_flag, load_config
from .connection import add_connection_flags, connection_settings
from .startup import loading

if TYPE_CHECKING:
    from ..collectors.mysql.locator import Locator
    from ..engine.engine import Engine


def add_collecting_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("collecting").add_argument
    add(
        "--interval",
        type=real_number(0.05, 3600),
        default=1.0,
        metavar="S",
        help="seconds between updates (default: 1)",
    )
    add("--count", type=whole_number(1), metavar="N", help="end after N intervals")
    add(
        "--stacks",
        choices=("auto", "always", "off"),
        default="auto",
        help="auto: a few threads' each sample, and all on request or in a stall (default); always: all, each interval",
    )
    add(
        "--sample-rate",
        type=_sample_rate,
        metavar="HZ",
        help="the profile's samples a second; 0 turns it off (default: up to 10, and fewer while all is calm)",
    )
    add(
        "--explain",
        dest="keeps_plans",
        action="store_true",
        help="run EXPLAIN for the leading statements once a minute, and keep their plans",
    )
    add_baseline_flag(parser)
    add_config_flag(parser, "~/.config/dbtop/config.toml")
    add("--keep-slot", action="store_true", help="stay connected even in the slot reserved for an administrator")
    add(
        "--innodb-status-interval",
        type=real_number(0.2, 3600),
        default=5.0,
        metavar="S",
        help="seconds between SHOW ENGINE INNODB STATUS, on servers that need it (default: 5)",
    )
    add_connection_flags(parser)


def start_engine(options: argparse.Namespace, *, can_ask: bool, trigger: Trigger | None = None) -> "Engine":
    """`can_ask` says whether there is a screen on which to choose among several servers."""
    with loading():
        from ..collectors.mysql.locator import Locator
        from ..collectors.source import LiveOptions
        from ..engine.engine import Engine

    config = load_config(options.config)
    locator = Locator(connection_settings(options), options.pid)
    if not can_ask:
        # The search looks at socket paths, which may lie on a hung filesystem.
        search = threading.Thread(target=_search, args=(locator,), daemon=True)
        search.start()
        search.join(1.0)
        if locator.needs_choice:
            raise DbtopError(locator.locate().note or "")
    given = UserSettings(dict(options.baseline), trigger=trigger, config=config)
    live = LiveOptions(
        options.interval, options.stacks, given, options.keep_slot, options.innodb_status_interval, options.sample_rate
    )
    return Engine(locator, live._replace(explains=options.keeps_plans))


def _sample_rate(text: str) -> float:
    rate = real_number(0, 100)(text)
    return rate and max(rate, 0.001)


def _search(locator: "Locator") -> None:
    with suppress(Exception):  # The sources search too, and report a failure.
        locator.locate()
