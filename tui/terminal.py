"""Running the application on a real terminal, which may vanish."""

import asyncio
import codecs
import gc
import os
import select
import signal
import threading
from functools import partial

from textual.drivers import linux_driver

from ..feed.base import Feed
from ..themes.loading import Theme
from .app import DbtopApp
from .driver import ResumableDriver


def run_screen(feed: Feed, theme: Theme, message: str | None, *, ascii_only: bool, mouse: bool) -> None:
    """Raises whatever made the screen fail, once the terminal is restored."""
    os.environ.pop("NO_COLOR", None)  # The theme sees to that, and --theme may overrule it.
    # A key from a Latin-1 terminal would otherwise end Textual's input thread.
    linux_driver.getincrementaldecoder = lambda name: partial(codecs.getincrementaldecoder(name), "replace")  # type: ignore[attr-defined]
    app = DbtopApp(feed, theme, ascii_only=ascii_only, mouse=mouse)
    app.driver_class = ResumableDriver

    def on_start() -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, app.exit)
        # A full collection would walk all of Textual, and keep a key waiting for 50 ms.
        gc.freeze()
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
    """When SSH drops and no SIGHUP arrives, Textual's input thread spins for ever."""
    hangup = select.poll()
    hangup.register(0, select.POLLHUP)
    hangup.poll()
    feed.close()
    os._exit(0)
