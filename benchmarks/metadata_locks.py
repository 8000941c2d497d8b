"""The screen while 2,000 transactions hold a table, an ALTER waits for them, and 4,000 readers wait behind it."""

import itertools
import tempfile
import time

from measure import print_table

from lab.needs import until
from lab.pileups import bystander, metadata_lock_queue, roomy_server
from lab.programs import records
from lab.terminal import terminal

_KEYS = [("4", "─ Connection "), ("5", "─ 5 Findings"), ("7", "─ 7 Blockers"), ("0", "─ 1 Disks")] * 20
_PAUSE_S = 0.37  # Out of step with the ticks, so that keys fall on every part of one.


def one_server(flavour: str) -> list[str]:
    with roomy_server(flavour) as server, tempfile.TemporaryDirectory() as folder, terminal(160, 50) as screen:
        metadata_lock_queue(server, holders=2000, readers=4000)
        with bystander(server, table="sbtest2") as watched:
            time.sleep(len(_KEYS) * _PAUSE_S)
            alone_s = watched.longest_wait_s()
            screen.run(*server.flags, "--record", f"{folder}/r")
            screen.shows("4001 connections wait")
            process, waits, resident_mib, proportional_mib = screen.processes()[0], [], 0.0, 0.0
            for key, heading in _KEYS:
                began = time.monotonic()
                screen.press(key)
                until(lambda heading=heading: heading in screen.text(), heading, pause=0.005)
                waits.append(time.monotonic() - began)
                memory = [each.memory_full_info() for each in (process, *process.children(recursive=True))]
                resident_mib = max(resident_mib, sum(each.rss for each in memory) / 2**20)
                proportional_mib = max(proportional_mib, sum(each.pss for each in memory) / 2**20)
                time.sleep(_PAUSE_S)
            bystander_s = watched.longest_wait_s()
        screen.quit()
        ticks = records("replay", f"{folder}/r")
    gaps = [later["time"] - earlier["time"] for earlier, later in itertools.pairwise(ticks)]
    return [
        f"{min(gaps):.2f} to {max(gaps):.2f} s",
        f"{sorted(waits)[len(waits) // 2] * 1000:.0f} ms",
        f"{max(waits) * 1000:.0f} ms",
        f"{sum(wait > 0.2 for wait in waits)} of {len(waits)}",
        f"{proportional_mib:.0f} MiB",
        f"{resident_mib:.0f} MiB",
        f"{alone_s * 1000:.0f} ms",
        f"{bystander_s * 1000:.0f} ms",
    ]


def main() -> None:
    rows = ([flavour, *one_server(flavour)] for flavour in ("mysql-8.4", "mariadb"))
    head = ["Server", "Between ticks", "A key, median", "Slowest", "Over 0.2 s", "PSS", "RSS"]
    head += ["Bystander alone", "With dbtop"]
    print_table("6,000 connections at one metadata lock", head, rows)


if __name__ == "__main__":
    main()
