"""The overview's Load panel: the last minutes by wait, and the statements behind them."""

from ...export import fields
from ...model.profile.rows import FIGURES, figure_text
from ...model.text import UNKNOWN, number
from ..chart import Legend, colour_role, stacked, weights
from ..context import RenderContext
from ..lines import Line, Sql, cell, heading, joined, merged, padded
from ..ranges import SCALE_WIDTH, chart_columns
from ..targets import axis, row
from .load_chart import cores_of

_TITLE = "Load (average active sessions)"
_FIGURES = ("calls_per_s", "latency_ms", "rows_examined")
_LEAST_CHART, _TALLEST_CHART, _WITH_TITLES, _FIGURE_WIDTH = 2, 8, 4, 8
_WITH_ROWS, _WITH_SENDERS = 100, 140
_LIGHT_LOAD = 1.0  # Below it the samples are few, and the server's own figures give the better shares.


def summary(context: RenderContext, width: int, height: int) -> list[Line]:
    """Where the profile is off or late, the panel only says so."""
    load = context.tick.load
    if load.now is None:
        was_known = any(point.waits is not None for point in context.view.history)
        why = "not known: neither SQL nor the threads can be read" if was_known else "no samples yet"
        return [heading("Load", width, "6", why, opens="load")]
    waits, text = load.by_wait(), fields.load_text(context.tick)
    chart = 0 if height < 2 + _LEAST_CHART else min(max(min(3, height - 2), (height - 1) // 3), _TALLEST_CHART)
    if not chart:
        text = joined([text, *(f"{wait} {number(part)}" for wait, part in waits.items())], width - 14, "; ")
    return [
        heading(_TITLE if len(_TITLE) + len(text) + 10 <= width else "Load", width, "6", text, opens="load"),
        *(_chart(context, waits, width, chart) if chart else ()),
        *_statements(context, width, height - 1 - chart),
    ]


def _chart(context: RenderContext, waits: dict[str, float], width: int, height: int) -> list[Line]:
    room, step_s = chart_columns(width), context.tick.interval_s or 1
    points = context.view.history[-room:]
    columns = [*[None] * (room - len(points)), *(point.waits for point in points)]
    legend = Legend(weights(columns, waits), height, has_colour=context.ui.has_colour)
    names, start = legend.lines(waits, width - SCALE_WIDTH - room), context.tick.time - room * step_s
    beside = padded([*[[]] * (height - len(names)), *names], height)
    return [
        [*scale, *axis(merged(cells), start, step_s, room, "ranging.select"), *name]
        for (scale, cells), name in zip(stacked(columns, legend, height, cores_of(context)), beside, strict=True)
    ]


def _statements(context: RenderContext, width: int, height: int) -> list[Line]:
    """Each with its share of the last 10 s, and the waits that take a third of its time."""
    window, link = context.tick.load.window("statement", "wait", "user", "host"), context.tick.link
    by_wait, by_sender = (window.regrouped("statement", *by).loads() for by in (("wait",), ("user", "host")))
    has_titles, wait_width = height >= _WITH_TITLES, 13 if width >= _WITH_ROWS else 9
    sampled = {key[0]: part for key, part in window.regrouped("statement").loads() if key[0]}
    counted = {s: c for s, c in window.calls.items() if fields.are_typical(c, window.counted_s, sampled.get(s, 0))}
    loads = dict(sampled)
    if window.load < _LIGHT_LOAD:
        loads |= {text: calls.seconds / window.counted_s for text, calls in counted.items() if not calls.unseen}
    total = window.load + sum(loads.values()) - sum(sampled.values())
    brief = sorted(counted.keys() - loads.keys(), key=lambda text: (-counted[text].seconds, text))
    leading = [*sorted(loads.items(), key=lambda each: -each[1]), *((text, 0.0) for text in brief if has_titles)]
    leading = leading[: max(0, height - has_titles)]
    names = _FIGURES[: 2 + (width >= _WITH_ROWS)] if has_titles and any(text in counted for text, _ in leading) else ()
    sender_width = 23 * (width >= _WITH_SENDERS)
    titles = "".join(f"{FIGURES[name].title:>{_FIGURE_WIDTH}} " for name in names)
    senders = f"{'client':{sender_width}} " * bool(sender_width)
    lines: list[Line] = [[(f"share {'wait':{wait_width}}{titles} {senders}statement", "dim")]] * (
        has_titles and bool(leading)
    )
    for statement, part in leading:
        (wait, _), *others = [(wait, load) for (its, wait), load in by_wait if its == statement] or [("", 0.0)]
        waits = "/".join((wait, *(other for other, load in others if load > sampled[statement] / 3)))
        share = f"{part / total:.0%}" if part else UNKNOWN
        line: Line = [(f"{share:>5} ", "strong"), (cell(waits, wait_width), colour_role(wait))]
        for name in names:
            text = figure_text(name, counted[statement], window.counted_s) if statement in counted else None
            line.append((f"{text or UNKNOWN:>{_FIGURE_WIDTH}} ", ""))
        line.append((" ", ""))
        if sender_width:
            sender, *more = [fields.sender(*who) for (its, *who), _ in by_sender if its == statement] or [""]
            line.append((cell(sender + f" +{len(more)}" * bool(more), sender_width) + " ", "dim"))
        is_row_event = statement == "BEGIN" and context.tick.replica  # An applier shows only that.
        line.append(
            (Sql("BEGIN, and replicated rows" if is_row_event else context.tick.inspections.text_of(statement)), "")
        )
        lines.append(row(line, "drilling.drill", "statement", statement))
    has_sql = link.state == "ok" and link.sees_others
    absence = "No statement was caught running." if has_sql or not window.load else "No statement is known without SQL."
    return padded(lines or [[(f"{'':6}{absence}", "dim")]], height)
