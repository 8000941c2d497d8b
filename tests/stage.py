"""Stages one stall on a throwaway server, to be watched from another terminal. Needs root."""

import argparse
import contextlib
import shlex
import signal

from lab.builds import ALL_FLAVOURS, MAIN_FLAVOURS
from lab.needs import Unavailable
from lab.programs import DBTOP
from lab.stalls import SCENARIOS, VARIATIONS, staged

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scenario", choices=SCENARIOS)
parser.add_argument("flavour", nargs="?", choices=ALL_FLAVOURS, default=MAIN_FLAVOURS[0])
parser.add_argument("--variation", choices=VARIATIONS, default="recipe")
options = parser.parse_args()
for number in (signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, signal.default_int_handler)

try:
    with (
        contextlib.suppress(KeyboardInterrupt, EOFError),
        staged(options.scenario, options.flavour, options.variation) as (stage, stall),
    ):
        print(f"Watch with: {shlex.join([DBTOP, *stage.server.flags])}")
        input("Enter starts the stall. ")
        with stall:
            input("Enter ends it. ")
        input("Enter removes the server. ")
except Unavailable as reason:
    parser.exit(1, f"This cannot be staged here: {reason}.\n")
