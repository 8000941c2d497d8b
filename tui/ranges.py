"""The times that the Load view deals in: the range, the base to compare it with, and what the chart shows."""

import math
from typing import NamedTuple

from ..export.fields import clock
from ..feed.queries import Chart, Events, Sum
from ..feed.sums import Periods
from ..model.journal import Event
from ..model.profile.aggregate import Breakdown, aggregate, columns_for
from ..model.profile.calls import TotalsReading
from ..model.profile.load import WINDOW_S
from ..model.profile.rows import breakdown_of_totals
from ..model.text import duration
from .context import RenderContext

STEPS_S = (1, 2, 3, 5, 10, 15, 20, 30, 60, 120, 180, 300, 600, 900, 1200, 1800, 3600, 7200, 14_400, 43_200, 86_400)
SCALE_WIDTH, _LEGEND_WIDTH, _WIDE_LEGEND_WIDTH = 6, 22, 28
_EARLIER_S, _LEAST_BASE_S = 600, 60


class Window(NamedTuple):
    first: int
    """The number of its first column, counted from 1970."""
    columns: int
    step_s: int
    finest_s: int
    widest_s: int
    """The step at which all the history fits."""

    @property
    def start(self) -> float:
        return self.first * self.step_s

    @property
    def end(self) -> float:
        return (self.first + self.columns) * self.step_s

    def column(self, time: float) -> int:
        return int(time // self.step_s) - self.first

    def covered(self, start: float, end: float) -> range:
        """The columns that lie mostly in a range, and at least one."""
        first, after = (self.column(time + self.step_s / 2) for time in (start, end))
        first, after = (first, after) if after > first else (middle := self.column((start + end) / 2), middle + 1)
        return range(max(0, first), min(self.columns, after))


def chart_columns(width: int) -> int:
    return max(4, width - SCALE_WIDTH - (_LEGEND_WIDTH if width < 120 else _WIDE_LEGEND_WIDTH))


def chart_window(context: RenderContext) -> Window:
    """It turns by half its width, and not with every move. So a colleague's is the same without being told."""
    columns, (earliest, latest) = chart_columns(context.width), context.view.extent
    steps = [step for step in STEPS_S if 3 * step >= (context.tick.interval_s or 0)] or [STEPS_S[-1]]
    widest_s = next((step for step in steps if latest // step - earliest // step < columns), steps[-1])
    step_s, half = min(widest_s, max(steps[0], context.focus.step_s or widest_s)), columns // 2
    around = math.ceil((context.tick.time // step_s + half // 2) / half) * half
    last = min(int(latest // step_s), max(around, int(earliest // step_s) + columns - 1))
    return Window(last - columns + 1, columns, step_s, steps[0], widest_s)


def chart_sums(context: RenderContext, window: Window) -> Periods:
    latest = context.view.extent[1]
    if window.step_s > 10:  # A long chart is not summed anew for every tick.
        latest = math.ceil(latest / 10) * 10
    answer = context.ask(Chart(window.start, min(window.end, latest), window.step_s, context.focus.only))
    return answer.value if answer else {}


def recorded_events(context: RenderContext) -> list[Event]:
    earliest, latest = context.view.extent
    answer = context.ask(Events(latest if latest - earliest < 3600 else latest // 5))
    return answer.value if answer else []


def totals_of(context: RenderContext) -> TotalsReading | None:
    present = context.view.present
    return next(iter((present.tick if present and present.tick else context.tick).totals), None)


def range_sums(context: RenderContext, *by: str) -> Breakdown | None:
    """None until there is an answer. The tick itself holds the last few seconds."""
    (start, end), only, load = context.period, context.focus.only, context.tick.load
    if context.focus.is_since_start:
        totals = totals_of(context)
        return breakdown_of_totals(totals, columns_for(by, only)).regrouped(*by, only=only) if totals else None
    if (context.focus.seconds or 0) <= WINDOW_S:
        whole = aggregate(load.samples, columns_for(by, only), lambda time: time > start, load.digests)
        return whole.regrouped(*by, only=only)
    answer = context.ask(Sum(start, end, by, only))
    return answer.value if answer else None


def base_range(context: RenderContext) -> tuple[float, float] | None:
    """Ten minutes before the range, or as far back as there is a history. A minute or more, as little load is noisy."""
    if context.focus.base:
        return context.focus.base
    (start, end), earliest = context.period, context.view.extent[0]
    seconds = max(end - start, _LEAST_BASE_S)
    base_end = min(start, end - _EARLIER_S)
    if base_end - _LEAST_BASE_S >= earliest:
        return max(earliest, base_end - seconds), base_end
    return (earliest, min(earliest + _LEAST_BASE_S, (earliest + start) / 2)) if start - earliest >= 2 else None


def base_sums(context: RenderContext, *by: str) -> Breakdown | None:
    base = base_range(context)
    answer = context.ask(Sum(*base, by, context.focus.only, is_base=True)) if base else None
    return answer.value if answer else None


def range_text(start: float, end: float) -> str:
    return f"{duration(max(1, round(end - start)))} to {clock(end)}"
