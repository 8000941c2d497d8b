"""Running the application on a real terminal, which may vanish."""

import asyncio
import os
import select
import signal
import threading

from ..feed.base import Feed
from ..themes.loading import Theme
from .app import DbtopApp
from .driver import Driver


def run_screen(feed: Feed, theme: Theme, message: str | None, *, ascii_only: bool, mouse: bool) -> None:
    """Raises whatever made the screen fail, once the terminal is restored."""
    os.environ.pop("NO_COLOR", None)  # The theme sees to that, and --theme may overrule it.
    app = DbtopApp(feed, theme, ascii_only=ascii_only, mouse=mouse)
    app.driver_class = Driver

    def on_start() -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, app.exit)
        if message:
            app.controller.tell(message)

    app.on_start = on_start
    threading.Thread(target=_end_with_terminal, args=(feed,), daemon=True).start()
    errors = os.dup(2)
    os.dup2(1, 2)  # Textual draws on stderr, which the user may have sent elsewhere.
    try:
        app.run()
    finally:
        os.dup2(errors, 2)
        os.close(errors)
    if app.failure:
        raise app.failure


def _end_with_terminal(feed: Feed) -> None:
    """SSH can drop without a SIGHUP."""
    hangup = select.poll()
    hangup.register(0, select.POLLHUP)
    hangup.poll()
    feed.close()
    os._exit(0)
