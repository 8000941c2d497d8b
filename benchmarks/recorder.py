"""What `dbtop record` costs, and how fast a day's recording opens and seeks."""

import random
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from measure import median_of, print_table, thread_cpu_s, tree_usage, wall_time

from dbtop.feed.cursor import Cursor
from dbtop.recording.files import FileReader
from lab.builds import MAIN_FLAVOURS
from lab.disks import busy_devices
from lab.programs import DBTOP, running
from lab.recordings import DAY_S, stretch_to_a_day
from lab.servers import Server, redo_options

WATCHED_S = 120
TARGETS = {
    "CPU, with its children": "",
    "CPU in the server": "1% of a core",
    "The floor: one query ten times a second": "",
    "Times the floor": "2",
    f"Memory, at the start and after {WATCHED_S} s": "flat",
    "A day's size": "100 MB",
    "`dbtop replay --from` in a day, whole command": "1 s",
    "Opening and a seek on the screen, with its plots": "1 s",
    "`dbtop profile` of an hour": "1 s",
    "`dbtop profile --by wait` of the day": "1 s",
}
_FLOOR = """
import sys, time, pymysql
cursor = pymysql.connect(unix_socket=sys.argv[1], user="root", ssl_disabled=True).cursor()
while not time.sleep(0.1):
    cursor.execute("SELECT PROCESSLIST_ID, PROCESSLIST_USER, PROCESSLIST_HOST, PROCESSLIST_DB, PROCESSLIST_COMMAND, "
        "PROCESSLIST_TIME, PROCESSLIST_STATE, PROCESSLIST_INFO, THREAD_OS_ID FROM performance_schema.threads "
        "WHERE PROCESSLIST_COMMAND NOT IN ('Sleep', 'Daemon')")
    cursor.fetchall()
"""


def record(path: Path, flavour: str) -> list[str]:
    with Server(flavour, *redo_options(flavour, 2048)) as server, busy_devices(10):
        server.sysbench("oltp_read_write", 48, "--rate=50")
        with (  # dbtop's connection is the later one.
            running(sys.executable, "-c", _FLOOR, server.socket) as floor,
            running("sh", "-c", 'sleep 1; exec "$@"', "-", DBTOP, "record", path, *server.flags) as recorder,
        ):
            time.sleep(20)
            in_server = thread_cpu_s(server)
            before, server_before, floor_before = tree_usage(recorder.pid), in_server(), tree_usage(floor.pid)[0]
            time.sleep(WATCHED_S)
            after, server_after, floor_after = tree_usage(recorder.pid), in_server(), tree_usage(floor.pid)[0]
            recorder.terminate()
            recorder.wait()
    shares = (after[0] - before[0], server_after - server_before, floor_after - floor_before)
    memory = f"{before[1]:.1f} and {after[1]:.1f} MiB"
    return [*(f"{cpu_s / WATCHED_S:.2%}" for cpu_s in shares), f"{shares[0] / shares[2]:.1f}", memory]


def figures(flavour: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        costs, day = record(Path(folder, "short"), flavour), Path(folder, "day")
        start = stretch_to_a_day(Path(folder, "short"), day, slice(60, 120))

        def some_time() -> float:
            return start + random.randrange(DAY_S - 3600)

        def command_s(command: str, *flags: object) -> float:
            return wall_time([DBTOP, command, str(day), *map(str, flags)])

        def seek_s() -> float:
            began = time.monotonic()
            with closing(FileReader(str(day))) as reader:
                Cursor(reader).seek(reader.tick_at(some_time()))
            return time.monotonic() - began

        measures = (
            lambda: command_s("replay", "--from", some_time(), "--count", 1),
            seek_s,
            lambda: command_s("profile", "--from", (hour := some_time()), "--to", hour + 3600),
            lambda: command_s("profile", "--by", "wait"),
        )
        return [*costs, f"{day.stat().st_size / 1e6:.0f} MB", *(f"{median_of(9, each):.2f} s" for each in measures)]


def main() -> None:
    rows = zip(TARGETS, *map(figures, MAIN_FLAVOURS), TARGETS.values(), strict=True)
    title = "The recorder at 1 Hz, beside 48 connections, 50 transactions a second and 10 more busy devices"
    print_table(title, ["Measure", *MAIN_FLAVOURS, "Target"], rows)


if __name__ == "__main__":
    main()
