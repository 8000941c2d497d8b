"""How the times of the counted statements' calls are spread: by MySQL 8's histograms, or else by recent calls."""

import math
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from msgspec.structs import replace

from ...model.grants import PERFORMANCE_SCHEMA
from ...model.plan import Plan
from ...model.profile.calls import Calls
from ..budget import Budget
from ..mysql.channel import Channel, whole
from .gains import Gains
from .history import RecentCall
from .summary import Key

_TABLE = "performance_schema.events_statements_histogram_by_digest"
# The index is a scan of the summary for each digest, and spares the server the 450 rows of every other one.
_BUCKETS = (
    f"SELECT BUCKET_NUMBER, COUNT_BUCKET FROM {_TABLE} "
    "WHERE SCHEMA_NAME <=> {} AND DIGEST = '{}' AND COUNT_BUCKET > 0"
)
_CALM_EVERY_S, _MOST_DIGESTS, _MOST_LOOKED_AT = 9.5, 8, 20


class Tails:
    """A tail covers the calls since the one before, which on a calm server is several readings."""

    def __init__(self) -> None:
        self._read_at, self._most = -math.inf, _MOST_DIGESTS
        self._budget = Budget(0.005, burst_s=0.1)
        self._since: Gains = {}
        self._histograms: dict[Key, Counter[int]] = {}

    def are_due(self, gains: Gains, plan: Plan) -> bool:
        """Takes every reading's exact gains."""
        for key, calls in gains.items():
            self._since[key] = self._since[key] + calls if key in self._since else calls
        is_close, self._most = plan.tails or plan.figures_closely, _MOST_LOOKED_AT if plan.tails else _MOST_DIGESTS
        if plan.sparingly or not self._budget.allows():
            self._since, self._histograms = {}, {}
        return bool(self._since) and (is_close or time.monotonic() - self._read_at >= _CALM_EVERY_S)

    def add_counted(self, channel: Channel, gains: Gains, digests: Mapping[str, Collection[Key]]) -> None:
        since, last, self._histograms = self._taken(), self._histograms, {}
        leaders = sorted(gains, key=lambda key: -since[key].seconds)
        wanted = [(own, key) for own in leaders for key in digests.get(own[0], ()) if (key[0] or "") == own[1]]
        tails: dict[tuple[str, str], Counter[int]] = {}
        for own, key in wanted[: self._most]:
            with channel.lock, self._budget.charged():
                self._histograms[key] = histogram_of(channel, key)
            if last.get(key):
                tails.setdefault(own, Counter()).update(self._histograms[key] - last[key])
        gains |= {own: replace(gains[own], tail=dict(tail)) for own, tail in tails.items()}

    def add_sampled(self, gains: Gains, recent: Iterable[RecentCall]) -> None:
        since, sampled = self._taken(), dict[tuple[str, str], Calls]()
        for call in recent:
            if (key := (call.statement, call.schema or "")) in gains and not call.procedure:
                sampled[key] = sampled.get(key, Calls()) + call.calls
        for key, calls in sampled.items():
            count = since[key].count
            tail = {bucket: own for bucket, share in calls.tail.items() if (own := round(share * count / calls.count))}
            gains[key] = replace(gains[key], tail=tail, untailed=max(0, count - calls.timed))

    def _taken(self) -> Gains:
        since, self._since, self._read_at = self._since, {}, time.monotonic()
        return since


def histogram_of(channel: Channel, key: Key) -> Counter[int]:
    """Since the server first saw the digest. Two of its buckets make one of a tail."""
    schema, digest = key
    name = "NULL" if schema is None else f"_utf8mb4 X'{schema.encode().hex()}'"
    rows = channel.try_ask(_BUCKETS.format(name, digest), PERFORMANCE_SCHEMA, _TABLE) if digest.isalnum() else None
    histogram: Counter[int] = Counter()
    for bucket, calls in rows or ():
        histogram[math.ceil(whole(bucket) / 2)] += whole(calls)
    return histogram
