"""The screen, recording, beside the shop, through restarts, freezes, stops, resizes, connection storms and random keys.

soak.py [MINUTES]
"""

import contextlib
import random
import signal
import sys
import tempfile
import time
from collections import Counter

import psutil
import pymysql
from measure import print_table

from lab.disks import LoopDisk
from lab.needs import until
from lab.programs import records
from lab.servers import Server
from lab.shop.traffic import Shop
from lab.terminal import Terminal, terminal

KEYS = [*"0123456789ftcbsSi?jk[]<>L{}azZrIXDVUENBAuO", "Tab", "Space", "Left", "Enter", "Escape"]
_CHECKPOINTS = 16


class Soak:
    def __init__(self, server: Server, disk: LoopDisk, screen: Terminal) -> None:
        self.server, self.disk, self.screen, self.chance = server, disk, screen, random.Random(1)
        self.shop = Shop(server)

    def restart(self) -> None:
        self.shop.stop()
        self.server.kill()
        self.server.start()
        self.shop = Shop(self.server)

    def freeze(self) -> None:
        with self.disk.frozen():
            self.keys()

    def stop(self) -> None:
        self.server.process.send_signal(signal.SIGSTOP)
        self.keys()
        self.server.process.send_signal(signal.SIGCONT)

    def storm(self) -> None:
        with contextlib.ExitStack() as held:
            with contextlib.suppress(pymysql.OperationalError):
                for _ in range(400):
                    held.enter_context(self.server.connect())
            self.keys()

    def resize(self) -> None:
        for _ in range(5):
            self.screen.tmux("resize-window", "-x", self.chance.randrange(20, 220), "-y", self.chance.randrange(5, 70))
            self.keys(2)

    def keys(self, count: int = 12) -> None:
        for key in self.chance.choices(KEYS, k=count):
            self.screen.press(key)
            time.sleep(0.5)


def main() -> None:
    minutes = float(sys.argv[1]) if sys.argv[1:] else 120
    with (
        LoopDisk(2000) as disk,
        Server("mariadb", "--max-connections=300", datadir=disk.mount / "data", has_shop=True) as server,
        tempfile.TemporaryDirectory() as folder,
        terminal(160, 50) as screen,
    ):
        screen.run(*server.flags, "--record", f"{folder}/soak.dbtop")
        screen.shows("headroom")
        process, soak = screen.processes()[0], Soak(server, disk, screen)
        began, rows, events = time.monotonic(), [], Counter[str]()
        for checkpoint in range(1, _CHECKPOINTS + 1):
            while time.monotonic() - began < 60 * minutes * checkpoint / _CHECKPOINTS:
                event = soak.chance.choice([soak.restart, soak.freeze, soak.stop, soak.storm, soak.resize, soak.keys])
                event()
                events[event.__name__] += 1
                assert process.is_running(), screen.text()
                time.sleep(4)
            children = process.children(recursive=True)
            theirs = sum(child.memory_info().rss for child in children)
            own = f"{process.memory_info().rss / 2**20:.1f}"
            rows.append(
                [
                    f"{(time.monotonic() - began) / 60:.0f}",
                    own,
                    f"{theirs / 2**20:.1f}",
                    process.num_fds(),
                    process.num_threads(),
                    len(children),
                ]
            )
            print(rows[-1], file=sys.stderr, flush=True)
        soak.shop.stop()
        screen.tmux("resize-window", "-x", 80, "-y", 24)
        screen.quit()
        until(lambda: not psutil.wait_procs(children, 0)[1], "the children to end")
        ticks = len(records("replay", f"{folder}/soak.dbtop"))
    print_table("Soak", ["Minute", "MiB", "Its children's", "Descriptors", "Threads", "Children"], rows)
    print(f"\n{dict(events)}; {ticks} ticks recorded; dbtop quit with status 0 and left no child.")


if __name__ == "__main__":
    main()
