"""When to sample, and how much time each sample stands for."""

import math
import random
import time
from collections import deque

from ...model.plan import Plan
from ..budget import SPARING_PRICE

_SHARE, _MOST_SHARE = 0.035, 0.05
_LONGEST_WANTED_GAP_S = 0.9
_LATE_S, _CLOSELY = 1.0, 3
# A freeze of 0.3 s then still has a sample in it, and time for those that follow at once to measure it.
_CALM_GAP_S, _CALM_SPREAD, _FOLLOWING_GAP_S, _FOLLOWED_S = 0.18, 0.25, 0.04, 0.5
_LIGHT_LOAD, _LOAD_FADES_S = 0.6, 3.0
_CROWD, _DOUBT_AFTER_S, _DOUBT_S = 2, 0.1, 10.0


class Pace:
    """Both kinds of sample share it, so that no time is counted twice when one takes over from the other."""

    def __init__(self, rate: float, *, may_vary: bool = False) -> None:
        self.rate, self.least_gap_s, self._may_vary = rate, 0.0, may_vary
        self._costs: deque[float] = deque([0.0, 0.0], maxlen=10)
        self._mean_gap_s = 1 / rate if rate else 0.0
        self._last_at = self._sql_at = self._due_at = time.monotonic()
        self._load, self._crowded_since, self._doubt_until = 0.0, math.inf, -math.inf

    @property
    def has_sql(self) -> bool:
        """Whether looks at the process list keep coming."""
        return time.monotonic() - self._sql_at < max(0.5, 2 * self._mean_gap_s)

    @property
    def sees_calm(self) -> bool:
        """The samples tell of a trouble's start a tick before the plan can."""
        return self.has_sql and self._load < _LIGHT_LOAD and time.monotonic() >= self._doubt_until

    def gap_s(self, plan: Plan) -> float:
        """Random, so that samples never lock on to periodic work."""
        costs, now = self._costs, time.monotonic()
        cost_s = (sum(costs) - max(costs)) / (len(costs) - 1)  # The dearest may have loaded symbols.
        share = _SHARE / SPARING_PRICE if plan.sparingly else _SHARE / 2 if plan.cores_are_full else _SHARE
        wanted_s = min(_LONGEST_WANTED_GAP_S, cost_s / share)
        full_s, spread = 1 / (self.rate * (_CLOSELY if plan.samples_closely and self._may_vary else 1)), 0.5
        if plan.is_calm and self._may_vary and full_s < _CALM_GAP_S:
            if 0 <= now - self._crowded_since < _FOLLOWED_S:
                return max(_FOLLOWING_GAP_S, cost_s / _MOST_SHARE, self.least_gap_s)
            if self.sees_calm:
                full_s, spread = _CALM_GAP_S, _CALM_SPREAD
        self._mean_gap_s = max(full_s, wanted_s, cost_s / _MOST_SHARE, self.least_gap_s * self.has_sql)
        # At the full rate, a sample's own time is part of the gap. Beyond it, a slow sample is one more reason to wait.
        sampled_s = min(max(0.0, now - self._due_at), full_s / 4) if self._mean_gap_s == full_s else 0.0
        self._due_at = now + self._mean_gap_s * random.uniform(1 - spread, 1 + spread) - sampled_s
        return self._due_at - now

    def weigh(self, cost_s: float, active: float, *, by_sql: bool) -> float:
        """The time since the last sample, without any in which dbtop itself was stopped."""
        now, was_calm = time.monotonic(), self.sees_calm
        weight, self._last_at = min(now - self._last_at, 1.5 * self._mean_gap_s + _LATE_S), now
        self._costs.append(cost_s)
        self._load += (active - self._load) * min(1.0, weight / _LOAD_FADES_S)
        if active < _CROWD:
            self._crowded_since = math.inf
        elif was_calm:
            self._crowded_since = min(now, self._crowded_since)
        if now - self._crowded_since >= _DOUBT_AFTER_S:
            self._doubt_until = now + _DOUBT_S
        if by_sql:
            self._sql_at = now
        return max(round(weight, 4), 0.0001)
