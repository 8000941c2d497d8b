"""A line to type, or a list to choose from by typing."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup, VerticalGroup
from textual.content import Content
from textual.message_pump import MessagePump
from textual.widgets import Input, OptionList, Static

from ..model.text import printable
from .controller import Choice

_LONGEST_INPUT = 500


class Line(Input):
    async def on_key(self, event: events.Key) -> None:
        """Textual acts on an editing key only once that has bubbled up, and so after letters that came later."""
        for binding in self._bindings.key_to_bindings.get(event.key, ())[:1]:
            event.stop()
            await self.run_action(binding.action)

    def on_unmount(self) -> None:
        self.screen.text_selection_started_signal.unsubscribe(self)  # Or the screen would keep it for ever.

    def _on_paste(self, event: events.Paste) -> None:
        event.text = printable(" ".join(event.text.split()))[: _LONGEST_INPUT - len(self.value)]


async def caught_up(*widgets: MessagePump) -> None:
    """Returns once each in turn has handled all that it was sent."""
    for widget in widgets:
        done = asyncio.Event()
        if widget.call_later(done.set):
            await done.wait()


class Prompt(VerticalGroup):
    BINDINGS = [
        Binding("enter", "accept", "accepts", key_display="Enter", priority=True),
        Binding("escape", "cancel", "cancels", key_display="Esc", priority=True),
        *(
            Binding(key, f"move('{action}')", show=False, priority=True)
            for key, action in (
                ("up", "cursor_up"), ("down", "cursor_down"), ("pageup", "page_up"), ("pagedown", "page_down"),
            )
        ),
    ]  # fmt: skip

    def __init__(
        self,
        title: str,
        act: Callable[[Callable[[], None]], None],
        *,
        text: str = "",
        choices: Sequence[Choice] = (),
        accept: Callable[[str], None] | None = None,
        preview: Callable[[str], None] | None = None,
    ) -> None:
        """All that it does goes through `act`. `preview` follows the text, and is given the first again on Esc."""
        super().__init__()
        self._title, self._act, self._first_text = title, act, text
        self._choices, self._accept, self._preview = choices, accept, preview
        self._matching, self._narrowed_by = list(choices), ""
        self.is_open = True
        self.line = Line(text, max_length=_LONGEST_INPUT, select_on_focus=False, compact=True)
        self.line.cursor_blink = False  # It would repaint twice a second.
        self._list = OptionList(*_options(choices), compact=True)
        self._list.can_focus = False

    def compose(self) -> ComposeResult:
        if self._choices:
            yield self._list
        yield HorizontalGroup(Static(Content(f" {self._title}: ")), self.line)

    def on_mount(self) -> None:
        self._list.action_first()

    def on_input_changed(self) -> None:
        self._narrow()
        if self._preview and self.is_open:
            self._act(partial(self._preview, self.line.value.strip()))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._close(self._matching[event.option_index][1])

    async def action_move(self, action: str) -> None:
        await caught_up(self.line)
        self._narrow()
        await self._list.run_action(action)

    async def action_accept(self) -> None:
        await caught_up(self.line)
        self._narrow()
        if self._accept:
            self._close(partial(self._accept, self.line.value.strip()))
        elif self._matching:
            self._close(self._matching[self._list.highlighted or 0][1])

    def action_cancel(self) -> None:
        self._close(partial(self._preview, self._first_text) if self._preview else lambda: None)

    def _narrow(self) -> None:
        if self._choices and self._narrowed_by != self.line.value:
            self._narrowed_by, words = self.line.value, self.line.value.lower().split()
            self._matching = [choice for choice in self._choices if all(word in choice[0].lower() for word in words)]
            self._list.set_options(_options(self._matching)).action_first()

    def _close(self, then: Callable[[], None]) -> None:
        if self.is_open:
            self.is_open = False
            self.screen.set_focus(None)
            self.remove()
            self._act(then)


def _options(choices: Sequence[Choice]) -> list[Content]:
    return [Content(printable(text)) for text, _ in choices]
