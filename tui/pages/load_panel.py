"""The overview's Load panel: the last ticks by wait, and the statements behind them."""

from ...export import fields
from ...model.text import number
from ..chart import Legend, stacked, weights
from ..context import RenderContext
from ..lines import Line, Sql, cell, ends, heading, joined, padded
from ..ranges import SCALE_WIDTH, chart_columns
from ..targets import axis, row
from .load_chart import cores_of
from .stacks import wait_role

_LEAST_CHART, _WITH_SENDERS = 2, 140


def summary(context: RenderContext, width: int, height: int) -> list[Line]:
    """Where the profile is off or late, the panel only says so."""
    load = context.tick.load
    if load.now is None:
        was_known = any(point.waits is not None for point in context.view.history)
        why = "not known: neither SQL nor the threads can be read" if was_known else "no looks yet"
        return [heading("Load", width, "6", why, opens="load")]
    waits, text = load.by_wait(), fields.load_text(context.tick)
    chart = 0 if height < 2 + _LEAST_CHART else max(min(3, height - 2), (height - 1) * 3 // 5)
    if not chart:
        text = joined([text, *(f"{wait} {number(part)}" for wait, part in waits.items())], width - 14, "; ")
    return [
        heading("Load", width, "6", text, opens="load"),
        *(_chart(context, waits, width, chart) if chart else ()),
        *_statements(context, width, height - 1 - chart),
    ]


def _chart(context: RenderContext, waits: dict[str, float], width: int, height: int) -> list[Line]:
    room, step_s = chart_columns(width), context.tick.interval_s or 1
    points = context.view.history[-room:]
    columns = [*[None] * (room - len(points)), *(point.waits for point in points)]
    legend = Legend(weights(columns, waits), height)
    names, start = legend.lines(waits, width - SCALE_WIDTH - room), context.tick.time - room * step_s
    beside = padded([*[[]] * (height - len(names)), *names], height)
    return [
        [*scale, *axis(cells, start, step_s, room, "ranging.select"), *name]
        for (scale, cells), name in zip(stacked(columns, legend, height, cores_of(context)), beside, strict=True)
    ]


def _statements(context: RenderContext, width: int, height: int) -> list[Line]:
    """Each with its share of the last 10 s, and the waits that take a third of its time."""
    window, link = context.tick.load.window("statement", "wait", "user", "host"), context.tick.link
    by_wait, by_sender = (window.regrouped("statement", *by).loads() for by in (("wait",), ("user", "host")))
    lines: list[Line] = []
    for (statement,), part in [each for each in window.regrouped("statement").loads() if each[0][0]][: max(0, height)]:
        (wait, _), *others = ((wait, load) for (its, wait), load in by_wait if its == statement)
        waits = "/".join((wait, *(other for other, load in others if load > part / 3)))
        left: Line = [(f"{part / window.load:>5.0%}  ", "strong"), (cell(waits, 14), wait_role(wait))]
        if width >= _WITH_SENDERS:
            sender, *more = (fields.sender(*who) for (its, *who), _ in by_sender if its == statement)
            left.append((cell(sender + f" +{len(more)}" * bool(more), 23) + " ", "dim"))
        calls = fields.calls_text(window, statement, part)
        text = Sql(context.tick.inspections.text_of(statement))
        fits = calls and width - len(calls) - 23 >= min(len(text), 60)
        line = ends([*left, (text, "")], [(f"  {calls}", "dim")] if fits else [], width)
        lines.append(row(line, "drilling.drill", "statement", statement))
    has_sql = link.state == "ok" and link.sees_others
    absence = "No statement was caught running." if has_sql or not window.load else "No statement is known without SQL."
    return padded(lines or [[(f"{'':7}{absence}", "dim")]], height)
