"""`dbtop pmp` beside gdb, pt-pmp and eu-stack: time, and stops as the kernel saw them."""

import statistics
import sys
import time
from contextlib import closing

import psutil
from measure import print_table, run_tool, wall_time

from dbtop.collectors.process.target import Target
from dbtop.collectors.stacks.native.client import NativeDumper
from dbtop.collectors.stacks.options import SamplerOptions
from lab.builds import MAIN_FLAVOURS
from lab.programs import DBTOP, sweeps
from lab.servers import Server, end, redo_options

GDB = ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "thread apply all bt"]
TOOLS = {
    "dbtop pmp": [DBTOP, "pmp", "-p"],
    "gdb": [*GDB, "-p"],
    "gdb --readnever": [*GDB, "--readnever", "-p"],
    "pt-pmp": ["pt-pmp", "-p"],
    "eu-stack": ["eu-stack", "-p"],
    "eu-stack -q": ["eu-stack", "-q", "-p"],
}


def repeat_sweep(pid: int) -> tuple[float, float]:
    """Seconds from request to decoded reply, and the MiB that the worker does not share."""
    with closing(NativeDumper(Target(pid), SamplerOptions())) as dumper:
        times = []
        for _ in range(31):
            began = time.monotonic()
            dumper.sweep()
            times.append(time.monotonic() - began)
            time.sleep(0.05)
        worker = max(psutil.Process().children(), key=psutil.Process.create_time)
        return statistics.median(times[1:]), worker.memory_full_info().uss / 2**20


def compare(server: Server) -> None:
    commands = {name: [*command, str(server.pid)] for name, command in TOOLS.items()}
    sessions = [server.session("SELECT 1") for _ in range(512)]
    idle = {"eu-stack": wall_time(commands.pop("eu-stack"))}
    # The tools take turns, so that a slow spell of the machine falls on all of them.
    rounds = [{name: wall_time(command) for name, command in commands.items()} for _ in range(9)]
    idle |= {name: statistics.median(times[name] for times in rounds) for name in commands}
    repeat_s, _ = repeat_sweep(server.pid)
    sessions += [server.session("SELECT 1") for _ in range(5000 - 512)]
    repeat_5000_s, mib_5000 = repeat_sweep(server.pid)
    for session in sessions:
        session.close()

    server.warm()
    load = server.sysbench("oltp_read_write", 512)
    time.sleep(10)
    runs: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(3):
        for name, command in commands.items():
            for _ in range(3 if name == "dbtop pmp" else 1):
                runs[name].append(wall_time(command))
                time.sleep(2)  # A stop leaves a backlog, which would count against the next tool.
    loaded = {name: statistics.median(times) for name, times in runs.items()}
    stops = {name: run_tool("stopmeter", server.pid, command) for name, command in commands.items()}
    profiled = run_tool("stopmeter", server.pid, [DBTOP, "profile", *server.flags, "--seconds", "20"])
    threads = [thread for sweep in sweeps(server.pid, "-i", "10") for thread in sweep["threads"]]
    _, mib = repeat_sweep(server.pid)
    end(load)

    rows = [
        [name, f"{idle[name]:.2f} s"]
        + (
            [f"{loaded[name]:.2f} s", stops[name]["stops"], f"{stops[name]['longest_stop_ms']:.0f} ms"]
            if name in loaded
            else ["not run", "", ""]
        )
        for name in TOOLS
    ]
    print_table(server.flavour, ["Tool", "Idle", "Loaded", "Stops, loaded", "Longest stop"], rows)
    print(f"""
Loaded: {loaded["eu-stack -q"] / loaded["dbtop pmp"]:.1f} times as fast as eu-stack -q (target 20)
Loaded: {sum(thread["complete"] for thread in threads) / len(threads):.1%} of stacks complete (target 95%)
Loaded: {profiled["stops"]} stops in 20 s of dbtop profile (target 0)
Idle: {idle["gdb --readnever"] / idle["dbtop pmp"]:.1f} times as fast as gdb --readnever (target 4)
Repeat sweep: {repeat_s * 1000:.1f} ms, {repeat_s / idle["eu-stack -q"]:.2f} of eu-stack -q (target 0.25)
5,000 connections: {repeat_5000_s * 1000:.0f} ms, {repeat_5000_s / repeat_s:.1f} times that of 512 (target 12)
Worker's own memory: {mib:.0f} MiB loaded, {mib_5000:.0f} MiB at 5,000 connections (target 60)""")


def main() -> None:
    for flavour in sys.argv[1:] or MAIN_FLAVOURS:
        options = ["--max-connections=6000", "--open-files-limit=20000", *redo_options(flavour, 1024)]
        with Server(flavour, *options) as server:
            compare(server)


if __name__ == "__main__":
    main()
