"""What the sources for sockets, idle transactions, memory and the run queue cost. Takes flavours.

Each source's thread is timed by the kernel, while the server has 26 or 5,000 TCP connections. In the troubled case a
tenth of the large crowd idles in a transaction, and packets are lost.
"""

import contextlib
import sys
import threading
import time
from collections import Counter
from itertools import islice

import measure  # noqa: F401

from dbtop.collectors.mysql.locator import Locator
from dbtop.collectors.mysql.option_files import Option
from dbtop.collectors.mysql.settings import COMMAND_LINE, Settings
from dbtop.collectors.source import LiveOptions
from dbtop.engine.engine import Engine
from lab.builds import MAIN_FLAVOURS
from lab.servers import run_sql
from lab.slowdowns.staging import Lab

SOURCES = ("the network", "idle transactions", "the server's memory", "the process")
SETTLING_S, SECONDS = 10, 25


def spent_s() -> Counter[str]:
    threads = (thread for thread in threading.enumerate() if thread.name in SOURCES)
    return Counter({thread.name: time.clock_gettime(time.pthread_getcpuclockid(thread.ident)) for thread in threads})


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
        with contextlib.closing(Engine(Locator(Settings(options)), LiveOptions())) as engine:
            steps = engine.steps()
            list(islice(steps, SETTLING_S))
            before, began = spent_s(), time.monotonic()
            ticks = [stepped.tick for stepped in islice(steps, SECONDS)]
            shares = {name: (spent - before[name]) / (time.monotonic() - began) for name, spent in spent_s().items()}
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
