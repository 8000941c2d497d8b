"""Archives that are damaged, or past the limits."""

import gzip
import io
import tarfile
import zipfile

import pytest

from dbtop.importers.captures.containers import MOST_BYTES, MOST_FILES
from lab.commands import command, replayed
from lab.programs import dbtop
from lab.recordings import DATA

WHOLE = DATA / "pt-stalk/row_lock-mariadb.tar.xz"
IOSTAT = b"Device r/s rkB/s r_await w/s wkB/s w_await aqu-sz %util\nsda 1 4 1 0 0 0 0.5 9\n"


def header(name, size, kind=tarfile.REGTYPE):
    entry = tarfile.TarInfo(name)
    entry.size, entry.type = size, kind
    return entry.tobuf(tarfile.GNU_FORMAT)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files:
            archive.writestr(name, content)
    return buffer.getvalue()


ZEROS = gzip.compress(bytes(1 << 24))
REFUSED = {
    "a large file": (lambda: gzip.compress(header("a", MOST_BYTES + 1)), "holds over 2.0 GiB"),
    "a bomb": (lambda: gzip.compress(header("a", 1 << 30)) + ZEROS * 64, "500 times its size"),
    "a bomb in a name": (lambda: gzip.compress(header("a", 1 << 30, b"L")) + ZEROS * 64, "500 times its size"),
    "a zip bomb": (lambda: zipped([("a", bytes(40 << 20))]), "500 times its size"),
    "many files": (lambda: gzip.compress(header("d", 0, tarfile.DIRTYPE) * (MOST_FILES + 1)), "over 10000 files"),
    "many in a zip": (lambda: zipped((str(n), "") for n in range(MOST_FILES + 1)), "over 10000 files"),
    "cut short": (lambda: WHOLE.read_bytes()[:5000], "damaged or cut short"),
    "a cut zip": (lambda: zipped([("a", IOSTAT)])[:-30], "damaged or cut short"),
    "nothing of use": (lambda: zipped([("a", "hello")]), "is not a dbtop recording"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_with_the_reason(tmp_path, name):
    content, reason = REFUSED[name]
    (tmp_path / "a").write_bytes(content())
    assert reason in command("report", tmp_path / "a").refusal


def test_nothing_is_written_whatever_the_names_and_links(tmp_path):
    padded = IOSTAT.ljust(512, b"\0")
    entries = header("link", 0, tarfile.SYMTYPE) + header("../../out", len(IOSTAT)) + padded + bytes(1024)
    (work := tmp_path / "a/b").mkdir(parents=True)
    with (tmp_path / "archive").open("w+b") as archive:
        archive.write(gzip.compress(entries))
        archive.seek(0)
        assert "sda" in dbtop("replay", "-", stdin=archive, cwd=work, env={"TMPDIR": str(work)}).stdout
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a", "archive", "b"]


def test_one_compressed_file_is_read(tmp_path):
    (tmp_path / "iostat.gz").write_bytes(gzip.compress(IOSTAT))
    assert replayed(tmp_path / "iostat.gz")[0]["disks"][0]["queue"] == 0.5
