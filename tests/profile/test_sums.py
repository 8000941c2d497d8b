"""Sums over looks that are made by hand, so that the right answer is known."""

import math
import random
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from dbtop.model.profile.aggregate import MOST_ROWS, OTHERS, aggregate
from dbtop.model.profile.calls import Calls, DigestReading
from dbtop.model.profile.samples import CLIENT, ActivitySample, SessionInfo, SessionSample, ThreadState
from dbtop.model.stacks.folding import folded
from dbtop.model.stacks.sweep import Frame, KernelState, Stack
from dbtop.recording.files import FileReader
from dbtop.recording.rollups import profile_between
from lab.programs import dbtop, records
from lab.recordings import alter, copy_of, write_recording
from lab.synthetic import EPOCH, sample_of

RUNNING, READING = ThreadState(KernelState("R")), ThreadState(KernelState("D", "pread64", file="/data/t.ibd"))
SCAN = SessionSample(SessionInfo(CLIENT, "SELECT \x1b[2J scan", "executing", "app"), 1, 11, RUNNING)
READ = SessionSample(SessionInfo(CLIENT, "SELECT read", "statistics", "batch"), 2, 12, READING)
NAP = SessionSample(SessionInfo(CLIENT, "DO SLEEP(?)", "User sleep", "app"), 3)


def clock(at):
    return time.strftime("%H:%M:%S", time.localtime(EPOCH + at))


def looks_before(at, rows):
    return [ActivitySample(EPOCH + at - 0.05 - n / 10, 0.1, rows(n)) for n in reversed(range(10))]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Five minutes. The scan always runs, the read half the time, and from the fourth minute on, three naps."""
    path = tmp_path_factory.mktemp("sums") / "r"

    def sample(at):
        return sample_of(at, *looks_before(at, lambda n: (SCAN, *[READ] * (n % 2), *[NAP] * 3 * (at > 180))))

    write_recording(path, [sample_of(0, priming=True), *map(sample, range(1, 301))])
    return path


def loads(profile, *by):
    return {tuple(row[name] for name in by): row["load"] for row in profile["rows"]}


def test_a_range_by_any_columns(recording):
    (profile,) = records("profile", recording, "--from", EPOCH + 150, "--to", EPOCH + 270, "--by", "user,wait,file")
    assert list(loads(profile, "user", "wait", "file").items()) == [
        (("app", "sleep", None), 2.25),
        (("app", "CPU", None), 1),
        (("batch", "disk read", "/data/t.ibd"), 0.5),
    ]
    assert (profile["from"] - EPOCH, profile["to"] - EPOCH, profile["load"]) == (150, 270, 3.75)
    assert [row["share"] for row in profile["rows"]] == pytest.approx([0.6, 0.2667, 0.1333])


def test_one_range_against_another(recording):
    flags = [recording, "--to", EPOCH + 100, "--vs", f"{EPOCH + 200}.."]
    changes = {row["wait"]: row["change"] for row in records("profile", *flags)[0]["rows"]}
    assert changes == {"CPU": 0, "disk read": 0, "sleep": -3}
    text = dbtop("profile", *flags).stdout
    assert ("DO SLEEP(?)" in text.splitlines()[3], "\x1b" in text) == (True, False)


def test_cached_sums_equal_those_from_the_looks(recording, tmp_path):
    stale, chance = copy_of(recording, tmp_path), random.Random(1)
    alter(stale, "UPDATE rollups SET model = 'another', waits = sessions")
    assert len(alter(recording, "SELECT 1 FROM rollups")) == 5
    with closing(FileReader(str(recording))) as cached, closing(FileReader(str(stale))) as raw:
        for by in (["wait"], ["statement"], ["user", "file"], ["wait", "stack"]):
            start, end = EPOCH + chance.uniform(-9, 100), EPOCH + chance.uniform(190, 310)
            sums = [profile_between(reader, by, start, end) for reader in (cached, raw)]
            assert sums[0].spent_s == pytest.approx(sums[1].spent_s)


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        (["--by", "wait,query"], 2, "'query' is not one of wait, statement, user, host, schema, file, function"),
        (["--by", ""], 2, "is not one of wait"),
        (["--from", EPOCH + 9, "--to", EPOCH + 9], 2, "It covers"),
        (["--from", EPOCH + 9, "--to", EPOCH + 5], 2, "It covers"),
        (["--from", EPOCH + 999], 1, "It covers"),
        (["--to", EPOCH - 999], 1, "It covers"),
        (["--vs", f"{EPOCH - 999}..{EPOCH - 900}"], 1, "It covers"),
        (["--from", clock(900)], 1, "It covers"),
        (["--from", clock(60), "--to", clock(30)], 2, "its end must come after its start"),
        (["--from", "0310"], 2, "is not a time such as 03:10"),
        (["--vs", "03:00"], 2, "such as 02:00..03:00"),
        (["--seconds", 3], 2, "--from and --to"),
    ],
)
def test_an_error_says_what_is_valid(recording, flags, status, said):
    assert said in dbtop("profile", recording, *flags, status=status).stderr


@given(
    st.lists(st.tuples(st.floats(0.01, 2), st.lists(st.sampled_from([SCAN, READ, NAP])), st.floats(1, 40)), min_size=1)
)
def test_load_is_the_weighted_mean_however_it_is_grouped(taken):
    looks = [ActivitySample(n, weight, tuple(rows), scale) for n, (weight, rows, scale) in enumerate(taken)]
    mean = sum(weight * len(rows) * scale for weight, rows, scale in taken) / sum(weight for weight, *_ in taken)
    assert [aggregate(looks, by).load for by in (["wait"], ["user", "statement"])] == pytest.approx([mean, mean])


@pytest.mark.matrix
def test_a_hundred_thousand_statements_make_a_bounded_profile_with_the_whole_load(tmp_path):
    def sample(at):
        return sample_of(
            at,
            *looks_before(
                at, lambda n: (SCAN, *(SessionSample(SessionInfo(CLIENT, f"{at} {n} {k}")) for k in range(10)))
            ),
        )

    write_recording(tmp_path / "r", map(sample, range(1000)))
    with closing(FileReader(str(tmp_path / "r"))) as reader:
        profile = profile_between(reader, ["statement"], -math.inf, math.inf)
    assert (len(profile.spent_s) <= MOST_ROWS, profile.load) == (True, pytest.approx(11))
    assert [key for (key,), _ in profile.loads()[:2]] == [OTHERS, SCAN.work.statement]


def test_a_stray_stack_tells_of_the_cpu_and_of_no_statement():
    def stack(name):
        return folded(Stack((Frame(1, name),)), None)

    known = SessionSample(SCAN.work, 1, 11, ThreadState(KernelState("R"), stack("scan")))
    brief = SessionSample(SessionInfo(CLIENT, "SELECT ?"), 2, 12, was_brief=True, stray=stack("parse"))
    looks = [ActivitySample(0, 1, (known, brief))]
    assert aggregate(looks, ["function"]).spent_s == {("scan",): 1, ("parse",): 1}
    assert set(aggregate(looks, ["statement", "function"]).spent_s) == {
        (SCAN.work.statement, "scan"),
        ("SELECT ?", None),
    }


def test_both_sides_of_a_clock_that_was_set_back(tmp_path):
    def sample(at):
        shown = at - 3600 * (at >= 150)
        return replace(sample_of(shown, *looks_before(shown, lambda _: (SCAN,))), at=at)

    write_recording(tmp_path / "r", map(sample, range(400)))
    for flags, watched_s in (
        ((), 400),
        (("--from", EPOCH + 125, "--to", EPOCH + 145), 20),
        (("--from", EPOCH - 3445, "--to", EPOCH - 3425), 20),
    ):
        assert records("profile", tmp_path / "r", *flags)[0]["watched_s"] == watched_s


def test_a_statements_calls_are_not_given_to_each_of_its_users(tmp_path):
    rows = (NAP, replace(NAP, work=replace(NAP.work, user="batch")), SCAN)
    calls = {row.work.statement: Calls(10, 1.0, 0) for row in rows}
    samples = (sample_of(at, *looks_before(at, lambda _: rows), DigestReading(EPOCH + at, 1, calls)) for at in range(5))
    write_recording(tmp_path / "r", samples)
    (profile,) = records("profile", tmp_path / "r", "--by", "user,statement")
    assert [row["calls_per_s"] for row in profile["rows"]] == [None, None, 10]
