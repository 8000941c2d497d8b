"""The quick way through a large dump: a thread's frames as one text, which most threads share."""

import re

from ...model.stacks.names import CUT_SHORT, IN_KERNEL, UNREAD
from ...model.stacks.sweep import Frame, Stack
from .gdb_lines import frame_without_arguments, parse_frame

_ARGUMENTS = re.compile(r" \((?!anonymous).*\)")
_LOCALS = re.compile(r"\n(?: {8}.*|No locals\.|No symbol table info available\.)")
_FRAME_START = re.compile(r"\n#(?!0 )\d+ +")
_MOST_STACKS_BYTES, _MOST_FRAMES = 4 << 20, 50_000


class Bodies:
    def __init__(self) -> None:
        self._stacks: dict[str, Stack] = {}
        self._bytes = 0
        self._frames: dict[str, Frame] = {}
        self._has_arguments = False

    def stack(self, body: str) -> Stack | None:
        """Of the text from the end of a thread's header to the next. None if it holds anything but plain frames."""
        if not self._has_arguments and (known := self._stacks.get(body)):
            return known
        whole = _LOCALS.sub("", body) if "\n " in body or "\nNo " in body else body
        # Argument values make each line unique. Without them, a dump repeats a few thousand frames.
        bare = _ARGUMENTS.sub(" ()", whole)
        if known := self._stacks.get(bare):
            self._has_arguments = "=" in whole
            return known
        if not bare.startswith("\n#0 "):
            return None
        pieces = _FRAME_START.split(bare[4:].strip())
        try:
            return self._kept(bare, tuple(map(self._frames.__getitem__, pieces)), body)
        except KeyError:
            return self._learned(pieces, whole, bare, body)

    def _learned(self, pieces: list[str], whole: str, bare: str, body: str) -> Stack | None:
        if any("\n" in piece for piece in pieces):
            return None
        if len(self._frames) > _MOST_FRAMES:
            self._frames.clear()
        frames, key = [], bare
        for piece, line in zip(pieces, whole.strip().split("\n"), strict=True):
            if frame := self._frames.get(piece) or frame_without_arguments(piece):
                frames.append(frame)
            elif frame := parse_frame(line):  # Those parentheses were something else, so only this text will do.
                frames.append(frame)
                key = key if line.endswith(piece) else ""
                continue
            if frame is None or frame.function in (CUT_SHORT, UNREAD, IN_KERNEL):
                return None
            self._frames[piece] = frame
        return self._kept(key, tuple(frames), body)

    def _kept(self, key: str, frames: tuple[Frame, ...], body: str) -> Stack:
        if self._bytes > _MOST_STACKS_BYTES:
            self._stacks, self._bytes = {}, 0
        stack = Stack(frames)
        self._has_arguments = bool(key) and "=" in body
        self._stacks[key if self._has_arguments else body] = stack
        self._bytes += len(body)
        return stack
