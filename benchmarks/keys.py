"""From a key to the screen that it leads to, in tmux: with 5,000 connections, and in a day's recording.

keys.py [crowd|day]
"""

import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from measure import print_table

from lab.needs import until
from lab.pileups import HOT_ROW, roomy_server, send
from lab.recordings import DEMO, stretch_to_a_day
from lab.terminal import Terminal, terminal

TARGET_S = 0.1
_PAUSE_S = 0.37  # Out of step with the ticks, so that keys fall on every part of one.
_UNFINISHED = ("summing, ", "estimate from", "Working out")
VIEWS = [
    ("6", "[statement]"), ("Tab", "[wait]"), ("4", "─ 4 Connections"), ("Tab", "id▲"), ("BTab", "  id user"),
    ("7", "─ 7 Blockers"), ("8", "─ 8 Events"), ("9", "pool dirty"), ("3", "─ 3 Stacks"), ("f", "─ 3 Flame graph"),
    ("t", "─ 3 Top functions"), ("X", "─ X Transactions"), ("I", "V Variables"), ("A", "─ A Idle"),
    ("V", "V Variables"), ("N", "─ N Replication"), ("U", "V Variables"), ("B", "─ B Memory"), ("E", "V Variables"),
    ("D", "─ D "), ("2", "─ 2 Redo"), ("5", "─ 5 Findings"), ("1", "─ 1 Disks"), ("?", "─ ? Keys"), ("0", "─ 6 Load"),
]  # fmt: skip
IN_A_DAY = [
    ("6", "[statement]"), ("c", "against ="), ("c", "load share"), ("a", "24 h to"), ("Tab", "[wait]"),
    ("Enter", "all › wait"), ("Enter", "6 Statement"), ("f", "3 Flame graph"), ("0", "─ 1 Disks"),
]  # fmt: skip


class Stopwatch:
    def __init__(self, screen: Terminal) -> None:
        self._screen = screen
        self.answered: defaultdict[str, list[float]] = defaultdict(list)
        self.by_key: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        self.finished: defaultdict[str, list[float]] = defaultdict(list)

    def time(self, kind: str, key: str, has_answered: Callable[[str], bool]) -> None:
        """Also until its sums are whole."""
        began = time.monotonic()
        self._screen.press(key)
        text = until(lambda: has_answered(text := self._screen.text()) and text, f"what {key} leads to", pause=0.002)
        self.answered[kind].append(time.monotonic() - began)
        self.by_key[kind, key].append(self.answered[kind][-1])
        while any(word in text for word in _UNFINISHED):
            time.sleep(0.02)
            text = self._screen.text()
        self.finished[kind].append(time.monotonic() - began)
        time.sleep(_PAUSE_S)

    def tour(self, kind: str, steps: list[tuple[str, str]]) -> None:
        for key, shown in steps:
            if "▲" in shown:
                self._screen.shows(" query")  # The list of an idle server comes with the next tick.
            self.time(kind, key, lambda text, shown=shown: shown in text)

    def move(self, kind: str, key: str) -> None:
        clock = self._screen.text().partition("\n")[0][-9:]
        self.time(kind, key, lambda text: text.partition("\n")[0][-9:] != clock)

    def rows(self) -> list[list[object]]:
        return [
            [
                kind,
                *(f"{1000 * figure(waits):.0f} ms" for figure in (statistics.median, max)),
                f"{sum(wait > TARGET_S for wait in waits)} of {len(waits)}",
                f"{max(self.finished[kind]):.1f} s",
            ]
            for kind, waits in self.answered.items()
        ]


def crowd() -> Stopwatch:
    with roomy_server("mysql-8.4") as server, terminal(160, 50) as screen:
        connections, watch = [server.session() for _ in range(5000)], Stopwatch(screen)
        server.sysbench("oltp_read_write", 4, "--rate=50")
        screen.run(*server.flags)
        screen.shows("headroom")
        screen.press("i")
        for _ in range(3):
            watch.tour("5,000 connections, listed whole", VIEWS)
        server.session("BEGIN", HOT_ROW)
        for connection in connections:
            send(connection, HOT_ROW)
            time.sleep(0.0005)
        screen.shows("STALLED")
        time.sleep(5)
        for _ in range(3):
            watch.tour("All 5,000 wait for one row", VIEWS)
    return watch


def day() -> Stopwatch:
    with tempfile.TemporaryDirectory() as folder, terminal(160, 50) as screen:
        start, watch = stretch_to_a_day(DEMO, Path(folder, "day"), slice(50, 170)), Stopwatch(screen)
        screen.run("replay", Path(folder, "day"), "--from", start + 50_000)
        screen.shows("PAUSED")
        for _ in range(3):
            watch.tour("A day: views", VIEWS)
        for key in ["Left", "Right", "<", "[", "]", ">", "Left"] * 6:
            watch.move("A day: moving in time", key)
        watch.tour("A day: summing all of it", IN_A_DAY)
    return watch


def main() -> None:
    rows = (row for part in sys.argv[1:] or ("crowd", "day") for row in {"crowd": crowd, "day": day}[part]().rows())
    print_table("A key at 160x50, tmux included", ["", "Median", "Slowest", "Over 0.1 s", "Sums are whole by"], rows)


if __name__ == "__main__":
    main()
