"""The quick way through a large dump: a thread's frames as one text, which most threads share."""

import re

from ...model.stacks.names import CUT_SHORT, IN_KERNEL, UNREAD
from ...model.stacks.sweep import Frame, Stack
from .gdb_lines import parse_frame

_ARGUMENTS = re.compile(r" \( ?\w+=.*\)")
_WRAP, _WRAPPED_IN_CALL = re.compile(r"\n {1,7}(?=[^\s#])"), re.compile(r"\n {1,7}(?=\w+=|at |from )")
_CHATTER, _GOES_ON = re.compile(r"\n(?:\[|TS |PID )"), re.compile(r"\n\s*(?:#[1-9]|Backtrace stopped|\(More stack)")
_LOCALS = re.compile(r"\n(?: {8}.*|No locals\.|No symbol table info available\.)")
_FRAME_START = re.compile(r"\n#(?!0 )\d+ +")
_STOPPED = "\nBacktrace stopped"
_MOST_STACKS_BYTES, _MOST_FRAMES = 4 << 20, 50_000


class _Known(dict[str, Stack]):
    """Forgets all once its keys are large."""

    size = 0

    def keep(self, text: str, stack: Stack) -> None:
        if self.size > _MOST_STACKS_BYTES:
            self.clear()
            self.size = 0
        self[text] = stack
        self.size += len(text)


class Bodies:
    def __init__(self) -> None:
        self._whole, self._bare = _Known(), _Known()
        self._frames: dict[str, Frame] = {}
        self._has_locals = False

    def split(self, body: str) -> tuple[Stack | None, str]:
        """The text from the end of a thread's header to the next, as its stack and whatever follows that.

        The stack is None if it holds anything but plain frames.
        """
        if stack := self._whole.get(body) or self._stack(body):
            return stack, ""
        # Looking for them in every body would take a quarter of the time.
        self._has_locals = self._has_locals or _LOCALS.search(body) is not None
        if (chatter := _CHATTER.search(body)) is None:
            return None, ""
        frames, rest = body[: chatter.start()], body[chatter.start() :]
        is_over = not _GOES_ON.search(rest)
        return (self._whole.get(frames) or self._stack(frames)) if is_over else None, rest

    def _stack(self, body: str) -> Stack | None:
        text = _LOCALS.sub("", body) if self._has_locals else body
        text, is_cut, remark = text.partition(_STOPPED)
        text = _WRAPPED_IN_CALL.sub(" ", text) if "\n " in text else text
        if stack := None if "\n" in remark.strip() else self._without_arguments(text):
            stack = Stack(stack.frames, complete=False, marks_cut=False) if is_cut else stack
            self._whole.keep(body, stack)
        return stack

    def _without_arguments(self, whole: str) -> Stack | None:
        """Their values make each line unique. Without them, a dump repeats a few thousand frames."""
        bare = _ARGUMENTS.sub(" ()", whole)
        if (known := self._bare.get(bare)) or not bare.startswith("\n#0 "):
            return known
        pieces = _FRAME_START.split(bare[4:].strip())
        try:
            stack = Stack(tuple(map(self._frames.__getitem__, pieces)))
        except KeyError:
            return self._without_arguments(whole) if self._learn(pieces) else None
        self._bare.keep(bare, stack)
        return stack

    def _learn(self, pieces: list[str]) -> bool:
        """Returns whether each is a frame."""
        if len(self._frames) > _MOST_FRAMES:
            self._frames.clear()
        for piece in pieces:
            line, *below = _WRAP.split(piece)
            is_one = "\n" not in "".join((line, *below))
            frame = self._frames.get(piece) or (parse_frame(f"#1  {line}", " ".join(below)) if is_one else None)
            if frame is None or frame.function in (CUT_SHORT, UNREAD, IN_KERNEL):
                return False
            self._frames[piece] = frame
        return True
