"""Everything at once, with the room shared out by what the terminal has."""

from ...model.text import counted
from ..context import RenderContext
from ..lines import Line, padded, side_by_side
from ..targets import row
from . import connections, disks, load_panel, redo, stacks, vitals

_TALL, _WIDE = 30, 180
_LEAST_LOAD, _LEAST_STACKS, _LEAST_VITALS = 5, 4, 4


def draw(context: RenderContext) -> list[Line]:
    width, height = context.width, context.height
    lines = _storage(context, is_tight=False)
    if height - len(lines) < _LEAST_LOAD + _LEAST_STACKS:
        lines = _storage(context, is_tight=True)
    spare = height - len(lines) - _LEAST_STACKS
    wanted = min(spare, 8) if height < _TALL else height * 3 // 8
    lines[:0] = load_panel.summary(context, width, max(2, wanted))
    if height < _TALL:
        lines += stacks.summary(context, width, height - len(lines))
        room = min(height - len(lines), 5)
        return padded(lines, height - room) + vitals.summary(context, width, room) if room >= _LEAST_VITALS else lines
    below = vitals.summary(context, width, 8 if height - len(lines) > 24 else 5) if height - len(lines) > 14 else []
    room = height - len(lines) - len(below)
    if width >= _WIDE:
        half = width // 2
        lists = side_by_side(
            stacks.summary(context, half, room), connections.summary(context, width - half - 2, room), half
        )
    else:
        upper = room - room * 2 // 5
        lists = padded(stacks.summary(context, width, upper), upper) + connections.summary(context, width, room - upper)
    return [*lines, *padded(lists, room), *below]


def _storage(context: RenderContext, *, is_tight: bool) -> list[Line]:
    """Disks and redo. Where it is tight, free space shows only if it is low."""
    width, shown, most = context.width, disks.shown_disks(context), max(2, context.height // 5)
    table = disks.table(context, shown[:most], width)
    table[1 : 1 + len(shown[:most])] = [
        row(line, "moving.show", "disks", disk.name) for line, disk in zip(table[1:], shown, strict=False)
    ]
    lines = [disks.title(context, width), *table]
    if len(shown) > most:
        lines.append([(f"and {counted(len(shown) - most, 'more busy device')}", "dim")])
    limits = disks.storage_lines(context, width, brief=True)
    lines += [line for line in limits if not is_tight or any(role == "bad" for _, role in line)][:3]
    return lines + redo.summary(context, width, with_labels=not is_tight)
