"""Time and memory to aggregate saved dumps of 200 MB, beside pt-pmp."""

import itertools
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from measure import print_table
from stacks import GDB

from lab.builds import MAIN_FLAVOURS
from lab.programs import DBTOP
from lab.servers import Server, redo_options

_BYTES, _RUNS = 200 * 10**6, 3
_chance = random.Random(1)


def real_dumps(flavour: str) -> list[str]:
    with Server(flavour, *redo_options(flavour, 2048)) as server:
        server.sysbench("oltp_read_write", 512)
        time.sleep(5)
        command = [*GDB, "-p", str(server.pid)]
        return [f"TS {time.time()}\n{subprocess.run(command, capture_output=True, text=True).stdout}" for _ in range(8)]


def with_arguments(dump: str) -> str:
    """As from a server with debug symbols, which none of the lab's has."""
    return re.sub(r"(?m) \(\)(?=$| from | at )", lambda _: f" (this={_chance.getrandbits(47):#x}, n=1)", dump)


def all_different() -> Iterator[str]:
    for tid in itertools.count(1):
        yield f"\nThread {tid} (Thread 0x7f00 (LWP {tid % 5000 + 1})):\n"
        for depth in range(25):
            n, this = _chance.randrange(5000), _chance.getrandbits(47)
            yield f"#{depth}  {n * 64:#018x} in Class{n}<int>::run (this={this:#x}, n=1) at /src/f{n}.cc:{n}\n"


def cost(*command: object) -> tuple[float, float]:
    """Seconds and MiB. GNU time is the parent, as a child's peak counts what it had before its exec."""
    began = time.monotonic()
    timed = ["time", "-f", "%M", *map(str, command)]
    errors = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True).stderr
    return time.monotonic() - began, int(errors.split()[-1]) / 1024


def row(name: str, texts: Iterator[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "dump")).open("wb") as dump:
            while dump.tell() < _BYTES:
                dump.write(next(texts).encode())
        os.sync()
        ours, theirs = zip(*((cost(DBTOP, "pmp", path), cost("pt-pmp", path)) for _ in range(_RUNS)), strict=True)
    our_s, their_s = (statistics.median(seconds for seconds, _ in runs) for runs in (ours, theirs))
    return [
        name,
        f"{our_s:.1f} s",
        f"{max(mib for _, mib in ours):.0f} MiB",
        f"{their_s:.1f} s",
        f"{their_s / our_s:.1f}",
    ]


def main() -> None:
    real = {flavour: real_dumps(flavour) for flavour in MAIN_FLAVOURS}
    rows = [row(flavour, itertools.cycle(dumps)) for flavour, dumps in real.items()]
    rows.append(row("The first, with arguments", map(with_arguments, itertools.cycle(real[MAIN_FLAVOURS[0]]))))
    rows.append(row("No two stacks alike", all_different()))
    print_table("Saved dumps", ["Dump", "dbtop pmp", "Peak memory", "pt-pmp", "Times as fast"], rows)


if __name__ == "__main__":
    main()
