"""A stack as one string of short names, which is quick to hash, to compare and to store."""

from functools import lru_cache

from ..text import printable
from .names import CUT_SHORT, basename, short_name
from .sweep import Frame, Stack


def folded(stack: Stack, executable: str | None) -> str:
    """A line for each frame, innermost first, with its module after a tab unless that is the program itself."""
    lines = [_line(frame, executable) for frame in stack.frames]
    return "\n".join(lines if stack.complete else (*lines, CUT_SHORT))


@lru_cache(maxsize=2048)
def _line(frame: Frame, executable: str | None) -> str:
    name = printable(short_name(frame.function)) if frame.function else "??"
    if frame.module in (None, executable):
        return name
    module = printable(frame.module or "")
    return f"{name}\t{'/' * module.startswith('/')}{basename(module)}"


@lru_cache(maxsize=1024)
def unfolded(text: str) -> Stack:
    lines = text.split("\n") if text else []
    is_complete = lines[-1:] != [CUT_SHORT]
    return Stack(tuple(map(_frame, lines if is_complete else lines[:-1])), is_complete)


@lru_cache(maxsize=16384)
def _frame(line: str) -> Frame:
    name, _, module = line.partition("\t")
    return Frame(None, name, module or None)
