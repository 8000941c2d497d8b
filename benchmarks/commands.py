"""Every command and format through the command line, and every view's key, on a small and a large input.

commands.py [files|live|keys]

The large recording is a day of TPC-C. Dumps in $DBTOP_SAMPLES/stacks are timed as well as those in tests/data.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import keys
from measure import print_table
from reports import write_archive

from lab.programs import DBTOP
from lab.recordings import DATA, DEMO, stretch_to_a_day
from lab.servers import Server

_STACK_FORMATS = ("pmp", "folded", "speedscope", "svg", "pprof")
_DUMP_BYTES, _TIMES_PT_PMP = 200 * 10**6, 2
_AT_ONCE_S, _A_WHILE_S = 1.0, 5.0

Row = tuple[str, str, float, float]
"""What was timed, on what, its seconds, and its target."""


def seconds(*command: object) -> float:
    """The best of three runs, or one if that is long."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < _A_WHILE_S:
        began, quiet = time.monotonic(), subprocess.DEVNULL
        subprocess.run(list(map(str, command)), stdin=quiet, stdout=quiet, stderr=quiet, check=True)
        times.append(time.monotonic() - began)
    return min(times)


def timed(shown: str, name: str, target_s: float, *more: object) -> Row:
    return f"`{shown}`", name, seconds(DBTOP, *shown.split(), *more), target_s


def of_recording(path: Path, name: str, hour: tuple[object, ...] = ()) -> Iterator[Row]:
    whole_s, part = (_A_WHILE_S, f"An hour of {name.lower()}") if hour else (_AT_ONCE_S, name)
    for form in ("text", "json", *_STACK_FORMATS):
        yield timed(f"profile --format {form}", part, _AT_ONCE_S, path, *hour)
    for by in ("user", "table", "function"):
        yield timed(f"profile --by {by}", part, _AT_ONCE_S, path, *hour)
    yield timed("profile --explain", part, _AT_ONCE_S, path, *hour)
    yield timed("profile --by wait", name, _AT_ONCE_S, path)
    yield timed("profile --by statement", name, whole_s, path)
    for form in ("text", "json"):
        yield timed(f"replay --format {form} --count 60", part, _AT_ONCE_S, path, *hour)
    for form in ("markdown", "html"):
        yield timed(f"report --format {form}", name, whole_s, path)


def of_dumps(folder: Path) -> Iterator[Row]:
    small, large = DATA / "gdb-full-mariadb1011.txt", folder / "dump"
    for form in ("json", *_STACK_FORMATS):
        yield timed(f"pmp --format {form}", "One dump", _AT_ONCE_S, small)
    others = Path(os.environ.get("DBTOP_SAMPLES", folder), "stacks").glob("*.in")
    # pt-pmp takes minutes over eu-stack's output.
    for dump in (each for each in (*sorted(DATA.glob("gdb-*.txt")), *sorted(others)) if "pteu" not in each.name):
        large.write_bytes(dump.read_bytes() * (_DUMP_BYTES // dump.stat().st_size))
        yield timed("pmp", f"200 MB of {dump.name}", seconds("pt-pmp", large) / _TIMES_PT_PMP, large)


def files() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield timed("--help", "", _AT_ONCE_S)
        yield timed("demo --format json", "", _AT_ONCE_S)
        yield from of_recording(DEMO, "Three minutes")
        hour = stretch_to_a_day(DATA / "healthy/tpcc-mysql-8.4.dbtop", folder / "day") + 40_000
        yield from of_recording(folder / "day", "A day", ("--from", hour, "--to", hour + 3600))
        for count, target_s in ((1, _AT_ONCE_S), (10, _A_WHILE_S)):
            write_archive(archive := folder / "stalk.tar.gz", count)
            for shown in ("report", "profile", "replay --format json"):
                yield timed(shown, f"{count} of pt-stalk's collections", target_s, archive)
        yield from of_dumps(folder)


def live() -> Iterator[Row]:
    with Server("mysql-8.4") as server, tempfile.TemporaryDirectory() as folder:
        server.sysbench("oltp_read_write", 4, "--rate=50")
        for count in (4, 900):
            held, name = [server.session() for _ in range(count - 4)], f"{count} connections"
            # Each of these waits a second for its interval.
            for form in ("text", "json"):
                yield timed(f"--format {form} --count 1", name, 2.0, *server.flags)
            yield timed("record --count 1", name, 2.0, f"{folder}/{count}", *server.flags)
            yield timed("profile --since-start", name, 2.0, *server.flags)
            yield timed("doctor", name, 2.0, *server.flags)
            yield timed("pmp", name, _AT_ONCE_S, "--pid", server.pid)
        del held
        spin = [sys.executable, "-c", "while True: pass"]
        busy = [subprocess.Popen(spin, start_new_session=True) for _ in range(24)]
        try:
            yield "The first tick", "24 busy processes", first_tick_s(server), 2.0
        finally:
            for process in busy:
                process.kill()
                process.wait()


def first_tick_s(server: Server) -> float:
    """From the command to its first record, less the second that the record is of."""
    began, command = time.monotonic(), [DBTOP, *server.flags, "--format", "json", "--count", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True) as run:
        assert run.stdout.readline()
        return time.monotonic() - began - 1


def of_keys() -> Iterator[Row]:
    for watch in (keys.crowd(), keys.day()):
        for (kind, key), waits in watch.by_key.items():
            yield f"The key `{key}`, its slowest", kind, max(waits), keys.TARGET_S


def main() -> None:
    parts = {"files": files, "live": live, "keys": of_keys}
    rows = sorted((row for part in sys.argv[1:] or parts for row in parts[part]()), key=lambda row: -row[2] / row[3])
    cells = [(what, on, f"{s:.2f} s{', a miss' * (s > most)}", f"{most:.2f} s") for what, on, s, most in rows]
    print_table("Commands and keys, the nearest to its target first", ["What", "On", "Time", "Target"], cells)


if __name__ == "__main__":
    main()
