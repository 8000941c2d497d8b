"""What happens to a recording's file while it is written."""

import subprocess
import time

import pytest

from lab.disks import LoopDisk
from lab.needs import tool, until
from lab.programs import dbtop, records
from lab.watching import watching

QUICKLY = ("--no-defaults", "-S", "/nonexistent/socket", "--interval", 0.1)


def times_in(path):
    return [record["time"] for record in records("replay", path)]


def rotate(path, *directives):
    config = path.with_name("logrotate.conf")
    config.write_text("\n".join((f"{path} {{", "rotate 1", *directives, "}")))
    subprocess.run([tool("logrotate"), "-f", "-s", path.with_name("state"), config], check=True)


@pytest.mark.parametrize(
    ("fate", "said"),
    [("rm", "deleted"), ("copytruncate", "emptied"), ("create", "moved away"), ("nocreate", "moved away")],
)
def test_a_new_recording_is_begun_where_the_old_one_was(tmp_path, fate, said):
    path = tmp_path / "r"
    with watching(*QUICKLY, "--record", path, stderr=subprocess.PIPE) as watcher:
        until(lambda: watcher.records and dbtop("replay", path).stdout, "ticks in the file")
        time.sleep(0.3)
        path.unlink() if fate == "rm" else rotate(path, fate)
        moment = time.time()
        assert any(f"was {said}, so a new recording" in line for line in watcher.process.stderr)
        watcher.process.terminate()
        assert watcher.process.wait() == 0
    live, later = [record["time"] for record in watcher.records], times_in(path)
    assert set(later) >= {time for time in live if time > moment}
    if fate != "rm":
        earlier = times_in(tmp_path / "r.1")
        assert earlier[:1] == live[:1]
        assert fate == "copytruncate" or set(earlier + later) >= set(live)


def test_an_empty_file_of_ones_own_becomes_a_recording(tmp_path):
    (tmp_path / "r").touch()
    dbtop("record", tmp_path / "r", *QUICKLY, "--count", 2)
    assert len(times_in(tmp_path / "r")) == 2


def test_a_live_recording_replays_from_a_frozen_filesystem():
    with LoopDisk(64) as disk, watching(*QUICKLY, "--record", disk.mount / "r", "--min-free", 0) as watcher:
        watcher.first(bool, "a record")
        before = until(lambda: times_in(disk.mount / "r"), "ticks in the file")
        time.sleep(0.3)
        with disk.frozen():
            assert times_in(disk.mount / "r")[: len(before)] == before
        watcher.process.terminate()
        watcher.process.wait()
