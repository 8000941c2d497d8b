"""What `dbtop record` costs, and how fast a day's recording opens and seeks."""

import itertools
import random
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from measure import median_of, print_table, tree_usage, wall_time
from msgspec.structs import replace

from dbtop.feed.cursor import Cursor
from dbtop.recording.entries import EntryMaker
from dbtop.recording.files import FileReader, WritableFile
from dbtop.recording.writer import Writer
from lab.disks import busy_devices
from lab.programs import DBTOP, running
from lab.servers import Server, redo_options

WATCHED_S, DAY_S = 180, 86_400


def record(path: Path) -> list[list[str]]:
    with Server("mysql-8.4", *redo_options("mysql-8.4", 2048)) as server, busy_devices(10):
        server.sysbench("oltp_read_write", 4, "--rate=50")
        with running(DBTOP, "record", path, *server.flags, stderr=subprocess.DEVNULL) as recorder:
            time.sleep(20)
            before = tree_usage(recorder.pid)
            time.sleep(WATCHED_S)
            after = tree_usage(recorder.pid)
            recorder.terminate()
            recorder.wait()
    return [
        ["CPU, with its writer", f"{(after[0] - before[0]) / WATCHED_S:.2%} of a core", "1%"],
        [f"Memory, at the start and after {WATCHED_S} s", f"{before[1]:.1f} and {after[1]:.1f} MiB", "flat"],
    ]


def stretch_to_a_day(source: Path, day: Path) -> float:
    """Writes its whole segments over and over, three ticks a commit as the recorder does. Returns the first time."""
    with closing(FileReader(str(source))) as reader:
        steps = list(Cursor(reader))[60:180]
    maker, start = EntryMaker(keep_literals=False), steps[0].sample.time
    with closing(WritableFile(str(day), None)) as file:
        writer = Writer(file.database)
        timed = zip(range(DAY_S), itertools.cycle(steps))
        entries = (maker.make(s._replace(sample=replace(s.sample, time=start + n))) for n, s in timed)
        while batch := list(itertools.islice(entries, 3)):
            writer.append(batch)
    return start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = record(Path(folder, "short"))
        day = Path(folder, "day")
        start = stretch_to_a_day(Path(folder, "short"), day)
        rows.append(["A day's size", f"{day.stat().st_size / 1e6:.0f} MB", "100 MB"])

        def command_s() -> float:
            return wall_time(
                [DBTOP, "replay", str(day), "--from", str(start + random.randrange(DAY_S)), "--count", "1"]
            )

        def seek_s() -> float:
            began = time.monotonic()
            with closing(FileReader(str(day))) as reader:
                Cursor(reader).seek(reader.tick_at(start + random.randrange(DAY_S)))
            return time.monotonic() - began

        rows.append(["`dbtop replay --from` in a day, whole command", f"{median_of(9, command_s):.2f} s", "1 s"])
        rows.append(["Opening and a seek on the screen, with its plots", f"{median_of(9, seek_s):.2f} s", "1 s"])
    print_table("The recorder at 1 Hz, with 10 busy devices beside the server's", ["Measure", "Result", "Target"], rows)


if __name__ == "__main__":
    main()
