"""How soon each staged stall is named, and how soon the finding clears.

stalls.py [SCENARIO ...] [--variation NAME] [--server FLAVOUR] [--verbose]
"""

import argparse
import sys

from measure import print_table

from lab.builds import ALL_FLAVOURS, is_mariadb
from lab.stalls import SCENARIOS, VARIATIONS
from lab.watching import observe


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=[name for name, s in SCENARIOS.items() if s.cause])
    parser.add_argument("--variation", choices=VARIATIONS, default="recipe")
    parser.add_argument("--server", choices=ALL_FLAVOURS, help="default: MySQL 8.4 and the system's MariaDB")
    parser.add_argument("--verbose", action="store_true", help="print each finding as it comes")
    options = parser.parse_args()
    rows = []
    for name in options.scenarios:
        for flavour in SCENARIOS[name].flavours:
            if options.server and is_mariadb(options.server) != is_mariadb(flavour):
                continue
            flavour = options.server or flavour
            try:
                seen = observe(name, flavour, options.variation)
                steady = "yes" if len(set(seen.leading)) == 1 else f"no: {seen.leading}"
                cells = [f"{seen.warm_s:.1f} s", f"{seen.cold_s:.1f} s", f"{seen.clear_s:.1f} s", steady]
                detail = f"{seen.finding} culprit {seen.culprit}"
            except AssertionError as error:
                cells, detail = ["missed", "", "", ""], str(error)
            rows.append([f"`{SCENARIOS[name].cause}`", flavour, *cells])
            if options.verbose or cells[0] == "missed":
                print(*rows[-1], detail, file=sys.stderr, flush=True)
    head = ["Cause", "Server", "Already running", "Cold start", "Cleared", "Steady"]
    print_table(f"Time to a finding, variation {options.variation}", head, rows)


if __name__ == "__main__":
    main()
