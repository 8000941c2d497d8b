"""Damage costs only the damaged part, and says so."""

import json
import random

import pytest

from dbtop.cli import replay
from dbtop.feed import cursor
from dbtop.model.errors import DbtopError
from dbtop.model.profile.samples import ActivitySample
from dbtop.recording.format import pack
from lab.programs import dbtop, records
from lab.recordings import DEMO, alter, copy_of, steps_of, write_recording
from lab.synthetic import EPOCH, sample_of

CHUNK = 30
BOMB = pack(bytes(200 << 20), 1)
PAGE = 2048


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The demo's real ticks, as today's recorder writes them."""
    path = tmp_path_factory.mktemp("whole") / "r"
    write_recording(path, [stepped.sample for stepped in steps_of(DEMO)])
    return path, [stepped.tick.time for stepped in steps_of(path)]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("PRAGMA user_version = 3", "Upgrade dbtop"),
        ("PRAGMA application_id = 7", "not a dbtop recording"),
        ("UPDATE chunks SET samples = zeroblob(17000000) WHERE first = 0", "past the limit"),
        ("UPDATE segments SET state = :bomb", "past the limit"),
        ("UPDATE chunks SET samples = substr(samples, 1, 40)", "is damaged"),
        ("UPDATE chunks SET samples = 'text', count = 'x'", "is damaged"),
        ("DROP TABLE changes", "is damaged"),
    ],
)
def test_what_cannot_be_read_gets_a_clear_message(whole, tmp_path, damage, cause):
    path = copy_of(whole[0], tmp_path)
    alter(path, "DELETE FROM states")
    alter(path, damage, bomb=BOMB)
    for command in ("replay", "report"):
        assert cause in dbtop(command, path, status=1).stderr


@pytest.mark.parametrize(
    "damage", ["DROP TABLE states", "UPDATE states SET state = :bomb", "UPDATE states SET state = x'0200'"]
)
def test_a_damaged_cache_costs_nothing(whole, tmp_path, damage):
    path, start = copy_of(whole[0], tmp_path), whole[1][70]
    alter(path, damage, bomb=BOMB)
    assert records("replay", path, "--from", start) == records("replay", whole[0], "--from", start)


@pytest.mark.parametrize("size", [10, 99, 5000])
def test_a_stump(whole, tmp_path, size):
    (tmp_path / "r").write_bytes(whole[0].read_bytes()[:size])
    assert "is truncated" in dbtop("replay", tmp_path / "r", status=1).stderr


@pytest.mark.parametrize("missing", [1, 16384, 50_000])
def test_without_its_end_the_start_replays(whole, tmp_path, missing):
    path, times = whole
    (tmp_path / "r").write_bytes(path.read_bytes()[:-missing])
    said = dbtop("replay", tmp_path / "r", "--format", "json")
    kept = [json.loads(line)["time"] for line in said.stdout.splitlines()]
    assert "is truncated" in said.stderr
    assert kept[:40] == times[1:41]
    assert len(kept) >= len(times) * (1 - missing / path.stat().st_size) - 2 * CHUNK
    assert "## Timeline" in dbtop("report", tmp_path / "r").stdout


def test_wherever_it_is_cut_it_keeps_nearly_all_before(whole, tmp_path):
    data = whole[0].read_bytes()
    for size in range(len(data) // 3, len(data), 2 * PAGE):
        (tmp_path / "r").write_bytes(data[:size])
        kept = [stepped.tick.time for stepped in steps_of(tmp_path / "r")]
        assert kept[:20] == whole[1][:20]
        assert len(kept) >= len(whole[1]) * size / len(data) - 2.5 * CHUNK, size


def test_a_flipped_bit_in_a_chunk_costs_that_chunk(whole, tmp_path):
    path, times = whole
    ((count, blob),) = alter(path, f"SELECT count, samples FROM chunks WHERE first = {CHUNK}")
    data = bytearray(path.read_bytes())
    data[data.index(blob[-200:-150])] ^= 4
    (tmp_path / "r").write_bytes(data)
    assert [stepped.tick.time for stepped in steps_of(tmp_path / "r")] == times[:CHUNK] + times[CHUNK + count :]
    report = dbtop("report", tmp_path / "r")
    assert ("is damaged" in report.stderr, "redo_full" in report.stdout) == (True, True)


def test_no_flipped_bit_crashes_and_few_cost_more_than_a_chunk(whole, tmp_path):
    path, times = whole
    chance, lost = random.Random(1), []
    for n in range(30):
        data = bytearray(path.read_bytes())
        # Half go to the headers of pages, where they do the most harm.
        at = chance.randrange(len(data) // PAGE) * PAGE + chance.randrange(PAGE if n % 2 else 16)
        data[at] ^= 1 << chance.randrange(8)
        (tmp_path / "r").write_bytes(data)
        try:
            lost.append(len(set(times) - {stepped.tick.time for stepped in steps_of(tmp_path / "r")}))
        except DbtopError:
            lost.append(len(times))
    assert sum(count > 2 * CHUNK for count in lost) <= 3, lost


def test_a_fault_in_the_model_is_not_blamed_on_the_file(whole, monkeypatch):
    def broken(*_):
        raise ValueError("a slip")

    monkeypatch.setattr(cursor, "step", broken)
    with pytest.raises(ValueError, match="a slip"):
        replay.run([str(whole[0]), "--format", "json"])


def test_a_recording_with_a_damaged_chunk_is_continued(whole, tmp_path):
    path = copy_of(whole[0], tmp_path)
    alter(path, "DELETE FROM rollups")
    alter(path, "UPDATE chunks SET samples = substr(samples, 1, 40) WHERE first = 0")
    write_recording(path, (sample_of(at, ActivitySample(EPOCH + at, 1.0)) for at in range(130)))
    assert [stepped.tick.time - EPOCH for stepped in steps_of(path)[-130:]] == list(range(130))
    said = dbtop("profile", path, "--from", EPOCH - 1, "--to", EPOCH + 130, "--format", "json")
    assert json.loads(said.stdout)["watched_s"] == 130


def test_a_file_whose_tree_is_damaged_is_not_continued(whole, tmp_path):
    ((root,),) = alter(whole[0], "SELECT rootpage FROM sqlite_master WHERE name = 'rollups'")
    data = bytearray(whole[0].read_bytes())
    data[(root - 1) * PAGE] ^= 0x40
    (tmp_path / "r").write_bytes(data)
    said = dbtop("record", tmp_path / "r", "--no-defaults", "-S", tmp_path / "socket", "--count", 1, status=1).stderr
    assert "is damaged" in said and "Record to a new file" in said
