"""How long single requests take, from their entry into the block layer until their completion."""

import math
from collections.abc import Iterable
from typing import ClassVar

from msgspec import Struct

from ..streams import Observation

STEPS = 4
"""Buckets for each doubling."""

Histogram = dict[int, int]
"""Requests by bucket. Recordings store these, so a bucket's bounds never change."""


class Latencies(Struct, frozen=True, array_like=True, omit_defaults=True):
    write: Histogram = {}
    read: Histogram = {}
    one_in: int = 1
    """Of so many requests, one was traced."""


class LatenciesReading(Observation, frozen=True):
    stream: ClassVar[str] = "latencies"
    stale_s: ClassVar[float] = 11.0

    devices: dict[str, Latencies] = {}
    dropped: int = 0
    """Events that found no room."""


def bucket_of(nanoseconds: int) -> int:
    return int(STEPS * math.log2(nanoseconds / 1000)) if nanoseconds > 1000 else 0


def lowest_ms(bucket: float) -> float:
    return float(2 ** (bucket / STEPS) / 1000)


def percentile_ms(histogram: Histogram, share: float) -> float | None:
    left = share * sum(histogram.values())
    for bucket, count in sorted(histogram.items()):
        if left <= count:
            return lowest_ms(bucket + left / count)
        left -= count
    return None


def summed(histograms: Iterable[Histogram]) -> Histogram:
    total: Histogram = {}
    for histogram in histograms:
        for bucket, count in histogram.items():
            total[bucket] = total.get(bucket, 0) + count
    return total
