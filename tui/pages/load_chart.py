"""The chart of the Load view and of a statement: the load over time, what happened then, and what is selected."""

from ...export.fields import clock
from ...feed.sums import Periods
from ...model.journal import HICCUP
from ...model.profile.aggregate import Breakdown
from ...model.text import duration
from ..chart import Legend, Loads, stacked, weights
from ..context import RenderContext
from ..lines import Line, Span, padded
from ..ranges import SCALE_WIDTH, STEPS_S, Window, base_range, chart_sums, chart_window, recorded_events
from ..targets import axis

_LABEL_EVERY = 14


def by_wait(sums: Breakdown | None) -> Loads | None:
    return {wait: load for (wait,), load in sums.regrouped("wait").loads()} if sums and sums.watched_s else None


def cores_of(context: RenderContext) -> int | None:
    return context.tick.host.reading.cores if context.tick.host.reading and not context.tick.is_remote else None


def columns_of(periods: Periods, window: Window) -> list[Breakdown | None]:
    return [periods.get(window.first + n) for n in range(window.columns)]


def on_axis(scale: Line, cells: Line, window: Window) -> Line:
    return [*scale, *axis(cells, window.start, window.step_s, window.columns, "ranging.select")]


def draw(context: RenderContext, selected: Breakdown | None, height: int) -> tuple[list[Line], Legend]:
    """`height` is without the two lines of its time axis. The legend gives the load of what is selected."""
    window, loads = chart_window(context), by_wait(selected)
    columns = list(map(by_wait, columns_of(chart_sums(context, window), window)))
    legend = Legend(weights(columns, loads), height, has_colour=context.ui.has_colour)
    names = legend.lines(loads, context.width - SCALE_WIDTH - window.columns)
    rows = stacked(columns, legend, height, cores_of(context))
    beside = padded([*[[]] * (height - len(names)), *names], height)
    return [[*on_axis(*row, window), *name] for row, name in zip(rows, beside, strict=True)], legend


def time_axis(context: RenderContext) -> list[Line]:
    window, margin = chart_window(context), [(" " * SCALE_WIDTH, "")]
    happened, labels = _happened(context, window), _labels(window)
    base = base_range(context) if context.focus.is_comparing or context.focus.base else None
    for span, mark in ((base, ("=", "warning")), (context.ui.dragged or context.period, ("▲", "accent"))):
        _overlay(labels, window.covered(*span) if span else range(0), mark)
    return [
        [*on_axis(margin, happened, window), (f" {duration(window.step_s)} a column", "dim")],
        on_axis(margin, labels, window),
    ]


def _happened(context: RenderContext, window: Window) -> list[Span]:
    cells = [("─", "rule")] * window.columns
    start, end, step_s = window.start, window.end, window.step_s
    events = [event for event in recorded_events(context) if event.end >= start and event.time < end]
    for column in {window.column(event.time) for event in events if event.kind == HICCUP}:
        cells[max(0, column)] = ("!", "warning")
    # A day can have thousands, and those that begin and end in the same halves of columns look alike.
    for event in {(2 * e.time // step_s, 2 * e.end // step_s): e for e in events if e.is_incident}.values():
        for column in window.covered(event.time, event.end):
            cells[column] = ("━", "bad")
    for mark in context.view.marks:
        if 0 <= (column := window.column(mark.time)) < window.columns:
            cells[column] = ("◆", "accent")
    return cells


def _labels(window: Window) -> list[Span]:
    every_s = next((s for s in STEPS_S if s >= _LABEL_EVERY * window.step_s and not s % window.step_s), None)
    every_s = every_s or _LABEL_EVERY * window.step_s
    form = "%H:%M:%S" if every_s < 60 else "%H:%M" if every_s < 43_200 else "%m-%d %H:%M"
    text = ""
    for column in range(window.columns):
        label = "" if (time := (window.first + column) * window.step_s) % every_s else clock(time, form)
        if label and column + len(label) <= window.columns:
            text = text.ljust(column) + label
    return [(char, "dim") for char in text.ljust(window.columns)]


def _overlay(cells: list[Span], columns: range, mark: Span) -> None:
    """What is left of a label that it covers in part would read as another time."""
    for column in columns:
        cells[column] = mark
    for start, step in ((columns.start - 1, -1), (columns.stop, 1)) if columns else ():
        while 0 <= start < len(cells) and cells[start][1] == "dim" and cells[start][0] != " ":
            cells[start], start = (" ", "dim"), start + step
