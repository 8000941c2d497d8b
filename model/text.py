"""Making untrusted text safe to show, and figures easy to read."""

import math
from collections.abc import Sequence

UNKNOWN = "–"


def printable(text: str) -> str:
    """One line of text with nothing in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else " " if char in "\t\n\r" else "?" for char in text)


def size(count: float | None) -> str:
    if count is None:
        return UNKNOWN
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if abs(count) < 1024 or unit == "TiB":
            break
        count /= 1024
    return f"{count:.0f} {unit}" if unit == "B" or abs(count) >= 100 else f"{count:.1f} {unit}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if 0 < seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
    for limit, divisor, unit in ((120, 1, "s"), (7200, 60, "min"), (172_800, 3600, "h")):
        if seconds < limit:
            return f"{seconds / divisor:.0f} {unit}"
    return f"{seconds / 86_400:.0f} days"


def latency(seconds: float | None) -> str:
    """Finer than `duration`, since most statements take under a millisecond."""
    if seconds is None or seconds >= 100:
        return duration(seconds)
    return f"{number(seconds * 1000)} ms" if seconds < 0.9995 else f"{number(seconds)} s"


def number(value: float | None) -> str:
    """At most five characters, with about three significant digits."""
    if value is None:
        return UNKNOWN
    for limit, divisor, suffix in ((999.5e6, 1e9, "G"), (999.5e3, 1e6, "M"), (9999.5, 1e3, "k")):
        if value >= limit:
            return f"{value / divisor:.{0 if value / divisor >= 99.95 else 1}f}{suffix}"
    return f"{value:.{0 if value >= 99.95 or value == 0 else 1 if value >= 9.995 else 2}f}"


def row_count(rows: float) -> str:
    return f"{rows:.0f}" if rows < 100 else number(rows)


def signed(change: float) -> str:
    return "0" if abs(change) < 0.005 else f"{'-' if change < 0 else '+'}{number(abs(change))}"


def sentence(phrase: str) -> str:
    return f"{phrase[:1].upper()}{phrase[1:]}."


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def round_top(values: Sequence[float | None], least: float, steps: Sequence[float] = (1, 2, 5, 10)) -> float:
    """A step times a power of ten, so that the scale does not change with every tick."""
    top = max((value for value in values if value), default=0)
    power = 10.0 ** math.floor(math.log10(max(top, least)))
    return next(step * power for step in steps if step * power >= max(top, least) * 0.999)
