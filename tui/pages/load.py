"""Where the connections' time goes: load by wait, its past, and the statements behind it."""

from ...export import fields
from ...model.profile.aggregate import Breakdown
from ...model.text import number
from ..lines import Line, cell, ends, heading, joined
from ..plots import columns, round_top
from ..scene import Scene
from .stacks import wait_role

_SCALE, _LEGEND = 7, 22
_LEAST_CHART = 3


def summary(scene: Scene, width: int, height: int) -> list[Line]:
    """Nothing where there is no profile. Where it is only late, the panel says so."""
    load = scene.tick.load
    if load.now is None:
        was_known = any(point.load is not None for point in scene.view.history)
        return [heading("Load", width, remark="not known: neither SQL nor the threads can be read")] * was_known
    waits, text = load.by_wait(), fields.load_text(scene.tick)
    chart = 0 if height < 2 + _LEAST_CHART else max(_LEAST_CHART, (height - 1) // 2)
    if not chart:
        text = joined([text, *(f"{wait} {number(part)}" for wait, part in waits.items())], width - 12, "; ")
    has_sql = scene.tick.link.state == "ok" and scene.tick.link.sees_others
    statements = _statements(load.window("statement", "wait"), width, height - 1 - chart, has_sql=has_sql)
    return [heading("Load", width, remark=text), *_chart(scene, waits, width, chart), *statements]


def _chart(scene: Scene, waits: dict[str, float], width: int, height: int) -> list[Line]:
    room = width - _SCALE - _LEGEND
    values = [point.load for point in scene.view.history][-room:]
    top, legend = round_top(values, 1), list(waits.items())
    if len(legend) > height > 0:
        legend[height - 1 :] = [("others", sum(part for _, part in legend[height - 1 :]))]
    lines: list[Line] = []
    for index, row in enumerate(columns(values, room, height, top)):
        scale = f"{top:g}" if index == 0 else "0" if index == height - 1 else ""
        lines.append([(f"{scale:>5}", "dim"), (" │", "rule"), (row, "plot")])
        for wait, part in legend[index : index + 1]:
            lines[-1] += [(f"  {cell(wait, _LEGEND - 8)}", wait_role(wait)), (f"{number(part):>6}", "strong")]
    return lines


def _statements(window: Breakdown, width: int, height: int, *, has_sql: bool) -> list[Line]:
    """Each with its share of the last 10 s, and the waits that take a third of its time."""
    rows = window.loads()
    lines: list[Line] = []
    for (statement,), part in [row for row in window.regrouped("statement").loads() if row[0][0]][: max(0, height)]:
        (wait, _), *others = ((wait, load) for (its, wait), load in rows if its == statement)
        waits = "/".join((wait, *(other for other, load in others if load > part / 3)))
        calls = fields.calls_text(window, statement, part)
        left: Line = [(f"{part / window.load:>5.0%}  ", "strong"), (cell(waits, 14), wait_role(wait)), (statement, "")]
        fits = calls and width - len(calls) - 23 >= min(len(statement), 60)
        lines.append(ends(left, [(f"  {calls}", "dim")] if fits else [], width))
    absence = "No statement was caught running." if has_sql or not window.load else "No statement is known without SQL."
    return [*(lines or [[(f"{'':7}{absence}", "dim")]]), *[[]] * height][: max(0, height)]
