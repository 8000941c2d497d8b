"""What is kept, on long runs made by hand, and the recordings that every release must open."""

import os
import random
import re
from pathlib import Path

from msgspec import msgpack
from msgspec.structs import replace

from dbtop.feed.memory_recording import MemoryRecording
from dbtop.feed.queries import Chart, Sum, whole_result
from dbtop.feed.recorder import Recorder
from dbtop.feed.recorder_messages import RecordingOptions
from dbtop.feed.sums import SegmentSums
from dbtop.model.profile.samples import CLIENT, ActivitySample, SessionInfo, SessionSample
from dbtop.model.sample import HostReading
from dbtop.model.step import State, Stepped, step
from dbtop.recording.backlog import Backlog
from dbtop.recording.entries import EntryMaker
from lab.programs import dbtop, records
from lab.recordings import DEMO, alter, steps_of
from lab.synthetic import EPOCH, sample_of, status_sample
from lab.watching import causes


def run(seconds, stalls=()):
    state = State()
    for at in range(seconds):
        counters = {"questions": at**3, "threads_connected": 10 * any(start <= at < start + 5 for start in stalls)}
        before, sample = state, status_sample(at, counters, {"max_connections": "10"}, priming=at == 0)
        state, tick, _ = step(before, sample)
        yield Stepped(before, sample, tick)


def test_memory_keeps_fifteen_minutes_and_the_findings_in_them():
    memory = MemoryRecording("history", most_s=900)
    for stepped in run(3000, stalls=(100, 2500)):
        memory.add(stepped)
    span = memory.reader.span()
    assert 900 <= span.end - span.start < 960
    assert [change.time - EPOCH for change in memory.reader.changes() if change.incident] == [2501]


def test_the_screens_sums_go_with_the_history():
    memory = MemoryRecording("history", most_s=300)
    sums, kept = SegmentSums(memory.reader), []
    for at, stepped in enumerate(run(1500)):
        memory.add(stepped)
        if at % 100 == 99:
            whole_result(Sum(EPOCH + at - 200, EPOCH + at, ("wait",)), sums)
            whole_result(Chart(EPOCH, EPOCH + at, 5), sums)
            kept.append({segment.first for each in (sums._wholes, sums._parts) for segment, _ in each._sums})
            assert min(kept[-1]) >= memory.reader.span().first
    assert len(kept[-1]) >= 4


def test_a_size_limit_holds():
    memory = MemoryRecording("history", most_bytes=200_000)
    for stepped in run(20_000):
        memory.add(stepped)
    span = memory.reader.span()
    assert (span.last, span.last - span.first > 500) == (19_999, True)
    size = "SELECT page_size * page_count FROM pragma_page_size, pragma_page_count"
    assert 150_000 < memory._database.execute(size).fetchone()[0] <= 200_000


def test_incidents_only_keeps_the_minutes_before_and_one_after():
    backlog, maker, written = Backlog(before_s=120), EntryMaker(keep_literals=False), []
    for stepped in run(3000, stalls=(1000, 2000)):
        backlog.add(maker.make(stepped))
        written += (due := backlog.due())
        backlog.remove(len(due))
    times = [entry.time - EPOCH for entry in written]
    assert times == [*range(840, 1068), *range(1860, 2068)]
    assert [(entry.time - EPOCH, bool(entry.opening)) for entry in written if entry.after_gap] == [
        (840, True),
        (1860, True),
    ]


def crowded(seconds):
    """A look has 128 long statements, and each tick has others, which hardly compress."""
    state, chance = State(), random.Random(1)
    for at in range(seconds):
        rows = tuple(SessionSample(SessionInfo(CLIENT, chance.randbytes(500).hex())) for _ in range(128))
        before, sample = state, sample_of(at, *(ActivitySample(EPOCH + at - n / 3, 1 / 3, rows) for n in range(3)))
        state, tick, _ = step(before, sample)
        yield Stepped(before, sample, tick)


def test_a_crowded_server_keeps_the_minutes_before_an_incident():
    backlog, maker = Backlog(before_s=120), EntryMaker(keep_literals=False)
    for stepped in crowded(200):
        backlog.add(entry := maker.make(stepped))
    backlog.add(replace(entry, incident="row_lock"))
    assert len(backlog.due()) > 120


def test_ticks_that_come_all_at_once_are_all_written(tmp_path):
    recorder = Recorder(RecordingOptions(os.fsencode(tmp_path / "r"), keep_literals=False), queue_bytes=1 << 30)
    for stepped in list(crowded(300)):
        recorder.add(stepped)
    assert recorder.close(None) is None
    assert alter(tmp_path / "r", "SELECT sum(count) FROM chunks") == [(300,)]


def test_the_demo_is_small_real_and_anonymous():
    leading = [causes(record)[0] for record in records("demo") if record["findings"]]
    assert list(dict.fromkeys(leading)) == ["full_scan", "row_lock", "fs_frozen", "io_throttled", "redo_full"]
    shipped = Path(__file__).parents[2] / "recording/demo.dbtop"
    assert shipped.stat().st_size < 10**6
    samples = [stepped.sample for stepped in steps_of(shipped)]
    everything = repr([msgpack.decode(raw) for s in samples for stream in s.streams.values() for raw in stream])
    assert set(re.findall(r"'(/\w+)", everything)) <= {"/opt", "/proc", "/sys", "/tmp", "/usr", "/var"}
    assert set(re.findall(r"hostname': '(\w+)", everything)) == {"db1"}
    assert {host.name for sample in samples for host in sample.all(HostReading)} == {"db1"}


def test_no_size_is_advised_for_a_burst_by_the_calm_before_it():
    found = [each for record in records("demo") for each in record["findings"] if each["cause"] == "redo_full"]
    assert found and not any("capacity=64M" in each["advice"] for each in found)


def test_times_of_day_mean_the_last_such_stretch():
    day = "".join(f"TS {1_700_006_400 + 1800 * n}\n8 0 sda {f'{n} ' * 11}\n" for n in range(54))  # Up to 02:30 UTC.
    found = records("replay", "-", "--from", "3:00", "--to", "03:45", input=day, env={**os.environ, "TZ": "UTC"})
    assert [record["time"] - 1_700_006_400 for record in found] == [3 * 3600, 3.5 * 3600]
    assert "is not a time" in dbtop("replay", DEMO, "--from", "03:10:00Z", status=2).stderr
