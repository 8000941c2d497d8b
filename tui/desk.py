"""What every command works with: the feed, the terminal, and the user's place on the screen."""

import time
from collections.abc import Callable, Sequence
from typing import Protocol

from ..feed.base import Feed
from ..feed.live import LiveFeed
from ..model.errors import DbtopError
from ..themes.loading import Theme
from .scene import Prompt, Scene, Ui

_MESSAGE_S = 6.0


class Host(Protocol):
    """What only the terminal can do."""

    def leave(self) -> None: ...
    def use_theme(self, theme: Theme) -> None: ...
    def switch_mouse(self) -> bool: ...
    def copy_to_clipboard(self, text: str) -> None: ...
    def redraw_soon(self, after_s: float = 0) -> None: ...


class Desk:
    def __init__(self, feed: Feed, host: Host) -> None:
        self.feed, self.host = feed, host
        self.ui = Ui(is_live=isinstance(feed, LiveFeed))
        self.scene: Scene | None = None
        self.target: int | None = None
        """The process to sample. None is the server."""
        self._message_until = 0.0

    @property
    def live(self) -> LiveFeed:
        if not isinstance(self.feed, LiveFeed):
            raise DbtopError("That works only on a live server, not in a replay.")
        return self.feed

    @property
    def shown(self) -> Scene:
        if self.scene is None:
            raise DbtopError("Nothing is shown yet.")
        return self.scene

    def tell(self, message: str) -> None:
        """From any thread."""
        self._message_until, self.ui.message = time.monotonic() + _MESSAGE_S, message
        self.host.redraw_soon()
        self.host.redraw_soon(_MESSAGE_S + 0.1)

    def drop_old_message(self) -> None:
        if time.monotonic() >= self._message_until:
            self.ui.message = None

    def choose(self, title: str, choices: Sequence[tuple[str, Callable[[], None]]]) -> None:
        if not choices:
            raise DbtopError("There is nothing to choose from.")
        self.ui.prompt = Prompt(title, choices=choices)
