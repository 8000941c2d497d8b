"""What the screen costs beside dolphie, and what it costs the server's throughput.

screen.py [cost|throughput]
"""

import http.server
import re
import statistics
import subprocess
import sys
import threading
import time

from measure import print_table, run_tool

from lab.programs import DBTOP
from lab.servers import CACHE, Server, end, redo_options
from lab.terminal import terminal

DOLPHIE = "dolphie==6.18.*"
TARGETS = {"first_data_s": 1 / 4, "cpu_pct": 1 / 10, "rss_mib": 2 / 3, "tty_kib_per_s": 1 / 3}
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
    ratios = [f"{a / b:.2f} (target {t:.2f})" for a, b, t in zip(*medians.values(), TARGETS.values(), strict=True)]
    print_table(
        "The screen at 160x50", ["", *TITLES], [*([name, *row] for name, row in medians.items()), ["Ratio", *ratios]]
    )


def throughput(server: Server) -> None:
    def transactions_per_s() -> float:
        command = [*server.sysbench_command("oltp_read_write", 32, "--time=6"), "run"]
        output = subprocess.check_output(command, text=True, start_new_session=True)
        return float(re.findall(r"transactions:.*\(([\d.]+) per sec", output)[0])

    def watched() -> float:
        with terminal(160, 50) as screen:
            screen.run(*server.flags, "--stacks=always")
            screen.shows("none stopped")
            time.sleep(0.5)
            return transactions_per_s()

    transactions_per_s()
    ratios = []
    for pair in range(9):  # The order alternates, so that drift cancels.
        first, second = (watched(), transactions_per_s()) if pair % 2 else (transactions_per_s(), watched())
        ratios.append(first / second if pair % 2 else second / first)
    row = [f"{statistics.median(ratios):.1%} (target 95%)", f"{min(ratios):.1%} to {max(ratios):.1%}"]
    print_table(
        "sysbench with the screen open and sampling always, over without", ["Median of 9 pairs", "Range"], [row]
    )


def main() -> None:
    with Server("mysql-8.4", *redo_options("mysql-8.4", 4096)) as server:
        server.warm()
        for part in sys.argv[1:] or ("cost", "throughput"):
            {"cost": cost, "throughput": throughput}[part](server)


if __name__ == "__main__":
    main()
