"""Everything at once, with the room shared out by what the terminal has."""

from ...export import fields
from ...model.text import counted, number
from ..lines import Line, heading, padded, side_by_side
from ..plots import Series, plots
from ..scene import Scene
from . import connections, disks, load, redo, stacks

_TALL, _WIDE = 30, 180
_LEAST_HISTORY, _LEAST_STACKS = 4, 5


def draw(scene: Scene) -> list[Line]:
    width, height = scene.width, scene.height
    shown = disks.shown_disks(scene)
    most = max(2, height // 5)
    lines = [disks.title(scene, width), *disks.table(scene, shown[:most], width)]
    if len(shown) > most:
        lines.append([(f"and {counted(len(shown) - most, 'more busy device')}", "dim")])
    lines += [*disks.storage_lines(scene, width, brief=True)[:3], *redo.summary(scene, width)]
    spare = height - len(lines) - _LEAST_STACKS
    lines[:0] = load.summary(scene, width, max(2, min(spare, 5 if height < _TALL else height // 5)))
    if height < _TALL:
        lines += stacks.summary(scene, width, height - len(lines))
        room = min(height - len(lines), 10 if height - len(lines) >= 10 else 6)
        return padded(lines, height - room) + _history(scene, room) if room >= _LEAST_HISTORY else lines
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
    history = scene.view.history
    series = [
        Series("queries/s", [point.qps for point in history], number, 10),
        Series("running", [point.running for point in history], fields.percent, 5),
        Series("redo % of stall", [point.redo_used_pct for point in history], fields.percent, 100),
    ]
    for disk in scene.tick.disks[:1]:
        series.append(Series(f"queue {disk.name}", [point.disk(disk.name).queue for point in history], number, 2))
    return [heading("History", scene.width), *plots(series[: height - 2], history, scene.width, height - 1)]
