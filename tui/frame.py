"""The whole screen: header, verdict, page, timeline and footer."""

from dataclasses import replace

from ..export import fields
from ..feed.view import LIVE, PAUSED, PLAYING, View
from ..model.text import duration, number
from .lines import Line, ends, fitted, heading, length, on, padded, wrapped
from .pages import verdict
from .pages.catalogue import PAGES, STACK_PAGES
from .plots import spark
from .scene import Prompt, Scene, Ui

SMALLEST = (40, 10)
_REPLAY_HINTS = "space play,[ ] findings,left/right step,1-5 panels,m mark,+/- speed,f flame"
_PAUSED_HINTS = "space live,[ ] findings,left/right step,1-5 panels,m mark,w save"
_TIME_WIDTH = 9


def draw_frame(view: View, ui: Ui, width: int, height: int) -> tuple[list[Line], Scene | None]:
    """Also the scene that the page was drawn from, for the keys that act on what is shown."""
    if width < SMALLEST[0] or height < SMALLEST[1]:
        return padded(wrapped(f"dbtop needs {SMALLEST[0]}x{SMALLEST[1]}. q quits.", width), height), None
    if view.tick is None:
        return padded([[("dbtop", "accent"), ("  waiting for the first tick; q quits", "dim")]], height), None
    scene = Scene(view, view.tick, ui, width, height)
    top = [_header(scene)]
    if ui.page not in ("findings", "help"):
        top += verdict.banner(scene, max(min(6, height // 4), height // 7) if ui.page == "overview" else 2)
    bottom = [*_notices(scene), *_timeline(scene), _footer(scene)]
    scene = replace(scene, height=max(1, height - len(top) - len(bottom)))
    if ui.prompt and ui.prompt.choices:
        body = _choices(ui.prompt, width, scene.height)
    else:
        body = PAGES[ui.page].draw(scene)
        ui.scroll = max(0, min(ui.scroll, len(body) - scene.height))
        body = body[ui.scroll :]
    return padded([*top, *padded(body, scene.height), *bottom], height), scene


def _header(scene: Scene) -> Line:
    tick, view, activity = scene.tick, scene.view, scene.tick.activity
    mode = "" if view.mode == LIVE else f" {view.mode.upper()}{f' ×{view.speed:g}' if view.mode == PLAYING else ''} "
    when = fields.moment(tick.time) if scene.width >= 120 and not scene.ui.is_live else fields.clock(tick.time)
    right: Line = [
        (" ●REC" if view.is_recording else "", "bar"),
        (" ", "bar"),
        (mode, "bar accent selected"),
        (f" {when} ", "bar"),
    ]
    # Each with its importance: the least important go first when there is no room.
    parts = [(9, "dbtop"), (4, (tick.host_name or "").partition(".")[0][:24]), (8, fields.server_name(tick) or "")]
    parts.append((3, "remote" if tick.is_remote else f"pid {tick.process.pid}" if tick.process.pid else ""))
    if tick.link.state == "ok" and activity.reading:
        rates = [point.qps for point in view.history]
        parts += [
            (7, f"{number(activity.qps):>5} qps"),
            (2, spark(rates, 8, 10)),
            (6, f"running {fields.count(activity.running):<2}"),
        ]
        parts.append((1, f"sql {duration(activity.reading.latency_s)}"))
    elif tick.link.message:
        parts.append((7, f"sql {tick.link.state}"))
    if tick.host.cpu_pct is not None and not tick.is_remote:
        parts.append((5, f"cpu {tick.host.cpu_pct:.0f}%".ljust(8)))
    if tick.host.memory_pct is not None and not tick.is_remote:
        parts.append((0, f"mem {tick.host.memory_pct:.0f}%"))
    parts = [part for part in parts if part[1]]
    while len(parts) > 1 and sum(len(text) + 2 for _, text in parts) - 1 > scene.width - length(right):
        parts.remove(min(parts))
    left: Line = [(" dbtop", "bar strong"), ("".join(f"  {text}" for _, text in parts[1:]), "bar")]
    return ends(left, right, scene.width, "bar")


def _notices(scene: Scene) -> list[Line]:
    if scene.ui.message:
        return wrapped(scene.ui.message, scene.width, "strong", ("› ", "accent"), 3)
    notes = verdict.notes_of(scene) if scene.ui.page not in ("findings", "help") else []
    is_tight = bool(scene.tick.findings) and scene.height < 30
    if is_tight and scene.ui.page not in STACK_PAGES:
        notes = [note for note in notes if note in (*scene.view.notes, *scene.tick.notes)]
    more = f" ({len(notes) - 1} more under 5)" if len(notes) > 1 else ""
    return wrapped(notes[0] + more, scene.width, "dim", ("note ", "warning"), 1 if is_tight else 2) if notes else []


def timeline_time(view: View, width: int, x: int) -> float | None:
    """The time that a column of the timeline stands for."""
    timeline, room = view.timeline, width - 2 * _TIME_WIDTH
    share = min(1.0, max(0.0, (x - _TIME_WIDTH) / max(1, room - 1)))
    return timeline and timeline.start + share * (timeline.end - timeline.start)


def _timeline(scene: Scene) -> list[Line]:
    timeline, room = scene.view.timeline, scene.width - 2 * _TIME_WIDTH
    if timeline is None or timeline.end <= timeline.start:
        return []

    def column(time: float) -> int:
        return min(room - 1, max(0, round((time - timeline.start) / (timeline.end - timeline.start) * (room - 1))))

    cells = [("─", "rule")] * room
    for start, end in timeline.incidents:
        cells[column(start) : column(end) + 1] = [("━", "bad")] * len(cells[column(start) : column(end) + 1])
    for time in timeline.gap_ends:
        cells[max(0, column(time) - 1)] = ("/", "warning")
    for mark in scene.view.marks:
        cells[column(mark.time)] = ("◆", "accent")
    cells[column(scene.tick.time)] = ("●", "strong")
    line: Line = [(fields.clock(timeline.start)[:8].ljust(_TIME_WIDTH), "dim"), *cells]
    near = [mark for mark in scene.view.marks if abs(mark.time - scene.tick.time) <= 2 * (scene.tick.interval_s or 1)]
    marks: list[Line] = [[("◆ ", "accent"), (f"{mark.author}: {mark.note}", "")] for mark in near[-1:]]
    return [*marks, [*line, (fields.clock(timeline.end)[:8].rjust(_TIME_WIDTH), "dim")]]


def _footer(scene: Scene) -> Line:
    ui, width = scene.ui, scene.width
    if ui.prompt:
        label = f" {ui.prompt.title}: "
        typed = ui.prompt.text[-max(1, width - len(label) - 14) :]
        return ends([(label, "bar strong"), (f"{typed}█", "bar")], [(" Esc cancels ", "bar")], width, "bar")
    hints = PAGES[ui.page].hints
    if ui.page == "overview" and scene.view.mode != LIVE:
        hints = _PAUSED_HINTS if ui.is_live else _REPLAY_HINTS
        hints = hints if scene.view.mode == PAUSED else hints.replace("space play", "space pause")
    right = [*_hint("? help"), *_hint("q quit")]
    left: Line = []
    for hint in hints.split(","):
        if (ui.is_live or hint[:2] not in ("s ", "S ", "r ", "p ", "d ")) and length(
            left + _hint(hint) + right
        ) <= width:
            left += _hint(hint)
    return ends(left, right, width)


def _hint(hint: str) -> Line:
    key, _, meaning = hint.partition(" ") if not hint.startswith("[ ]") else ("[ ]", "", hint[4:])
    return [(f" {key}", "accent"), (f" {meaning} ", "dim")]


def _choices(prompt: Prompt, width: int, height: int) -> list[Line]:
    matching = prompt.matching()
    start = max(0, prompt.selected - height + 2)
    rows = [
        on([(f"› {text}", "strong")], "selected", width)
        if index == prompt.selected
        else fitted([(f"  {text}", "")], width)
        for index, (text, _) in enumerate(matching[start : start + height - 1], start)
    ]
    return [
        heading(prompt.title, width, remark="type to narrow, Enter chooses"),
        *(rows or [[("  Nothing fits.", "dim")]]),
    ]
