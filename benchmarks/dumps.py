"""Time and memory to aggregate large saved dumps."""

import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

from measure import print_table

from lab.programs import DBTOP


def write_dump(path: Path, megabytes: int) -> None:
    """A hard case: no two stacks are alike, and no two lines."""
    chance = random.Random(1)
    with path.open("w") as dump:
        tid = 0
        while dump.tell() < megabytes * 10**6:
            tid += 1
            dump.write(f"\nThread {tid} (Thread 0x7f00 (LWP {tid % 5000 + 1})):\n")
            for depth in range(25):
                n, this = chance.randrange(5000), chance.getrandbits(47)
                dump.write(
                    f"#{depth}  {n * 64:#018x} in Class{n}<int>::run (this={this:#x}, n=1) at /src/f{n}.cc:{n}\n"
                )


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for megabytes in (50, 100, 200):
            write_dump(path := Path(folder, "dump"), megabytes)
            row = [f"{megabytes} MB"]
            for command in ([DBTOP, "pmp"], ["pt-pmp"]):
                began = time.monotonic()
                usage = os.wait4(subprocess.Popen([*command, path], stdout=subprocess.DEVNULL).pid, 0)[2]
                row += [f"{time.monotonic() - began:.1f} s", f"{usage.ru_maxrss / 1024:.0f} MiB"]
            rows.append(row)
    print_table("Saved dumps", ["Size", "dbtop pmp", "Peak memory", "pt-pmp", "Peak memory"], rows)


if __name__ == "__main__":
    main()
