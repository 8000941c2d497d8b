"""What the screen can copy, and write to files."""

import os
import time
from collections.abc import Callable
from functools import partial

from ...export.profiles import profile_lines
from ...export.records import record_json
from ...export.text import record_text
from ...feed.file_writer import FileJob, write_once
from ...model.stacks.groups import flame_counts
from ...model.stacks.profile import Profile
from ...model.text import printable
from ..desk import Desk
from ..pages import connections, stacks
from ..pages.catalogue import STACK_PAGES
from ..scene import Scene

_STACK_FORMS = (
    ("Stacks as pt-pmp prints them", "pmp", "pmp.txt"),
    ("Flame graph, SVG", "svg", "svg"),
    ("Folded stacks", "folded", "folded"),
    ("speedscope profile", "speedscope", "speedscope.json"),
)


def copy(desk: Desk) -> None:
    if found := _text_to_copy(desk.shown):
        desk.host.copy_to_clipboard(found[0])
        desk.tell(f"Sent {found[1]} to the terminal's clipboard, if it allows that (tmux: set-clipboard on).")


def choose_export(desk: Desk) -> None:
    def write(extension: str, content: Callable[[], str]) -> None:
        path = os.path.abspath(time.strftime(f"dbtop-%Y%m%d-%H%M%S.{extension}"))
        write_once(FileJob(os.fsencode(path), content()), lambda problem: desk.tell(problem or f"Wrote {path}"))

    desk.choose("Export", [(title, partial(write, end, text)) for title, end, text in _exports(desk.shown)])


def _stacks_text(scene: Scene, form: str) -> str:
    """The stacks that are shown: filtered, and with idle ones only if those are unfolded or all there is."""
    tally = scene.view.tally
    profile = Profile(unit="stacks" if tally and tally.sweeps else "ms")
    rows = scene.stack_rows[0] or (tally.rows(scene.group_filter._replace(shows_idle=True))[0] if tally else [])
    profile.counts.update(flame_counts(rows))
    return "".join(profile_lines(profile, form))


def _exports(scene: Scene) -> list[tuple[str, str, Callable[[], str]]]:
    """Each with its title and its file's extension."""
    forms = _STACK_FORMS if scene.view.tally else ()
    return [
        *((title, extension, partial(_stacks_text, scene, form)) for title, form, extension in forms),
        ("This tick as text", "txt", partial(record_text, scene.tick)),
        ("This tick as JSON", "json", partial(record_json, scene.tick)),
    ]


def _text_to_copy(scene: Scene) -> tuple[str, str] | None:
    """The text, and what to call it."""
    page, findings = scene.ui.page, scene.tick.findings
    if page == "connections":
        return connections.text_to_copy(scene)
    if page == "stacks" and (group := stacks.selected_group(scene)):
        return ",".join(map(printable, group.frames)), "the stack"
    if page in STACK_PAGES and scene.view.tally:
        return _stacks_text(scene, "pmp"), "the stacks"
    if findings and (kill := findings[0].kill_statement):
        return kill, kill
    return record_text(scene.tick), "this tick's text"
