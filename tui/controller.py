"""What keys do. It knows nothing of Textual."""

import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Protocol, cast

from ..feed.base import Feed
from ..feed.live import LiveFeed
from ..feed.replay import ReplayFeed
from ..feed.sampling import CONTINUOUS, Request
from ..model.errors import DbtopError
from ..model.stacks.signatures import IDLE
from ..model.stacks.sweep import DUMPERS, STOPPING_DUMPERS
from ..themes.loading import Theme, config_path, load_theme, theme_names
from .frame import draw_frame
from .keys import ACTIONS, BY_KEY, Action
from .lines import Line
from .pages import connections, flame, stacks
from .pages.catalogue import PAGES, STACK_PAGES
from .scene import Prompt, Scene, Ui

if TYPE_CHECKING:
    from ..feed.file_writer import FileJob

_MESSAGE_S = 6.0
_LONGEST_INPUT = 500


class Host(Protocol):
    """What only the terminal can do."""

    def leave(self) -> None: ...
    def use_theme(self, theme: Theme) -> None: ...
    def switch_mouse(self) -> bool: ...
    def copy_to_clipboard(self, text: str) -> None: ...
    def redraw_soon(self, after_s: float = 0) -> None: ...


class Controller:
    def __init__(self, feed: Feed, host: Host) -> None:
        self.feed, self._host = feed, host
        self.ui = Ui(is_live=isinstance(feed, LiveFeed))
        self._scene: Scene | None = None
        self._target: int | None = None
        self._message_until = 0.0
        self._has_asked_for_server = False
        feed.tell = self.tell

    def draw(self, width: int, height: int) -> list[Line]:
        if time.monotonic() >= self._message_until:
            self.ui.message = None
        if isinstance(self.feed, LiveFeed) and not self._has_asked_for_server and self.feed.must_choose_server():
            self._has_asked_for_server = True
            self.choose_server()
        lines, self._scene = draw_frame(self.feed.view, self.ui, width, height)
        return lines

    def tell(self, message: str) -> None:
        """From any thread."""
        self._message_until, self.ui.message = time.monotonic() + _MESSAGE_S, message
        self._host.redraw_soon()
        self._host.redraw_soon(_MESSAGE_S + 0.1)

    def press(self, key: str) -> None:
        """A character, or the name of a key that has none."""
        self.ui.message = None
        try:
            if self.ui.prompt and key not in ("ctrl+c", "ctrl+q"):
                self._type(self.ui.prompt, key)
            elif key in BY_KEY:
                self._run(BY_KEY[key])
        except DbtopError as error:
            self.tell(str(error))
        except OSError as error:
            self.tell(f"That failed: {error.strerror}. Check the current folder and free memory, and try again.")

    def _run(self, action: Action) -> None:
        method, *arguments = action.command.split()
        getattr(self, method)(*(word if word.isalpha() else float(word) for word in arguments))

    def _type(self, prompt: Prompt, key: str) -> None:
        if key in ("up", "down"):
            prompt.selected = max(0, min(len(prompt.matching()) - 1, prompt.selected + (1 if key == "down" else -1)))
        elif key == "escape" or (key == "enter" and (prompt.accept or prompt.matching())):
            self.ui.prompt = None
            if key == "enter" and prompt.accept:
                prompt.accept(prompt.text.strip())
            elif key == "enter":
                prompt.matching()[prompt.selected][1]()
        elif len(key) == 1 or key in ("backspace", "ctrl+u"):
            prompt.text = (
                (prompt.text + key)[:_LONGEST_INPUT] if len(key) == 1 else prompt.text[:-1] * (key != "ctrl+u")
            )
            prompt.selected = 0

    def _choose(self, title: str, choices: Sequence[tuple[str, Callable[[], None]]]) -> None:
        if not choices:
            raise DbtopError("There is nothing to choose from.")
        self.ui.prompt = Prompt(title, choices=choices)

    @property
    def _live(self) -> LiveFeed:
        if not isinstance(self.feed, LiveFeed):
            raise DbtopError("That works only on a live server, not in a replay.")
        return self.feed

    @property
    def _shown(self) -> Scene:
        if self._scene is None:
            raise DbtopError("Nothing is shown yet.")
        return self._scene

    # Moving about

    def open(self, page: str) -> None:
        self.ui.page, self.ui.scroll, self.ui.only_tids = page, 0, None
        self.ui.selected.pop("connections", None)
        if isinstance(self.feed, LiveFeed):
            self.feed.list_sessions(page in ("connections", "stacks"))
            if page in STACK_PAGES and self.feed.view.tally is None and self.feed.samples_unasked:
                self.sample(0)

    def back(self) -> None:
        ui = self.ui
        if ui.page == "flame" and ui.zoom:
            ui.zoom = ()
        elif ui.page in STACK_PAGES and ui.stacks_filter:
            ui.stacks_filter = ""
        elif ui.page == "connections" and (ui.sessions_filter or ui.only_tids is not None):
            ui.sessions_filter, ui.only_tids = "", None
        else:
            self.open("overview")

    def move(self, rows: float) -> None:
        scene, list_keys = self._shown, PAGES[self.ui.page].keys
        if self.ui.page == "flame":
            flame.move(scene, 0, int(rows))
        elif list_keys is None:
            self.ui.scroll += int(rows)
        elif keys := list_keys(scene):
            self.ui.selected[self.ui.page] = keys[max(0, min(len(keys) - 1, scene.position(keys) + int(rows)))]

    def sideways(self, steps: float) -> None:
        if self.ui.page == "flame":
            flame.move(self._shown, int(steps), 0)
        else:
            self.feed.step(int(steps))

    def enter(self) -> None:
        scene, ui = self._shown, self.ui
        if ui.page == "flame":
            ui.zoom = flame.cursor(scene)
        elif ui.page == "stacks" and (group := stacks.selected_group(scene)):
            self.open("connections")
            ui.only_tids = frozenset(group.tids)
        elif ui.page == "connections" and (group := connections.selected_group(scene)):
            self.open("stacks")
            ui.selected["stacks"], ui.stacks_filter, ui.shows_idle = group.key, "", ui.shows_idle or group.wait == IDLE
        elif ui.page == "functions" and (list_keys := PAGES[ui.page].keys) and (keys := list_keys(scene)):
            ui.stacks_filter = cast(str, keys[scene.position(keys)])
            self.open("stacks")
        elif ui.page == "overview":
            self.open("findings")

    def toggle_idle(self) -> None:
        self.ui.shows_idle = not self.ui.shows_idle

    def ask_filter(self) -> None:
        if self.ui.page not in (*STACK_PAGES, "connections"):
            self.open("stacks")
        field = "sessions_filter" if self.ui.page == "connections" else "stacks_filter"
        title = "Filter" if self.ui.page == "connections" else "Filter (text state: wait: thread:)"
        self.ui.prompt = Prompt(title, partial(setattr, self.ui, field), text=getattr(self.ui, field))

    # Sampling

    def sample(self, seconds: float) -> None:
        self._live.sample(Request(seconds, self._target))

    def sample_continuously(self) -> None:
        if self._live.is_sampling:
            self._live.stop_sampling()
        else:
            self.sample(CONTINUOUS)

    def keep_reference(self) -> None:
        if (tally := self._shown.view.tally) is None:
            raise DbtopError("There is no sample to keep. Press s to take one.")
        self.ui.reference = tally.copy()
        self.tell("Kept as the base. Press c to compare another sample with it.")

    def choose_target(self) -> None:
        def use(pid: int | None) -> None:
            self._target = pid
            self.sample(0)
            self.open("stacks")

        targets = [(None, "The server"), *self._live.processes(servers_only=False)]
        self._choose("Process to sample", [(text, partial(use, pid)) for pid, text in targets])

    def choose_dumper(self) -> None:
        def use(name: str, readnever: bool) -> None:
            live.sample(Request(0, self._target, name, readnever))
            self.open("stacks")

        def warn(name: str, readnever: bool = False) -> None:
            if name not in STOPPING_DUMPERS:
                return use(name, readnever)
            run = (f"Run it. {STOPPING_DUMPERS[name]}", partial(use, name, readnever))
            return self._choose(f"{name} stops threads", [("Cancel", lambda: None), run])

        live = self._live
        choices: list[tuple[str, Callable[[], None]]] = [
            (f"{n:16}{'STOPS THREADS' if n in STOPPING_DUMPERS else 'stops nothing'}", partial(warn, n))
            for n in DUMPERS
        ]
        self._choose("Dumper for one sample", [*choices, ("gdb --readnever STOPS THREADS", partial(warn, "gdb", True))])

    def choose_server(self) -> None:
        live = self._live
        self._choose(
            "Server", [(text, partial(live.choose_server, pid)) for pid, text in live.processes(servers_only=True)]
        )

    # The timeline

    def toggle_pause(self) -> None:
        self.feed.toggle_pause()

    def skip(self, seconds: float) -> None:
        self.feed.skip(seconds)

    def jump(self, direction: float) -> None:
        self.feed.jump(int(direction))

    def go_to_end(self) -> None:
        self.feed.go_to_end()

    def change_speed(self, factor: float) -> None:
        if not isinstance(self.feed, ReplayFeed):
            raise DbtopError("Speed is for replays. Press w to save what was seen, and replay that.")
        self.feed.change_speed(factor)

    def ask_mark(self) -> None:
        def put(note: str) -> None:
            self.feed.mark(marked, note)
            self.tell("Marked. [ and ] jump to marks, and 5 lists them.")

        marked = self._shown.tick.time
        self.ui.prompt = Prompt("Note", put)

    def save(self) -> None:
        self._live.save()

    # Taking things away

    def copy(self) -> None:
        from .exporting import text_to_copy

        if found := text_to_copy(self._shown):
            self._host.copy_to_clipboard(found[0])
            self.tell(f"Sent {found[1]} to the terminal's clipboard, if it allows that (tmux: set-clipboard on).")

    def choose_export(self) -> None:
        from ..feed.file_writer import FileJob
        from .exporting import exports

        def write(extension: str, content: Callable[[], str]) -> None:
            path = os.path.abspath(time.strftime(f"dbtop-%Y%m%d-%H%M%S.{extension}"))
            self._write(FileJob(os.fsencode(path), content()), f"Wrote {path}")

        self._choose("Export", [(title, partial(write, end, text)) for title, end, text in exports(self._shown)])

    def _write(self, job: "FileJob", success: str) -> None:
        from ..feed.file_writer import FileWriter

        writer = FileWriter(lambda problem: self.tell(problem or success))
        writer.write(job)
        writer.close(0)

    # The screen itself

    def choose_theme(self) -> None:
        def use(name: str) -> None:
            from ..feed.file_writer import FileJob

            self._host.use_theme(load_theme(name))
            job = FileJob(os.fsencode(config_path("theme")), f"{name}\n", replaces=True, makes_folder=True)
            self._write(job, f"The theme {name} is remembered.")

        self._choose("Theme", [(name, partial(use, name)) for name in theme_names()])

    def toggle_mouse(self) -> None:
        self.tell(
            "The mouse is on." if self._host.switch_mouse() else "The mouse is off, so the terminal selects text."
        )

    def choose_command(self) -> None:
        self._choose(
            "Command",
            [(f"{action.shown_keys[0]:>6}  {action.title}", partial(self._run, action)) for action in ACTIONS],
        )

    def quit(self) -> None:
        self._host.leave()
