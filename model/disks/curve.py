"""Throughput and latency against queue length, and the knee in that curve."""

import math
from itertools import pairwise

from msgspec import Struct

from .baseline import size_class
from .counters import Rates

_BUSY_PCT = 70  # Below this, throughput shows the demand and not the device.
_PLATEAU = 0.85
_REMEMBERED_S = 30.0


class Point(Struct, frozen=True, array_like=True):
    queue: int
    """A power of two."""
    iops: float
    await_ms: float
    seconds: float


Curve = tuple[Point, ...]


def workload_of(rates: Rates) -> str | None:
    """Only intervals with a like mix of requests belong on one curve."""
    if not rates.iops or (rates.util_pct or 0) < _BUSY_PCT or (rates.queue or 0) < 0.5:
        return None
    reads = (rates.read.iops or 0) / rates.iops
    mix = "reads" if reads > 0.8 else "writes" if reads < 0.2 else "mixed"
    return f"{2 ** size_class(rates.bytes_per_s / rates.iops) / 1024:g} KiB {mix}"


def extended(curve: Curve, rates: Rates, seconds: float) -> Curve:
    queue = 2 ** max(0, round(math.log2(rates.queue or 1)))
    await_ms = sum((flow.iops or 0) * (flow.await_ms or 0) for flow in (rates.read, rates.write)) / rates.iops
    points = {point.queue: point for point in curve}
    old = points.get(queue, Point(queue, 0, 0, 0))
    total = min(old.seconds, _REMEMBERED_S) + seconds
    share = seconds / total
    points[queue] = Point(
        queue, old.iops + share * (rates.iops - old.iops), old.await_ms + share * (await_ms - old.await_ms), total
    )
    return tuple(points[length] for length in sorted(points))


def knee(curve: Curve) -> tuple[int, int] | None:
    """Known only once growth was seen below it, and a longer queue above it that gained nothing."""
    best = max((point.iops for point in curve), default=0)
    for lower, upper in pairwise(curve[:-1]):
        if lower.iops >= _PLATEAU * best:
            break
        if upper.iops >= _PLATEAU * best:
            return lower.queue, upper.queue
    return None
