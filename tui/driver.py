"""Textual's terminal driver, made safe to stop and continue."""

import asyncio
import signal
import termios
import tty
from contextlib import suppress
from typing import Any

from textual.drivers.linux_driver import LinuxDriver


class ResumableDriver(LinuxDriver):
    """Textual takes every SIGCONT for the end of a Ctrl-Z, though `timeout` and systemd send it too.

    It then starts a second pair of threads, and takes its own raw mode for the one to leave the shell in.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        asyncio.get_running_loop().add_signal_handler(signal.SIGCONT, self._continue)

    def _continue(self) -> None:
        if self._app.return_code is not None:
            return
        with suppress(termios.error):  # The terminal has gone, and dbtop is about to.
            if not (self._key_thread and self._key_thread.is_alive()):
                self.resume_application_mode()
            elif termios.tcgetattr(self.fileno)[tty.LFLAG] & termios.ICANON:  # The shell has had the terminal.
                self.suspend_application_mode()
                self.resume_application_mode()
        self._app.refresh()
