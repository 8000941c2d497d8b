"""Bars and plots, drawn with block characters. An unknown value is a gap."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..export.fields import clock
from ..model.history import Point
from ..model.text import round_top
from ..themes.glyphs import RISING, WIDENING
from .lines import Line, cell

LABEL_WIDTH = 21
_CLOCK_EVERY = 20
_ROLES = ("plot", "warning", "ok", "accent")


def bar(share: float, width: int, empty: str = " ") -> tuple[str, str]:
    """The filled and the empty part."""
    full, part = divmod(round(min(1.0, max(0.0, share)) * width * 8), 8)
    filled = "█" * full + (WIDENING[part] if part else "")
    return filled, empty * (width - len(filled))


def columns(values: Sequence[float | None], width: int, height: int, top: float) -> list[str]:
    levels = [
        None if value is None else max(1, math.ceil(min(1.0, value / top) * height * 8)) for value in values[-width:]
    ]
    return [
        "".join(" " if level is None else RISING[min(8, max(0, level - 8 * row))] for level in levels).rjust(width)
        for row in reversed(range(height))
    ]


def spark(values: Sequence[float | None], width: int, least: float = 1) -> str:
    return columns(values, width, 1, round_top(values[-width:], least))[0]


class Series(NamedTuple):
    title: str
    values: Sequence[float | None]
    show: Callable[[float | None], str]
    least: float
    """The lowest that the top of its scale may be."""


def plots(series: Sequence[Series], history: Sequence[Point], width: int, height: int) -> list[Line]:
    """Plots over one time axis, with one column a tick and the latest at the right."""
    each = max(1, (height - 1) // len(series))
    drawn = (_plot(one, width, each, _ROLES[number % len(_ROLES)]) for number, one in enumerate(series))
    return [*(line for lines in drawn for line in lines), time_axis(history, width)]


def _plot(series: Series, width: int, height: int, role: str) -> list[Line]:
    title, values, show, least = series
    room, label = max(1, width - LABEL_WIDTH), LABEL_WIDTH - 2
    top, now = round_top(values[-room:], least), show(values[-1] if values else None)
    labels: list[Line] = [
        [(cell(title, label - len(now)), role), (now, "strong")],
        [(f"{f'of {show(top)}':>{label}}", "dim")],
    ]
    labels = [*labels, *[[(" " * label, "")]] * height][:height]
    rows = columns(values, room, height, top)
    return [[*text, (" │", "rule"), (row, role)] for text, row in zip(labels, rows, strict=True)]


def time_axis(history: Sequence[Point], width: int) -> Line:
    """A heavy line marks the ticks that had a finding."""
    room = max(1, width - LABEL_WIDTH)
    points = history[-room:]
    cells = [("─", "rule")] * (room - len(points)) + [("━", "bad") if p.is_stalled else ("─", "rule") for p in points]
    for back in range(_CLOCK_EVERY, len(points), 2 * _CLOCK_EVERY):
        label = f" -{round(points[-1].time - points[-1 - back].time)}s "
        start = room - 1 - back - len(label) // 2
        if start >= 0:
            cells[start : start + len(label)] = [(char, "dim") for char in label]
    return [(cell(f"to {clock(points[-1].time)}" if points else "", LABEL_WIDTH), "dim"), *cells]
