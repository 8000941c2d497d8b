"""What dbtop costs 800 clients that all update one row.

hot_row.py [FLAVOUR ...]
"""

import os
import signal
import statistics
import sys
import time

from measure import PILE_UP_FLAVOURS, median_within, print_table, tree_usage

from lab.pileups import roomy_server
from lab.watching import causes, watching

_THREADS, _WINDOW_S, _MARGIN = 800, 5.0, 0.025


def one_server(flavour: str) -> list[str]:
    with roomy_server(flavour) as server:
        server.sysbench("oltp_update_non_index", _THREADS, "--tables=1", "--table-size=1")
        time.sleep(5)

        def commits_per_s() -> float:
            before, began = server.status("Handler_commit"), time.monotonic()
            time.sleep(_WINDOW_S)
            return (server.status("Handler_commit") - before) / (time.monotonic() - began)

        def beside_dbtop() -> float:
            """A new one each time: a suspended one would save up its budgets."""
            with watching(*server.flags) as watcher:
                watcher.first(bool, "a record")
                before = tree_usage(watcher.process.pid)[0]
                rate = commits_per_s()
                spent_s.append(tree_usage(watcher.process.pid)[0] - before)
                found.update(cause for record in watcher.records for cause in causes(record))
                os.kill(watcher.process.pid, signal.SIGTERM)
            return rate

        def pair() -> float:
            """The order alternates, as the rate drifts while purge falls behind."""
            rates = {measure: measure() for measure in (beside_dbtop, commits_per_s)[:: (-1) ** len(spent_s)]}
            return rates[beside_dbtop] / rates[commits_per_s]

        spent_s: list[float] = []
        found: set[str] = set()
        median, margin, pairs = median_within(_MARGIN, pair, 10, 40)
    return [
        f"{median:.1%} ± {100 * margin:.1f}",
        str(pairs),
        f"{statistics.mean(spent_s) / _WINDOW_S:.1%}",
        ", ".join(sorted(found)) or "none",
    ]


def main() -> None:
    rows = ([flavour, *one_server(flavour)] for flavour in sys.argv[1:] or PILE_UP_FLAVOURS)
    print_table("Commits kept", ["Server", "Median pair", "Pairs", "dbtop's CPU", "Findings"], rows)


if __name__ == "__main__":
    main()
