"""Turns keys into commands, and the desk into lines. It knows nothing of Textual."""

from functools import partial

from ..feed.base import Feed
from ..feed.live import LiveFeed
from ..model.errors import DbtopError
from .commands import exporting, moving, sampling, terminal, timeline
from .desk import Desk, Host
from .frame import draw_frame
from .keys import ACTIONS, BY_KEY, PALETTE, Action
from .lines import Line
from .scene import Prompt

LONGEST_INPUT = 500
# All are loaded now: by the time that a key is pressed, the disk under dbtop's own files may hang.
_COMMANDS = {module.__name__.rpartition(".")[2]: module for module in (exporting, moving, sampling, terminal, timeline)}


class Controller:
    def __init__(self, feed: Feed, host: Host) -> None:
        self.desk = Desk(feed, host)
        self._has_asked_for_server = False
        feed.tell = self.desk.tell

    def draw(self, width: int, height: int) -> list[Line]:
        desk = self.desk
        desk.drop_old_message()
        if isinstance(desk.feed, LiveFeed) and not self._has_asked_for_server and desk.feed.must_choose_server():
            self._has_asked_for_server = True
            self._run(BY_KEY["P"])
        lines, desk.scene = draw_frame(desk.feed.view, desk.ui, width, height)
        return lines

    def press(self, key: str) -> None:
        """A character, or the name of a key that has none."""
        ui = self.desk.ui
        ui.message = None
        try:
            if ui.prompt and key not in ("ctrl+c", "ctrl+q"):
                self._type(ui.prompt, key)
            elif key in BY_KEY:
                self._run(BY_KEY[key])
        except DbtopError as error:
            self.desk.tell(str(error))
        except OSError as error:
            self.desk.tell(f"That failed: {error.strerror}. Check the current folder and free memory, and try again.")

    def _run(self, action: Action) -> None:
        if action is PALETTE:
            entries = [(f"{each.shown_keys[0]:>6}  {each.title}", partial(self._run, each)) for each in ACTIONS]
            self.desk.choose("Command", entries)
        else:
            module, function, *words = action.command.split()
            getattr(_COMMANDS[module], function)(self.desk, *(word if word.isalpha() else int(word) for word in words))

    def _type(self, prompt: Prompt, key: str) -> None:
        if key in ("up", "down"):
            prompt.selected = max(0, min(len(prompt.matching()) - 1, prompt.selected + (1 if key == "down" else -1)))
        elif key == "escape" or (key == "enter" and (prompt.accept or prompt.matching())):
            self.desk.ui.prompt = None
            if key == "enter" and prompt.accept:
                prompt.accept(prompt.text.strip())
            elif key == "enter":
                prompt.matching()[prompt.selected][1]()
        elif len(key) == 1:
            prompt.text, prompt.selected = (prompt.text + key)[:LONGEST_INPUT], 0
        elif key in ("backspace", "ctrl+u"):
            prompt.text, prompt.selected = prompt.text[:-1] if key == "backspace" else "", 0
