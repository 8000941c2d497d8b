"""`dbtop report` on a day's recording, and on ever larger archives of pt-stalk's collections."""

import io
import re
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

from measure import median_of, print_table, wall_time

from lab.programs import DBTOP
from lab.recordings import DATA, DEMO, stretch_to_a_day

_NAME, _APART_S = "%Y_%m_%d_%H_%M_%S", 600


def timed(path: Path, form: str = "html") -> tuple[float, int]:
    """Its seconds and bytes."""
    command = [DBTOP, "report", str(path), "--format", form]
    report = subprocess.run(command, capture_output=True, check=True).stdout
    return median_of(3, lambda: wall_time(command)), len(report)


def write_archive(path: Path, collections: int) -> int:
    """One real collection, as if made again every ten minutes. Returns the bytes in it."""
    with tarfile.open(DATA / "pt-stalk/row_lock-mysql-8.4.tar.xz") as kept:
        files = {entry.name: file.read() for entry in kept if (file := kept.extractfile(entry))}
    with tarfile.open(path, "w:gz") as archive:
        for later_s in range(0, collections * _APART_S, _APART_S):
            for name, content in files.items():
                entry, moved = tarfile.TarInfo(later(name.encode(), later_s).decode()), later(content, later_s)
                entry.size = len(moved)
                archive.addfile(entry, io.BytesIO(moved))
    return collections * sum(map(len, files.values()))


def later(text: bytes, seconds: int) -> bytes:
    def dated(found: re.Match[bytes]) -> bytes:
        form = _NAME if b"_" in found[0] else "%Y-%m-%d %H:%M:%S"
        return time.strftime(
            form, time.localtime(time.mktime(time.strptime(found[0].decode(), form)) + seconds)
        ).encode()

    text = re.sub(rb"(?<=TS )\d+", lambda epoch: b"%d" % (int(epoch[0]) + seconds), text)
    return re.sub(rb"20\d\d(?:_\d\d){5}|20\d\d-\d\d-\d\d \d\d:\d\d:\d\d", dated, text)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        stretch_to_a_day(DEMO, day := Path(folder, "day"), slice(50, 170))
        rows = [
            [form, f"{s:.1f} s", f"{size / 1e6:.2f} MB"]
            for form in ("html", "markdown")
            for s, size in [timed(day, form)]
        ]
        print_table("A day's report", ["Format", "Time", "Size"], rows)
        rows, before_s = [], 0.0
        for collections in (1, 10, 100):
            size = write_archive(archive := Path(folder, "stalk.tar.gz"), collections)
            seconds, _ = timed(archive)
            ratio = f"{seconds / before_s:.1f}" if before_s else ""
            rows.append([str(collections), f"{size / 1e6:.0f} MB", f"{seconds:.1f} s", ratio])
            before_s = seconds
        print_table("An archive's report", ["Collections", "Unpacked", "Time", "Times the row above"], rows)


if __name__ == "__main__":
    main()
