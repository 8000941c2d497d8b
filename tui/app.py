"""The Textual application. It wires a Feed, the keyboard and the mouse to the canvas, and nothing else."""

import asyncio
import gc
from collections.abc import Callable, Sequence
from typing import Any

from textual import events
from textual.app import App, ComposeResult
from textual.command import CommandInput
from textual.message import Message
from textual.screen import Screen
from textual.timer import Timer

from ..feed.base import Feed
from ..feed.live import LiveFeed
from ..themes.loading import Theme
from . import styling
from .bindings import with_hints
from .canvas import Canvas
from .controller import Choice, Controller
from .dispatch import Mouse, run
from .hints import Hints, footer_hints
from .palette import Palette
from .prompt import Prompt

_TIDY_AFTER_S = 30.0


class Redraw(Message):
    def __init__(self, after_s: float) -> None:
        super().__init__()
        self.after_s = after_s


class PlainScreen(Screen[None], inherit_bindings=False):
    """Without Textual's own use of Tab and Ctrl-C."""


class DbtopApp(App[None], inherit_bindings=False):
    CSS = styling.CSS

    def __init__(self, feed: Feed, theme: Theme, *, ascii_only: bool = False, mouse: bool = True) -> None:
        super().__init__(ansi_color=True)
        self._feed, self._has_mouse, self._ascii_only = feed, mouse, ascii_only
        self.canvas = Canvas(theme, ascii_only=ascii_only)
        self.controller = Controller(feed, self)
        self.controller.ui.has_colour = theme.has_colour
        self.failure: Exception | None = None
        self.on_start: Callable[[], None] = lambda: None
        self._mouse = Mouse(self.controller)
        self._prompt: Prompt | None = None
        self._opening: asyncio.Future[None]
        self._has_asked_for_server = False
        self._tidying: Timer | None = None
        self._hints: dict[str, str] = {}
        self._bindings = with_hints(self._hints)
        self._filters = [styling.ThemeFilter(theme, ascii_only=ascii_only)]

    def get_default_screen(self) -> Screen[None]:
        return PlainScreen()

    def compose(self) -> ComposeResult:
        yield self.canvas
        yield Hints(show_command_palette=False, compact=True)

    def on_mount(self) -> None:
        if not self._has_mouse:
            self._report_mouse(False)
        self._feed.start(self.redraw_soon, lambda error: self.call_from_thread(self._handle_exception, error))
        self.on_start()

    def redraw_soon(self, after_s: float = 0) -> None:
        self.post_message(Redraw(after_s))

    def run_soon(self, work: Callable[[], None]) -> None:
        """From any thread."""
        self.call_later(self._act, work)

    def on_redraw(self, message: Redraw) -> None:
        feed = self._feed
        if isinstance(feed, LiveFeed) and not self._has_asked_for_server and feed.must_choose_server():
            self._has_asked_for_server = True
            run(self.controller, "sampling.choose_server")
        if message.after_s:
            self.set_timer(message.after_s, self._redraw)
        else:
            self._redraw()

    def on_canvas_resized(self) -> None:
        self._redraw()

    def _redraw(self) -> None:
        if self._feed.has_finished:
            self.exit()
        width, height = self.canvas.size if self.canvas.size else (self.size.width, self.size.height - 1)
        self.canvas.show(self.controller.draw(width, height), width)
        if (hints := footer_hints(self._feed.view, self.controller.ui, width)) != self._hints:
            self._hints, self._bindings = hints, with_hints(hints)
            self.refresh_bindings()

    @property
    def _is_typing(self) -> bool:
        return len(self.screen_stack) > 1 or bool(self._prompt and self._prompt.is_open)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action == "quit" or not self._is_typing

    async def action_run(self, command: str, *arguments: Any) -> None:
        run(self.controller, command, *arguments)
        self._redraw()

    async def action_command_palette(self) -> None:  # type: ignore[override]
        await self.push_screen(palette := Palette())
        palette.set_focus(palette.query_one(CommandInput))

    async def on_event(self, event: events.Event) -> None:
        """Keys that come right after one that opens a prompt wait for it."""
        if isinstance(event, events.Key | events.MouseUp):
            self._feed.give_way()
            self._tidying = self._tidying or self.set_timer(_TIDY_AFTER_S, self._tidy)
        if isinstance(event, events.Key | events.Paste) and self._prompt and self._prompt.is_open:
            await self._opening
            self._prompt.screen.set_focus(self._prompt.line)
        elif isinstance(event, events.Key) and event.key == "enter" and isinstance(self.screen, Palette):
            await self.screen.searched()
        await super().on_event(event)

    def _tidy(self) -> None:
        """The widgets that keys replace are cycles, and Python would let 9 MiB of them pile up."""
        self._tidying = None
        gc.collect()

    def ask(
        self, title: str, accept: Callable[[str], None], text: str = "", preview: Callable[[str], None] | None = None
    ) -> None:
        self._open(Prompt(title, self._act, text=text, accept=accept, preview=preview))

    def choose(self, title: str, choices: Sequence[Choice]) -> None:
        self._open(Prompt(title, self._act, choices=choices))

    def _open(self, prompt: Prompt) -> None:
        async def mount() -> None:
            await self.screen_stack[0].mount(prompt, after=self.canvas)
            prompt.screen.set_focus(prompt.line)

        self._prompt, self._opening = prompt, asyncio.ensure_future(mount())

    def _act(self, work: Callable[[], None]) -> None:
        self.controller.attempt(work)
        self._redraw()

    def on_mouse_scroll_down(self) -> None:
        self.simulate_key("down")

    def on_mouse_scroll_up(self) -> None:
        self.simulate_key("up")

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if event.button == 1 and not self._is_typing:
            self._mouse.press(event.screen_x, event.screen_y)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button and self._mouse.drag(event.screen_x):
            self._redraw()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self._mouse.release(event.screen_x)
        self._redraw()

    def leave(self) -> None:
        self.exit()

    def use_theme(self, theme: Theme) -> None:
        self.canvas.use_theme(theme)
        self.controller.ui.has_colour = theme.has_colour
        self.redraw_soon()
        self._filters = [styling.ThemeFilter(theme, ascii_only=self._ascii_only)]
        self.query("*").refresh()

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
