"""Collections that the real pt-stalk made. scripts/record_stalks.py renews the kept ones."""

import shutil
import subprocess
import tarfile
import time

import pytest

from lab.builds import MAIN_FLAVOURS
from lab.commands import command, replayed
from lab.recordings import DATA
from lab.stalking import CAUSES, stalk

EACH = pytest.mark.parametrize(("name", "flavour"), [(name, flavour) for name in CAUSES for flavour in MAIN_FLAVOURS])
ROW_LOCK = DATA / "pt-stalk/row_lock-mysql-8.4.tar.xz"


def check(path, name, culprit):
    findings = [record["findings"][0] for record in replayed(path) if record["findings"]]
    assert len(findings) >= 3 and {finding["cause"] for finding in findings[-3:]} == {CAUSES[name]}
    assert {finding["blocker"] for finding in findings} <= {None, culprit}
    assert not culprit or culprit in (findings[-1]["blocker"], *findings[-1]["candidates"])
    assert f"({CAUSES[name]})" in command("report", path).out.partition("## Remedy")[0]


def unpacked(archive, folder):
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "--touch", "-xf", archive, "-C", folder], check=True)
    return next(folder.iterdir())


@EACH
def test_a_kept_collection_gives_its_cause(name, flavour):
    with tarfile.open(path := DATA / f"pt-stalk/{name}-{flavour}.tar.xz") as archive:
        culprit = int(archive.next().name.partition("/")[0].removeprefix("root-"))
    check(path, name, culprit or None)


@pytest.mark.matrix
@EACH
def test_a_new_collection_gives_its_cause(name, flavour, tmp_path):
    check(tmp_path, name, stalk(name, flavour, tmp_path))


@pytest.mark.parametrize("form", ["folder", "files", "gztar", "zip", "tar", "bztar"])
def test_every_way_to_hand_it_over_gives_the_same(tmp_path, form):
    folder = unpacked(ROW_LOCK, tmp_path / "in")
    files = sorted(folder.iterdir(), reverse=True)
    paths = {"folder": [tmp_path / "in"], "files": files}.get(form) or [
        shutil.make_archive(tmp_path / "a", form, folder)
    ]
    assert replayed(*paths) == replayed(ROW_LOCK)


def test_the_status_of_each_thread_is_not_taken_for_the_servers():
    replay = command("replay", ROW_LOCK, "--format", "json")
    assert all(record["server"]["connected"] > 12 for record in replay.records[1:]) and not replay.said


def test_a_file_of_a_collection_that_is_of_no_use_alone_is_refused(tmp_path):
    (path := tmp_path / "2025_03_04_05_06_07-netstat").write_text("tcp 0 0\n")
    assert "Give the whole collection" in command("report", path).refusal


def test_its_profile_leads_with_the_statement_that_waits():
    (profile,) = command("profile", ROW_LOCK, "--format", "json").records
    top = profile["rows"][0]
    assert (top["wait"], top["load"]) == ("row lock", pytest.approx(12)) and top["statement"].startswith("UPDATE")


def test_earlier_lines_of_the_error_log_add_no_tick(tmp_path):
    log = next(unpacked(ROW_LOCK, tmp_path).glob("*log_error"))
    log.write_text("2020-01-02T03:04:05.000000Z 0 [ERROR] [MY-000000] [Server] long ago\n" + log.read_text())
    assert replayed(tmp_path) == replayed(ROW_LOCK) and "ready for connections" in command("report", tmp_path).out


def test_the_readers_zone_changes_nothing(monkeypatch):
    here = replayed(ROW_LOCK)
    monkeypatch.setenv("TZ", "XXX-5:30")
    time.tzset()
    try:
        assert replayed(ROW_LOCK) == here
    finally:
        monkeypatch.undo()
        time.tzset()


def test_without_its_transactions_it_says_what_it_lacks(tmp_path):
    folder = unpacked(ROW_LOCK, tmp_path)
    for path in (*folder.glob("*transactions"), *folder.glob("*innodbstatus?")):
        path.unlink()
    (folder / "2025_03_04_05_06_07-netstat").write_text("tcp 0 0\n")
    report = command("report", folder)
    assert "(row_lock)" in report.out and "KILL" not in report.out
    assert "Not known from these files: who holds a row lock" in report.out and "not read: " in report.out


def test_two_collections_are_two_incidents_with_a_gap_between():
    report = command("report", ROW_LOCK, DATA / "pt-stalk/dropped_index-mysql-8.4.tar.xz").out
    assert "2 incidents" in report and "| Gap |" in report
