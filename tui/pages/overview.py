"""Everything at once, with the room shared out by what the terminal has."""

from collections.abc import Callable

from ...export import fields
from ...model.text import number
from ..lines import Line, heading, padded, side_by_side
from ..plots import plot, time_axis
from ..scene import Scene
from . import connections, disks, redo, stacks

_TALL, _WIDE = 30, 180


def draw(scene: Scene) -> list[Line]:
    width, height = scene.width, scene.height
    shown = disks.shown_disks(scene)
    most = max(2, height // 5)
    lines = [disks.title(scene, width), *disks.table(scene, shown[:most], width)]
    if len(shown) > most:
        lines.append([(f"and {len(shown) - most} more busy devices", "dim")])
    lines += [*disks.storage_lines(scene, width, brief=True)[:3], *redo.summary(scene, width)]
    if height < _TALL:
        return lines + stacks.summary(scene, width, height - len(lines))
    history = _history(scene, (height - len(lines)) * 2 // 5)
    room = height - len(lines) - len(history)
    if width >= _WIDE:
        half = width // 2
        lists = side_by_side(
            stacks.summary(scene, half, room), connections.summary(scene, width - half - 2, room), half
        )
    else:
        lists = padded(stacks.summary(scene, width, room // 2), room // 2) + connections.summary(
            scene, width, room - room // 2
        )
    return [*lines, *padded(lists, room), *history]


def _history(scene: Scene, height: int) -> list[Line]:
    history, width = scene.view.history, scene.width
    series: list[tuple[str, list[float | None], Callable[[float | None], str], float]] = [
        ("queries/s", [point.qps for point in history], number, 10.0),
        ("running", [point.running for point in history], fields.percent, 5.0),
        ("redo %", [point.redo_used_pct for point in history], fields.percent, 100.0),
        *((f"{d.name[:6]} queue", [p.disk(d.name).queue for p in history], number, 2.0) for d in scene.tick.disks[:1]),
    ]
    each = max(1, (height - 2) // len(series))
    plots = [line for name, values, show, least in series for line in plot(name, values, width, each, show, least)]
    return [heading("History", width), *plots, time_axis(history, width)]
