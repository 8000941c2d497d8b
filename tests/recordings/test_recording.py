"""Recording a real server, and getting the same records back."""

import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from dbtop.collectors.mysql.locator import Locator
from dbtop.collectors.mysql.option_files import Option
from dbtop.collectors.mysql.settings import COMMAND_LINE, Settings
from dbtop.collectors.source import LiveOptions
from dbtop.engine.engine import Engine
from dbtop.export.records import record_fields
from dbtop.feed.cursor import Cursor
from dbtop.feed.recorder import Recorder
from dbtop.feed.recorder_messages import RecordingOptions
from dbtop.recording.files import FileReader
from lab.builds import unpacked
from lab.disks import LoopDisk
from lab.needs import root, until
from lab.programs import DBTOP, NO_SERVER, dbtop, records, running
from lab.recordings import stored_bytes
from lab.servers import Server
from lab.watching import causes, watching

SECRET = "4111-1111-secret"


@pytest.fixture(scope="module")
def server():
    with Server("mysql-8.4") as started:
        yield started


def lock_a_row(server):
    holder = server.session("BEGIN", "UPDATE sbtest1 SET k = 1 WHERE id = 1")
    server.background(f"UPDATE sbtest1 SET c = '{SECRET}' /* | <b> */ WHERE id = 1")
    return holder


@pytest.fixture(scope="module")
def recorded(server, tmp_path_factory):
    """A recording of several segments with a stall in it, and the records that were printed meanwhile."""
    path = tmp_path_factory.mktemp("recorded") / "stall.dbtop"
    with watching(*server.flags, "--interval", 0.05, "--record", path) as watcher:
        until(lambda: len(watcher.records) > 70, "a first segment")
        with lock_a_row(server):
            watcher.first(lambda r: causes(r)[:1] == ["row_lock"] and "row lock" in str(r["stacks"]), "the stall")
        watcher.first(lambda record: not record["findings"], "its end")
        watcher.process.terminate()
        assert watcher.process.wait() == 0
    return path, [{key: value for key, value in record.items() if key != "arrived"} for record in watcher.records]


def test_replay_gives_the_live_records(recorded):
    path, live = recorded
    assert records("replay", path)[: len(live)] == live
    assert records("replay", path, "--from", live[100]["time"], "--count", 9) == live[100:109]
    assert (os.listdir(path.parent), path.stat().st_mode & 0o777) == (["stall.dbtop"], 0o600)


def test_any_seek_gives_the_live_record(recorded):
    path, live = recorded
    with closing(FileReader(str(path))) as reader:
        cursor = Cursor(reader)
        for wanted in random.Random(1).sample(live, 25):
            cursor.seek(reader.tick_at(wanted["time"]))
            assert json.loads(json.dumps(record_fields(cursor.tick))) == wanted


def test_retention_drops_the_start_and_leaves_the_rest_as_it_was(server, tmp_path):
    flags = ["--interval", 0.05, "--count", 200, "--record", tmp_path / "r", "--max-age", "2s"]
    live, kept = records(*server.flags, *flags), records("replay", tmp_path / "r")
    assert 40 <= len(kept) <= 120
    assert kept == live[-len(kept) :]


@pytest.mark.parametrize("reason", [["--incidents-only"], ["--min-free", "1000T"]])
def test_what_has_expired_goes_also_while_nothing_is_written_or_space_is_short(recorded, tmp_path, reason):
    path = shutil.copy(recorded[0], tmp_path / "r")
    flags = ["--max-age", "1s", "--interval", 0.5, "--count", 2, *reason]
    dbtop("record", path, *NO_SERVER, *flags)
    assert 0 < len(records("replay", path)) <= 62 < len(recorded[1])


def test_an_interrupted_report_is_a_failure():
    with running(DBTOP, "report", "-", stderr=subprocess.PIPE) as report:
        until(lambda: "pipe" in Path(f"/proc/{report.pid}/wchan").read_text(), "it to read")
        report.terminate()
        assert (report.wait(), report.stderr.read()) == (1, "dbtop: Interrupted.\n")


def test_literals_are_masked_unless_kept(server, recorded, tmp_path):
    assert b"UPDATE sbtest1 SET c = ?" in stored_bytes(recorded[0])
    assert SECRET.encode() not in stored_bytes(recorded[0])
    with lock_a_row(server):
        dbtop("record", tmp_path / "r", *server.flags, "--count", 4, "--keep-literals")
    assert SECRET not in dbtop("report", tmp_path / "r").stdout
    assert SECRET in dbtop("report", tmp_path / "r", "--keep-literals").stdout


def test_the_report(recorded, tmp_path):
    path = shutil.copy(recorded[0], tmp_path / "r")
    mark = {"time": recorded[1][5]["time"], "author": "dba", "note": "a | b <img src=x> [c](d)\x1b"}
    (tmp_path / "r.marks").write_text(json.dumps(mark) + '\n{"half')
    report = dbtop("report", path).stdout
    parts = ("## Timeline", "row_lock ends", "KILL", "## Disks", "## Redo", "lock_wait_suspend_thread")
    assert [part for part in parts if part not in report] == [], report
    from markdown_it import MarkdownIt

    html = MarkdownIt("commonmark").enable("table").render(report)
    assert "<td>a | b &lt;img src=x&gt; [c](d)?</td>" in html


def test_a_recording_is_continued_with_its_gap_marked(recorded, server, tmp_path):
    path = shutil.copy(recorded[0], tmp_path / "r")
    before = records("replay", path)
    dbtop("record", path, *server.flags, "--count", 3, "--interval", 0.1)
    after = dbtop("replay", path, "--format", "json")
    assert [json.loads(line) for line in after.stdout.splitlines()][:-3] == before
    assert "gap" in after.stderr


def test_other_files_are_refused_and_left_alone(recorded, tmp_path):
    (tmp_path / "text").write_text("precious")
    (tmp_path / "link").symlink_to(recorded[0])
    (tmp_path / "dangling").symlink_to(tmp_path / "target")
    with closing(sqlite3.connect(tmp_path / "sqlite")) as other:
        other.execute("CREATE TABLE t (a)")
    refusals = {
        "text": "left as it is",
        "sqlite": "left as it is",
        "link": "symbolic",
        "dangling": "symbolic",
    }
    if os.geteuid() == 0:
        os.chown(shutil.copy(recorded[0], tmp_path / "theirs"), 4242, -1)
        refusals["theirs"] = "another user"
    contents = {path: path.read_bytes() for path in tmp_path.iterdir() if path.exists()}
    for name, cause in refusals.items():
        assert cause in dbtop("record", tmp_path / name, *NO_SERVER, "--count", 1, status=1).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.exists()} == contents


@pytest.mark.parametrize("batches", [1, pytest.param(25, marks=[pytest.mark.matrix, pytest.mark.timeout(900)])])
def test_a_kill_at_a_random_moment_loses_at_most_five_seconds(tmp_path, batches):
    chance = random.Random(batches)
    paths, longest = [tmp_path / f"r{n}" for n in range(4)], 0
    for _ in range(batches):
        recorders = [subprocess.Popen([DBTOP, "record", path, *NO_SERVER], stderr=subprocess.DEVNULL) for path in paths]
        until(lambda started=recorders: all(psutil.Process(r.pid).children() for r in started), "the writers")
        until(lambda: all(path.exists() for path in paths), "the files")
        began = time.time()
        killed = []
        for recorder, delay in zip(recorders, sorted(chance.uniform(0, 11) for _ in paths), strict=True):
            time.sleep(max(0, began + delay - time.time()))
            for process in (*psutil.Process(recorder.pid).children(), recorder):
                process.kill()
            killed.append(time.time())
            recorder.wait()
        for path, moment in zip(paths, killed, strict=True):
            last = max((record["time"] for record in records("replay", path)), default=0)
            longest = max(longest, moment - max(last, began))
    print(f"The most that {4 * batches} kills lost was {longest:.1f} s")
    assert longest <= 5


def test_a_frozen_output_disk_holds_up_neither_ticks_nor_quitting():
    with LoopDisk(64) as disk:
        path = disk.mount / "r"
        with watching(
            *NO_SERVER, "--interval", 0.2, "--record", path, "--min-free", 0, stderr=subprocess.PIPE
        ) as watcher:
            watcher.first(bool, "a record")
            (writer,) = psutil.Process(watcher.process.pid).children()
            with disk.frozen():
                until(lambda: writer.status() == "disk-sleep", "the writer to hang")
                watcher.first(bool, "a later record", time.monotonic() + 1)
                watcher.process.terminate()
                assert (watcher.process.wait(5), "is stalled" in watcher.process.stderr.read()) == (1, True)
            until(lambda: not writer.is_running() or writer.status() == "zombie", "the writer to finish")
        assert len(records("replay", path)) >= len(watcher.records)


def test_what_overflows_the_queue_is_recorded_as_a_gap():
    settings = Settings([Option("socket", "/nonexistent/socket", COMMAND_LINE)])
    with LoopDisk(64) as disk, closing(Engine(Locator(settings), LiveOptions(interval_s=0.002))) as engine:
        recorder = Recorder(RecordingOptions(bytes(disk.mount / "r")), queue_bytes=50_000)
        steps, times = engine.steps(), []

        def record_until(condition):
            for stepped in steps:
                recorder.add(stepped)
                times.append(stepped.tick.time)
                if condition(recorder.notes(stepped.tick)):
                    return

        with disk.frozen():
            record_until(lambda notes: notes)
            end = len(times) + 20
            record_until(lambda _: len(times) > end)
        record_until(lambda notes: not notes)
        assert recorder.close(10) is None
        with closing(FileReader(str(disk.mount / "r"))) as reader:
            replayed = list(Cursor(reader))
    gaps = [n for n, stepped in enumerate(replayed) if stepped.after_gap]
    assert [stepped.tick.time for stepped in replayed[: gaps[0]]] == times[: gaps[0]]
    assert len(replayed) < len(times) - 20
    assert replayed[-1].tick.time == times[-1]


@pytest.mark.parametrize("floor", ["0", "8M"])
def test_a_full_disk_pauses_recording_and_nothing_is_lost(floor):
    with LoopDisk(64) as disk:
        flags = ["--interval", 0.05, "--record", disk.mount / "r", "--min-free", floor]
        with watching(*NO_SERVER, *flags, stderr=subprocess.PIPE) as watcher:
            watcher.first(bool, "a record")
            with disk.full():
                assert any("Recording " in line for line in watcher.process.stderr)
            watcher.process.terminate()
            assert watcher.process.wait() == 0
        assert len(records("replay", disk.mount / "r")) >= len(watcher.records)


def test_the_trigger_samples_stacks_and_metrics_pass_promtool(server, tmp_path):
    root("for the sampler")
    trigger = ["--variable", "Threads_connected", "--threshold", 0, "--cycles", 3, "--incidents-only"]
    said = dbtop(
        "record",
        tmp_path / "r",
        *server.flags,
        *trigger,
        "--interval",
        0.3,
        "--count",
        9,
        "--metrics",
        tmp_path / "m.prom",
    )
    sampled = [bool(record["stacks"]) for record in records("replay", tmp_path / "r")]
    assert (sampled[:2], any(sampled), "shares its device" in said.stderr) == ([False, False], True, True)
    promtool = unpacked("prometheus") / "usr/bin/promtool"
    metrics = (tmp_path / "m.prom").read_text()
    checked = subprocess.run([promtool, "check", "metrics"], input=metrics, capture_output=True, text=True)
    assert (checked.returncode, checked.stderr) == (0, "")
    assert 'dbtop_finding{cause="row_lock"} 0.0' in metrics
    assert "dbtop_redo_stall_at_bytes 87417344.0" in metrics


def test_a_server_that_stops_answering_is_sampled(server, tmp_path):
    root("for the sampler")
    server.process.send_signal(signal.SIGSTOP)
    try:
        dbtop("record", tmp_path / "r", *server.flags, "--count", 4, "--incidents-only")
    finally:
        server.process.send_signal(signal.SIGCONT)
    last = records("replay", tmp_path / "r")[-1]
    assert (last["server"]["state"], causes(last), bool(last["stacks"])) == ("unresponsive", ["unknown"], True)


def test_a_follower_keeps_up_and_a_second_recorder_is_refused(tmp_path):
    with running(DBTOP, "record", tmp_path / "r", *NO_SERVER, "--interval", 0.2, stderr=subprocess.DEVNULL):
        until((tmp_path / "r-wal").exists, "the recording")
        assert "Another dbtop" in dbtop("record", tmp_path / "r", *NO_SERVER, status=1).stderr
        began = time.time()
        assert records("replay", "--follow", tmp_path / "r", "--from", began + 1, "--count", 1)[0]["time"] > began


def test_a_writer_that_dies_is_noticed(tmp_path):
    with watching(*NO_SERVER, "--interval", 0.1, "--record", tmp_path / "r", stderr=subprocess.PIPE) as watcher:
        watcher.first(bool, "a record")
        psutil.Process(watcher.process.pid).children()[0].kill()
        assert (watcher.process.wait(5), "has ended" in watcher.process.stderr.read()) == (1, True)
