"""The calls of statements that only samples see, on a made-up clock."""

import random
import time

import pytest

from dbtop.collectors.statements.stopwatch import Stopwatch
from dbtop.model.profile.samples import CLIENT, ActivitySample, SessionInfo, SessionSample
from dbtop.model.profile.statements import counters_of

LOOKUP, REPORT = "SELECT a FROM t WHERE id = ?", "SELECT SUM(a) FROM t WHERE id > ?"
LIST_S, SECONDS = 0.001, 200


@pytest.mark.parametrize("report_s", [0.002, 0.003, 0.005, 0.02])
def test_a_statement_of_a_few_ms_is_not_given_the_calls_of_the_quick_ones(monkeypatch, report_s):
    statements = {LOOKUP: (1500, 0.0002), REPORT: (0.3 / report_s, report_s)}
    chance, clock, counts = random.Random(1), [0.0], dict.fromkeys(statements, 0)
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    watch = Stopwatch()
    watch.counted = ()
    for look in range(1, 10 * SECONDS + 1):
        clock[0] = at = look / 10
        caught = {n: text for n, (text, (rate, s)) in enumerate(statements.items()) if chance.random() < rate * s}
        ends = {n: at + chance.uniform(0, statements[text][1]) for n, text in caught.items()}
        watch.sampled(texts := {n: f"{text} {look}." for n, text in caught.items()}, caught, at)
        watch.note_load(ActivitySample(at, 0.1, tuple(SessionSample(SessionInfo(CLIENT, s)) for s in caught.values())))
        while watch.followed:
            clock[0] = max(clock[0] + LIST_S, watch.due_at())
            watch.listed({n: text for n, text in texts.items() if ends[n] > clock[0]}, watch.followed, clock[0])
        if not look % 20:
            uncounted = {counters_of(LOOKUP): 2 * sum(rate for rate, _ in statements.values())}
            for (text, _), calls in watch.gains(2, uncounted, 0, 0).items():
                counts[text] += calls.count
    for text, (rate, _) in statements.items():
        assert 0.5 < counts[text] / SECONDS / rate < 2, text


@pytest.mark.parametrize("is_one_call", [True, False])
def test_a_text_that_is_sent_again_and_again_is_not_timed_as_one_long_call(monkeypatch, is_one_call):
    monkeypatch.setattr(time, "monotonic", lambda: 4.0)
    watch = Stopwatch()
    watch.counted = ()
    watch.sampled({}, {}, 0.0)
    for at in (look / 10 for look in range(1, 40)):
        is_young = not is_one_call or at < 2
        watch.sampled({1: "the text"}, {1: REPORT} if is_young else {}, at)
        watch.note_load(ActivitySample(at, 0.1, (SessionSample(SessionInfo(CLIENT, REPORT)),)))
    watch.sampled({}, {}, 4.0)
    gains = watch.gains(4, {counters_of(REPORT): 1 if is_one_call else 70}, 0, 0)
    assert [calls.count for calls in gains.values()] == ([1] if is_one_call else [])


@pytest.mark.parametrize("call_s", [0.02, 0.055, 0.5, 60])
def test_the_calls_of_a_repeated_text_are_timed_by_their_ages(monkeypatch, call_s):
    chance, clock, count, reads = random.Random(1), [0.0], 0, []
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    watch = Stopwatch()
    watch.counted = ()
    for look in range(1, 600):
        clock[0] = at = look / 10
        texts = {n: "the text" for n in range(4) if call_s == 60 or (look + n) % 10}
        young = dict.fromkeys(texts, REPORT) if min(call_s, at) < 2 else {}
        watch.sampled(texts, young, at)
        watch.note_load(ActivitySample(at, 0.1, (SessionSample(SessionInfo(CLIENT, REPORT)),) * len(texts)))
        if repeating := watch.repeating(young):
            reads.append(at)
            watch.aged([(REPORT, chance.uniform(0, call_s)) for _ in repeating], at)
        if not look % 20:
            count += sum(calls.count for calls in watch.gains(2, {counters_of(REPORT): 2000}, 0, 0).values())
    if call_s == 60:
        assert not reads  # Calls that are stuck may be so on the storage.
    else:
        assert len(reads) < 60
        assert 0.7 < count / (58 * 3.6 / call_s) < 1.4
