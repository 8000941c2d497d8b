"""A calm server is sampled less often, and that still measures its first hiccup. The clock is simulated."""

import random
from types import SimpleNamespace

import pytest

from dbtop.collectors.profile import pace
from dbtop.model.plan import Plan, Wishes
from dbtop.model.profile.baseline import Baseline
from dbtop.model.profile.hiccups import Hiccups, advance_hiccups
from dbtop.model.profile.moments import Seen
from dbtop.model.profile.samples import CLIENT, ActivitySample, SessionInfo, SessionSample
from dbtop.model.waits import LOG_FLUSH

CALM = Plan(is_calm=True)


@pytest.fixture
def sampled(monkeypatch):
    """Gives the samples of so many seconds, of a server with `active(time)` connections at work."""
    random.seed(1)
    clock = SimpleNamespace(monotonic=lambda: clock.now)
    monkeypatch.setattr(pace, "time", clock)

    def samples(active, seconds, plan=CALM, *, may_vary=True):
        clock.now = 0.0
        own, found = pace.Pace(10, may_vary=may_vary), []
        while clock.now < seconds:
            clock.now += own.gap_s(plan)
            rows = tuple(SessionSample(SessionInfo(CLIENT), n + 1) for n in range(active(clock.now)))
            found.append(ActivitySample(clock.now, own.weigh(0.0, len(rows), by_sql=True), rows))
        return found

    return samples


@pytest.mark.parametrize(
    ("active", "plan", "may_vary", "rate"),
    [(0, CALM, True, 5.5), (1, CALM, True, 10), (8, CALM, True, 10), (0, Plan(), True, 10), (0, CALM, False, 10)],
)
def test_only_a_light_load_without_doubt_lowers_the_rate(sampled, active, plan, may_vary, rate):
    assert len(sampled(lambda _: active, 200, plan, may_vary=may_vary)) / 200 == pytest.approx(rate, rel=0.05)


def test_whoever_looks_closer_ends_the_calm():
    assert [wishes.added_to(CALM).is_calm for wishes in (Wishes(), Wishes(tails=True))] == [True, False]


def hiccups_in(samples):
    seen = [Seen(sample, [(row, LOG_FLUSH, None) for row in sample.rows]) for sample in samples]
    return advance_hiccups(Hiccups(), seen, Baseline(), has_cpu_to_spare=True).recent


@pytest.mark.parametrize(("length_s", "least", "most"), [(0.3, 0.9, 1), (0.5, 1, 1), (0.06, 0, 0)])
def test_the_first_freeze_is_seen(sampled, length_s, least, most):
    starts = [random.uniform(3, 4) for _ in range(200)]
    found = [hiccups_in(sampled(lambda t, start=start: 8 * (0 <= t - start < length_s), 6)) for start in starts]
    assert least <= sum(map(len, found)) / len(starts) <= most
    assert all(abs(hiccup.duration_s - length_s) < 0.16 for each in found for hiccup in each)


def test_the_load_is_not_biased_by_the_samples_that_follow_a_crowd(sampled):
    chance = random.Random(2)
    active = [sum(chance.random() < 0.01 for _ in range(25)) for _ in range(200_100)]
    samples = sampled(lambda time: active[int(100 * time)], 2000)
    assert sum(sample.weight * sample.active for sample in samples) / 2000 == pytest.approx(0.25, rel=0.05)
