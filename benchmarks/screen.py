"""What the screen costs beside dolphie, and what it costs the server's throughput.

screen.py [cost|throughput]
"""

import http.server
import signal
import statistics
import subprocess
import sys
import threading
import time

from measure import median_within, print_table, run_tool, tree_usage

from lab.builds import CACHE
from lab.programs import DBTOP
from lab.servers import Server, end, redo_options, run_sql
from lab.terminal import terminal

DOLPHIE = "dolphie==6.18.*"
WINDOW_S, RESUMING_S, MARGIN = 2.0, 0.4, 0.01
TARGETS = {"first_data_s": 1 / 5, "cpu_pct": 0.10, "pss_mib": 1, "tty_kib_per_s": 1 / 3}
TITLES = ["First data, s", "CPU, % of a core", "Memory, MiB", "Traffic, KiB/s"]


def dolphie() -> str:
    folder = CACHE / "dolphie"
    if not (folder / "bin/dolphie").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", DOLPHIE], check=True)
    return str(folder / "bin/dolphie")


def cost(server: Server) -> None:
    # dolphie asks for updates as it starts. This answers that it knows of none.
    updates = http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
    threading.Thread(target=updates.serve_forever, daemon=True).start()
    commands = {
        "dbtop": [DBTOP, *server.flags],
        "dbtop --stacks off": [DBTOP, *server.flags, "--stacks", "off"],
        "dolphie": [
            *(dolphie(), "-u", "root", "-S", server.socket, "--mycnf-file", "/dev/null", "--config-file", "/dev/null"),
            *("--pypi-repo", f"http://127.0.0.1:{updates.server_port}/"),
        ],
    }
    load = server.sysbench("oltp_read_write", 4, "--rate=50")
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in commands}
    for _ in range(3):
        for name, command in commands.items():
            runs[name].append(run_tool("tuicost", "8.4.", ["env", "LC_ALL=C.UTF-8", *command]))
    end(load)
    medians = {name: [statistics.median(run[key] for run in runs[name]) for key in TARGETS] for name in commands}
    peer = medians.pop("dolphie")
    rows = [[name, *(f"{a} ({a / b:.2f})" for a, b in zip(row, peer, strict=True))] for name, row in medians.items()]
    rows += [["dolphie", *peer], ["Target ratio", *(f"{target:.2f}" for target in TARGETS.values())]]
    print_table("The screen at 160x50, and its ratio to dolphie", ["", *TITLES], rows)


def throughput(server: Server) -> None:
    """One unbroken load, with dbtop suspended in every other window. Separate runs differ by 20% here."""

    def commits_per_s(sign: signal.Signals) -> float:
        for process in processes:
            process.send_signal(sign)
        time.sleep(RESUMING_S * (sign == signal.SIGCONT))  # It sets the terminal up again, and repaints it all.
        cpu_s, began, before = tree_usage(processes[0].pid)[0], time.monotonic(), commits()
        time.sleep(WINDOW_S)
        rate = (commits() - before) / (time.monotonic() - began)
        spent_s.append(tree_usage(processes[0].pid)[0] - cpu_s)
        return rate

    def commits() -> int:
        return int(run_sql(connection, "SHOW GLOBAL STATUS LIKE 'Com_commit'")[0][1])

    # Without a sync for each commit the cores are the limit, and not the disk.
    connection = server.session("SET GLOBAL innodb_flush_log_at_trx_commit = 2")
    server.sysbench("oltp_read_write", 32)
    with terminal(160, 50) as screen:
        screen.run(*server.flags, before="setsid -w")  # Or the shell would take the terminal back.
        screen.shows("none stopped")
        time.sleep(10)
        processes = screen.processes()[1:]
        spent_s: list[float] = []
        try:
            median, margin, pairs = median_within(
                MARGIN, lambda: commits_per_s(signal.SIGCONT) / commits_per_s(signal.SIGSTOP), 40, 200
            )
        finally:
            for process in processes:
                process.kill()
    head = [f"Median of {pairs} pairs (target 98%)", "dbtop and its sampler"]
    row = [f"{median:.1%} ± {100 * margin:.1f}", f"{sum(spent_s) / (pairs * WINDOW_S):.1%} of a core"]
    print_table("sysbench with the screen open and the profile on, over without", head, [row])


def main() -> None:
    with Server("mysql-8.4", *redo_options("mysql-8.4", 4096)) as server:
        server.warm()
        for part in sys.argv[1:] or ("cost", "throughput"):
            {"cost": cost, "throughput": throughput}[part](server)


if __name__ == "__main__":
    main()
