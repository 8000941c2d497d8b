"""Short function names, and frame labels as pt-pmp prints them."""

import re
import sys
from functools import lru_cache

from ..text import printable
from .sweep import Frame, Stack

CUT_SHORT = "[cut-short]"
UNREAD = "[no-stack]"
IN_KERNEL = "[kernel-worker]"

_PLAIN = re.compile(r"[^\s(<\[]*")
_OPERATOR = re.compile(r"\boperator(?:\s*(?:<=>|<<=?|>>=?|->\*?|[<>]=?|,)|\s+[\w:]+(?: \w+)*(?: ?\[\])?)")
_MOST_LABELS = 16384
_BRACKET = re.compile(r"([<>()])")
_DECORATION = re.compile(r" ?\[(?:abi:|clone )[^\]]*\]")
_THUNK = re.compile(r"(?:non-virtual|virtual|covariant return) thunk to ")
_QUALIFIER = re.compile(r"\s+(?:const|volatile|noexcept)\b|\s+&+(?=::|$)")
_DATA_PREFIXES = ("vtable for ", "typeinfo ", "VTT for ", "guard variable for ")
_PLACEHOLDER = "\0"


@lru_cache(maxsize=16384)
def short_name(function: str) -> str:
    """A function without its return type, template arguments, parameters and default symbol version."""
    name = function.partition("@@")[0]
    if _PLAIN.fullmatch(name):
        return name
    if name[0] == "<" and name[-1] == ">":
        return name.replace(" ", "-")  # Such as gdb's <signal handler called>.
    if name.startswith(_DATA_PREFIXES):
        return name.partition(" ")[0]
    name = _THUNK.sub("", _DECORATION.sub("", name))
    operators: list[str] = []

    def hide(match: re.Match[str]) -> str:
        operators.append(match[0])
        return f"{_PLACEHOLDER}{len(operators) - 1}{_PLACEHOLDER}"

    # An operator's own brackets and spaces must survive the removal of all others.
    words = _QUALIFIER.sub("", _outside_brackets(_OPERATOR.sub(hide, name))).split()
    if not words:
        return name.replace(" ", "")
    short = words[-1].lstrip("*&")
    for index, operator in enumerate(operators):
        kept = operator.replace(",", "_comma").replace(" ", "_")
        short = short.replace(f"{_PLACEHOLDER}{index}{_PLACEHOLDER}", kept)
    return short


def _outside_brackets(text: str) -> str:
    kept = []
    parentheses = angles = 0
    for piece in _BRACKET.split(text):
        if piece in ("(", ")"):
            parentheses = parentheses + 1 if piece == "(" else max(0, parentheses - 1)
        elif parentheses:
            continue  # Inside parentheses an angle bracket can be a comparison.
        elif piece in ("<", ">"):
            angles = angles + 1 if piece == "<" else max(0, angles - 1)
        elif not angles:
            kept.append(piece)
    return "".join(kept)


def basename(path: str) -> str:
    return path.rpartition("/")[2]


def frame_label(frame: Frame, executable: str | None = None) -> str:
    """Like gdb, this names the module only for frames outside `executable`."""
    place = frame.source or (frame.module if frame.module != executable else None)
    name = short_name(frame.function) if frame.function else "??"
    if frame.function is None and frame.address != 0:
        name = f"{basename(place or '').partition('.')[0]}::??"
    if place and place.startswith("/") and "@@" not in (frame.function or ""):
        name = f"{name}({basename(place)})"
    return sys.intern(printable(name))  # A profile keeps its labels for longer than `_Labels` does.


class _Labels(dict[Frame, str]):
    """A dump has millions of frames, and a dict finds each in a third of the time that `lru_cache` takes."""

    def __init__(self, executable: str | None) -> None:
        self._executable = executable

    def __missing__(self, frame: Frame) -> str:
        if len(self) > _MOST_LABELS:
            self.clear()
        return self.setdefault(frame, frame_label(frame, self._executable))


_labels_in = lru_cache(maxsize=4)(_Labels)


@lru_cache(maxsize=1024)
def stack_labels(stack: Stack, executable: str | None = None) -> tuple[str, ...]:
    if not stack.frames:
        return (IN_KERNEL if stack.complete else UNREAD,)
    labels = tuple(map(_labels_in(executable).__getitem__, stack.frames))
    return labels if stack.complete or not stack.marks_cut else (*labels, CUT_SHORT)


def stack_names(stack: Stack) -> tuple[str, ...]:
    """Bare function names, innermost first."""
    return tuple(short_name(frame.function) if frame.function else "??" for frame in stack.frames)
