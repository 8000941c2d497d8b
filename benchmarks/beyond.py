"""What the sources for sockets, idle transactions, memory and the run queue cost. Takes flavours.

Each source's reads are timed by the kernel, while the server has 26 or 5,000 TCP connections. In the troubled case a
tenth of the large crowd idles in a transaction, and packets are lost.
"""

import contextlib
import sys
import time
from collections import Counter
from itertools import islice
from unittest.mock import patch

import measure  # noqa: F401

from dbtop.collectors.mysql.locator import Locator
from dbtop.collectors.mysql.option_files import Option
from dbtop.collectors.mysql.settings import COMMAND_LINE, Settings
from dbtop.collectors.source import LiveOptions
from dbtop.engine.engine import Engine
from dbtop.engine.runner import Runner
from lab.builds import MAIN_FLAVOURS
from lab.servers import run_sql
from lab.slowdowns.staging import Lab

SOURCES = ("the network", "idle transactions", "the server's memory", "the process")
SETTLING_S, SECONDS = 10, 25


def timed(run_source, spent_s: Counter[str]):
    def timed_run(runner: Runner) -> None:
        began = time.thread_time()
        run_source(runner)
        spent_s[runner._source.name] += time.thread_time() - began

    return timed_run


def run(flavour: str, crowd: int, is_troubled: bool) -> None:
    with contextlib.ExitStack() as undo:
        lab = Lab(flavour, undo)
        _, far, through = lab.serve_afar("--max-connections=6000")
        for number in range(crowd):
            is_idle = is_troubled and not number % 10
            connection = undo.enter_context(through.connect("jobs" if is_idle else "analyst", database="shop"))
            run_sql(connection, *("BEGIN", "SELECT 1 FROM orders LIMIT 1") * is_idle)
        if is_troubled:
            far.lose(one_in=16)
        options = [Option("socket", lab.server.socket, COMMAND_LINE), Option("user", "root", COMMAND_LINE)]
        spent_s = Counter[str]()
        undo.enter_context(patch.object(Runner, "run", timed(Runner.run, spent_s)))
        with contextlib.closing(Engine(Locator(Settings(options)), LiveOptions())) as engine:
            steps = engine.steps()
            list(islice(steps, SETTLING_S))
            before, began = spent_s.copy(), time.monotonic()
            ticks = [stepped.tick for stepped in islice(steps, SECONDS)]
            shares = {name: (spent_s[name] - before[name]) / (time.monotonic() - began) for name in SOURCES}
        found = Counter(each.cause for tick in ticks for each in (*tick.findings, *tick.insights))
        print(
            flavour,
            crowd,
            "troubled" if is_troubled else "calm",
            {n: f"{s:.2%}" for n, s in shares.items()},
            dict(found),
            flush=True,
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or MAIN_FLAVOURS:
        for case in ((0, False), (5000, False), (5000, True)):
            run(name, *case)
