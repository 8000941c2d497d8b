"""The functions that threads are found in most."""

from collections.abc import Hashable, Sequence

from ...model.stacks.groups import function_counts
from ..lines import Line, on
from ..plots import bar
from ..scene import Scene
from . import stacks


def keys(scene: Scene) -> Sequence[Hashable]:
    return [name for name, _, _ in function_counts(scene.stack_rows[0])]


def draw(scene: Scene) -> list[Line]:
    rows, idle = scene.stack_rows
    counts, total = function_counts(rows), sum(row.samples for row in rows)
    names = [name for name, _, _ in counts]
    lines = [stacks.title(scene, scene.width, "Top functions"), *stacks.absence(scene, scene.width)]
    lines.append([(f"{'innermost':>22}{'anywhere':>14}  function", "dim")])
    position = scene.position(names)
    for index in scene.window(names, scene.height - len(lines) - bool(idle)):
        name, innermost, anywhere = counts[index]
        line: Line = [
            ("".join(bar(innermost / total, 10)), "plot"),
            (f"{scene.shown(innermost):>7}{innermost / total:>5.0%}", "strong"),
            (f"{scene.shown(anywhere):>9}{anywhere / total:>5.0%}  ", "dim"),
            (name, ""),
        ]
        lines.append(on(line, "selected", scene.width) if index == position else line)
    return lines + stacks.idle_line(idle)
