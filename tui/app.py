"""The Textual application. It wires a Feed and the keyboard to the canvas, and nothing else."""

import re
from collections.abc import Callable
from typing import Any

from textual import events
from textual.app import App, ComposeResult
from textual.message import Message

from ..feed.base import Feed
from ..themes.loading import Theme
from .canvas import Canvas
from .controller import LONGEST_INPUT, Controller
from .frame import timeline_time

_PANEL_HEADING = re.compile(r"[─-] ([1-5]) ")


class Redraw(Message):
    def __init__(self, after_s: float) -> None:
        super().__init__()
        self.after_s = after_s


class DbtopApp(App[None], inherit_bindings=False):
    ENABLE_COMMAND_PALETTE = False  # Textual's parses markup in its entries, and ours list processes by name.
    CSS = "Screen { overflow: hidden hidden; }"

    def __init__(self, feed: Feed, theme: Theme, *, ascii_only: bool = False, mouse: bool = True) -> None:
        super().__init__(ansi_color=True)
        self._feed, self._has_mouse = feed, mouse
        self.canvas = Canvas(theme, ascii_only=ascii_only)
        self.controller = Controller(feed, self)
        self.failure: Exception | None = None
        self.on_start: Callable[[], None] = lambda: None

    def compose(self) -> ComposeResult:
        yield self.canvas

    def on_mount(self) -> None:
        if not self._has_mouse:
            self._report_mouse(False)
        self._feed.start(self.redraw_soon, lambda error: self.call_from_thread(self._handle_exception, error))
        self.on_start()

    def redraw_soon(self, after_s: float = 0) -> None:
        self.post_message(Redraw(after_s))

    def on_redraw(self, message: Redraw) -> None:
        if message.after_s:
            self.set_timer(message.after_s, self._redraw)
        else:
            self._redraw()

    def _redraw(self) -> None:
        if self._feed.has_finished:
            self.exit()
        width, height = self.size
        self.canvas.show(self.controller.draw(width, height), width)

    def on_resize(self) -> None:
        self.redraw_soon()

    def on_key(self, event: events.Key) -> None:
        event.prevent_default()
        self._press(event.character if event.is_printable and event.character else event.key)

    def on_paste(self, event: events.Paste) -> None:
        for character in " ".join(event.text.split())[:LONGEST_INPUT] if self.controller.desk.ui.prompt else "":
            self.controller.press(character)
        self._redraw()

    def on_mouse_scroll_down(self) -> None:
        self._press("down")

    def on_mouse_scroll_up(self) -> None:
        self._press("up")

    def on_click(self, event: events.Click) -> None:
        """On a panel's heading it opens the panel, and on the timeline it goes there."""
        view, (width, height) = self._feed.view, self.size
        headings = _PANEL_HEADING.findall(self.canvas.text_at(event.screen_y)[: event.screen_x + 4])
        if event.screen_y == height - 2 and (time := timeline_time(view, width, event.screen_x)):
            self._feed.seek(time)
        elif headings and not self.controller.desk.ui.prompt:
            self._press(headings[-1])

    def _press(self, key: str) -> None:
        self.controller.press(key)
        self._redraw()

    def leave(self) -> None:
        self.exit()

    def use_theme(self, theme: Theme) -> None:
        self.canvas.use_theme(theme)

    def switch_mouse(self) -> bool:
        self._has_mouse = not self._has_mouse
        self._report_mouse(self._has_mouse)
        return self._has_mouse

    def _report_mouse(self, is_on: bool) -> None:
        driver: Any = self._driver
        if not self.is_headless:
            driver._mouse = True  # Or it would do neither.
            (driver._enable_mouse_support if is_on else driver._disable_mouse_support)()
            driver._mouse = is_on  # What it returns to after a stop.

    def _handle_exception(self, error: Exception) -> None:
        """Textual's own report would print local variables, which can hold a password."""
        self.failure = self.failure or error
        self.exit()
