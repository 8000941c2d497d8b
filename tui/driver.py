"""Textual's terminal driver, made safe to stop and continue, and asleep between keys."""

import asyncio
import codecs
import os
import select
import signal
import termios
import tty
from contextlib import suppress
from typing import Any

from textual._xterm_parser import XTermParser
from textual.constants import ESCAPE_DELAY
from textual.drivers.linux_driver import LinuxDriver


class Driver(LinuxDriver):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        asyncio.get_running_loop().add_signal_handler(signal.SIGCONT, self._continue)
        self._ending, self._end = os.pipe()

    def run_input_thread(self) -> None:
        """Textual's own wakes ten times a second, and ends at a key from a Latin-1 terminal."""
        parser, decode = XTermParser(self._debug), codecs.getincrementaldecoder("utf-8")("replace").decode
        timeout_s = None
        while self._ending not in (ready := select.select([self.fileno, self._ending], [], [], timeout_s)[0]):
            typed = os.read(self.fileno, 4096) if ready else None
            if typed == b"":
                return
            text = decode(typed or b"")
            for message in (*(parser.feed(text) if text else ()), *parser.tick()):
                self.process_message(message)
            timeout_s = None if parser._timeout_time is None else ESCAPE_DELAY  # Esc may begin a sequence.

    def disable_input(self) -> None:
        os.write(self._end, b".")
        super().disable_input()
        os.read(self._ending, 1)

    def _continue(self) -> None:
        """Textual takes every SIGCONT for the end of a Ctrl-Z, though `timeout` and systemd send it too.

        It then starts a second pair of threads, and takes its own raw mode for the one to leave the shell in.
        """
        if self._app.return_code is not None:
            return
        with suppress(termios.error):  # The terminal has gone, and dbtop is about to.
            if not (self._key_thread and self._key_thread.is_alive()):
                self.resume_application_mode()
            elif termios.tcgetattr(self.fileno)[tty.LFLAG] & termios.ICANON:  # The shell has had the terminal.
                self.suspend_application_mode()
                self.resume_application_mode()
        self._app.refresh()
