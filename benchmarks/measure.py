"""What the benchmarks share. Importing this puts the tests' lab on the path."""

import contextlib
import itertools
import json
import math
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import psutil

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "tests"))

from lab.needs import tool  # noqa: E402

PILE_UP_FLAVOURS = ("mysql-5.7", "mysql-8.4", "mariadb", "mariadb-11.8")
PILE_UP_SIZES = (50, 500, 2000, 5000)


def wall_time(command: Sequence[str]) -> float:
    """In a session of its own, or the scheduler's autogroups would tie its share of the CPU to ours."""
    began = time.monotonic()
    quiet = subprocess.DEVNULL
    subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    return time.monotonic() - began


def median_of(runs: int, measure: Callable[[], float]) -> float:
    return statistics.median(measure() for _ in range(runs))


def median_within(margin: float, ratio: Callable[[], float], least: int, most: int) -> tuple[float, float, int]:
    """Takes pairs until their median is known to that margin at 95% confidence. Also the margin, and their number."""
    ratios: list[float] = []
    while True:
        ratios = sorted((*ratios, ratio()))
        if len(ratios) >= least:
            outside = max(0, math.floor(len(ratios) / 2 - 0.98 * math.sqrt(len(ratios))))
            reached = (ratios[-1 - outside] - ratios[outside]) / 2
            if reached <= margin or len(ratios) >= most:
                return statistics.median(ratios), reached, len(ratios)


def run_tool(name: str, subject: object, command: Sequence[str]) -> dict[str, float]:
    """What stopmeter or tuicost says of a command."""
    tool = [sys.executable, str(HERE / f"{name}.py"), str(subject), "--", *command]
    result = subprocess.run(tool, stdin=subprocess.DEVNULL, capture_output=True, text=True, start_new_session=True)
    if result.returncode:
        sys.exit(f"{name} failed: {result.stderr}")
    figures: dict[str, float] = json.loads(result.stdout)
    return figures


def print_table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title} ({os.cpu_count()} cores, Linux {platform.release().partition('-')[0]})\n")
    for row in itertools.chain((head, ["---"] * len(head)), rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def tree_usage(pid: int) -> tuple[float, float, int, int]:
    """CPU seconds, MiB of PSS, open descriptors and processes, of a process and its descendants."""
    processes = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    cpu_s = mib = descriptors = 0
    for process in processes:
        with contextlib.suppress(psutil.Error, OSError):
            tasks = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
            cpu_s += sum(int(task.read_text().split()[0]) for task in tasks) / 1e9
            mib += process.memory_full_info().pss / 2**20
            descriptors += process.num_fds()
    return cpu_s, mib, descriptors, len(processes)


def thread_cpu_s(server) -> Callable[[], float]:
    """A clock for the thread of the newest connection, which is dbtop's."""
    query = "SELECT THREAD_OS_ID FROM performance_schema.threads WHERE PROCESSLIST_ID < CONNECTION_ID() "
    query += "ORDER BY PROCESSLIST_ID DESC LIMIT 1"
    if server.is_mariadb:
        query = "SELECT TID FROM information_schema.PROCESSLIST WHERE ID < CONNECTION_ID() ORDER BY ID DESC LIMIT 1"
    ((tid,),) = server.sql(query)
    return lambda: int(Path(f"/proc/{server.pid}/task/{tid}/schedstat").read_text().split()[0]) / 1e9


def command_cost(*command):
    """The CPU seconds and the MiB of one run."""
    timed = [tool("time"), "-f", "%U %S %M", *map(str, command)]
    said = subprocess.run(timed, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True).stderr
    user, system, kib = map(float, said.split()[-3:])
    return user + system, kib / 1024
