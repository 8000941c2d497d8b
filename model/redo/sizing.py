"""Whether the redo log is large enough for the writes that were seen."""

import math

from msgspec import Struct

from ..text import duration, size
from .limits import CLASSIC, MYSQL_8, RESIZABLE, Geometry

LEAST_CYCLE_S, BEST_CYCLE_S = 900, 3600
_RECOVERY_S_PER_BYTE = 300 / 2**30
_MIB = 1 << 20


class Sizing(Struct, frozen=True):
    watched_s: float
    bytes_per_hour: float
    least_size: int
    """The capacity that would cycle in 15 minutes."""
    best_size: int
    """The capacity that would cycle in an hour."""
    setting: str | None
    """What to set for `least_size`. None if the log is that large already."""
    peak_pct: float | None
    """The highest age seen, of `stall_at`."""
    larger_would_help: bool | None
    recovery_s: float
    advised_recovery_s: float


def size_log(geometry: Geometry, rate: float, watched_s: float, age: int, peak: float | None, near: float) -> Sizing:
    """`peak` and `near` are shares of the stall line: the highest age seen, and where hard flushing begins."""
    least, best = (_rounded_up(rate * cycle_s) for cycle_s in (LEAST_CYCLE_S, BEST_CYCLE_S))
    capacity = geometry.capacity or 0
    return Sizing(
        watched_s=watched_s,
        bytes_per_hour=rate * 3600,
        least_size=least,
        best_size=best,
        setting=_setting(geometry, least) if rate * LEAST_CYCLE_S > capacity else None,
        peak_pct=None if peak is None else 100 * peak,
        larger_would_help=None if peak is None else peak >= 0.9 * near,
        recovery_s=age * _RECOVERY_S_PER_BYTE,
        advised_recovery_s=max(least, capacity) * _RECOVERY_S_PER_BYTE,
    )


def _rounded_up(count: float) -> int:
    step = 1024 * _MIB if count > 4096 * _MIB else 64 * _MIB
    return max(1, math.ceil(count / step)) * step


def _setting(geometry: Geometry, total: int) -> str:
    name = "innodb_redo_log_capacity" if geometry.family == RESIZABLE else "innodb_log_file_size"
    megabytes = math.ceil(total / _MIB / (geometry.files if geometry.family in (CLASSIC, MYSQL_8) else 1))
    return f"{name}={megabytes // 1024}G" if megabytes % 1024 == 0 else f"{name}={megabytes}M"


def advice(sizing: Sizing, cycle_s: float | None) -> list[str]:
    if not sizing.bytes_per_hour:
        return [f"No redo was written in the {duration(sizing.watched_s)} watched."]
    cycles = f", so the log cycles in {duration(cycle_s)}" if cycle_s else ""
    lines = [f"Watched for {duration(sizing.watched_s)}: {size(sizing.bytes_per_hour)} an hour{cycles}."]
    if sizing.setting:
        lines.append(f"For a 15 min cycle, set {sizing.setting}. An hour takes {size(sizing.best_size)} in all.")
    elif cycle_s and cycle_s < BEST_CYCLE_S:
        lines.append(f"That meets the aim of 15 min. An hour takes {size(sizing.best_size)} in all.")
    else:
        lines.append("That is ample: the aim is 15 min to an hour.")
    if sizing.peak_pct is not None:
        verdict = "a larger log would help" if sizing.larger_would_help else "a larger log would not help this load"
        lines.append(f"Age peaked at {sizing.peak_pct:.0f}% of the stall line, so {verdict}.")
    advised = f", {duration(sizing.advised_recovery_s)} with the advised log full" if sizing.setting else ""
    now = duration(sizing.recovery_s) if sizing.recovery_s >= 10 else "seconds"
    lines.append(f"Crash recovery, very roughly: {now} now{advised}. It can be off tenfold.")
    return lines
