"""100 INSERTs of 8 MB wait behind a table lock on default MariaDB: what dbtop takes, and what a login waits."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psutil
from measure import print_table

from lab.pileups import send
from lab.servers import Server
from lab.terminal import terminal

WAITERS, STATEMENT, SECONDS = 100, f"INSERT INTO big VALUES ('{'x' * 8_000_000}')".encode(), 15


def longest_login_ms(server: Server) -> float:
    waits, end = [], time.monotonic() + SECONDS
    while (began := time.monotonic()) < end:
        server.connect().close()
        waits.append(time.monotonic() - began)
        time.sleep(0.02)
    return round(1000 * max(waits), 1)


def cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def measured(case: str) -> list[object]:
    with Server("mariadb") as server, ExitStack() as undo:
        server.session("CREATE TABLE big (a LONGTEXT)", "LOCK TABLES big WRITE")
        clients, screen = [server.session() for _ in range(WAITERS)], undo.enter_context(terminal(160, 50))
        sent = server.status("Bytes_sent")
        if case == "Already running":
            screen.run(*server.flags)
            screen.shows(" OK ")
        with ThreadPoolExecutor(WAITERS) as pool:
            list(pool.map(lambda client: send(client, STATEMENT), clients))
        if case == "No dbtop":
            time.sleep(3)
            return [case, "", "", "", "", longest_login_ms(server)]
        if case == "Started meanwhile":
            screen.run(*server.flags)
        screen.shows(f"{WAITERS} connections wait for a metadata lock")
        screen.press("4")
        processes = screen.processes()
        before, login_ms = cpu_s(processes), longest_login_ms(server)
        cpu_pct = 100 * (cpu_s(processes) - before) / SECONDS
        peaks = (Path(f"/proc/{each.pid}/status").read_text().partition("VmHWM:")[2].split()[0] for each in processes)
        megabytes = round((server.status("Bytes_sent") - sent) / 1e6, 1)
        return [case, "Yes", round(sum(map(int, peaks)) / 1024), f"{cpu_pct:.1f}%", megabytes, login_ms]


if __name__ == "__main__":
    head = ["dbtop", "Lock named", "Peak MiB", "Of a core", "MB sent by the server", "Longest login, ms"]
    print_table(
        "Large statements", head, [measured(case) for case in ("No dbtop", "Already running", "Started meanwhile")]
    )
