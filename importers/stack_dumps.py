"""Saved stack dumps, in whichever form they come, as a stream of sweeps."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import BinaryIO

from ..model.errors import DbtopError
from ..model.stacks.names import CUT_SHORT, IN_KERNEL, UNREAD
from ..model.stacks.sweep import Frame, KernelState, Stack, StackTable, Sweep, Thread
from ..system.text_files import pasted_lines
from .dump_lines import parse_frame, parse_header

_MOST_FRAMES_HELD = 100_000
_LOCALS_INDENT = 8  # `bt full` indents locals by eight, and gdb wraps lines by fewer.
_FOLDED = re.compile(r"(\S.*?)[ \t]+(\d{1,15})")
_FOLDED_SINGLE = re.compile(r"[^\s,]*[^\s,\d][^\s,]*")
_TIMESTAMP = re.compile(r"TS (?:\d+\.(\d{10})|(\d{10}(?:\.\d+)?))\b")
_STATE = re.compile(r"State: (\w)")
_STOPPED_EARLY = ("Backtrace stopped", "(More stack frames follow")
_EU_FAILURE = re.compile(r"eu-stack: (?:dwfl_thread_getframes )?tid (\d+)")
_FOLDED_PLACE = re.compile(r"([^\s(]+)\(([^\s()]+)\)")
NO_FRAMES_ADVICE = "quickstack drops the frames that it cannot name; the native dumper does not."


def read_dump(stream: BinaryIO, name: str, *, whole: bool = False) -> Iterator[Sweep]:
    """A sweep ends at a `TS` line or a repeated thread. Unless `whole`, a huge one comes in parts."""
    builder = _Builder(whole)
    frame_line, continuation, frame_indent = "", "", 0
    for raw in pasted_lines(stream, name):
        line = raw.strip()
        indent = raw.index(line[0]) if line else 0
        if frame_line:
            if 0 < indent - frame_indent < _LOCALS_INDENT and line[0] != "#" and "\t" not in raw[:indent]:
                continuation = f"{continuation[-4096:]} {line}".lstrip()
                continue
            builder.add_frame(frame_line, continuation)
            frame_line = continuation = ""
        if line.startswith("#"):
            frame_line, frame_indent = line, indent
        elif line:
            builder.add_other(line)
        while builder.finished:
            yield builder.finished.pop(0)
    if frame_line:
        builder.add_frame(frame_line, continuation)
    builder.end_sweep()
    yield from builder.finished


def read_dump_file(stream: BinaryIO, name: str) -> Iterator[Sweep]:
    found, threads = False, 0
    for sweep in read_dump(stream, name):
        found = found or any(stack.frames for stack in sweep.stacks)
        threads += len(sweep.threads)
        if found:
            yield sweep
    if threads and not found:
        raise DbtopError(f"{name} holds no stacks, only {threads} threads without frames. {NO_FRAMES_ADVICE}")
    if not found:
        raise DbtopError(
            f"{name} holds no stacks. Give a dump from gdb (`thread apply all bt`), pstack, eu-stack or quickstack, "
            "or folded stacks."
        )


@lru_cache(maxsize=16384)
def _folded_frame(label: str) -> Frame:
    placed = _FOLDED_PLACE.fullmatch(label)
    return Frame(None, placed[1], f"/{placed[2]}") if placed else Frame(None, label)


class _Builder:
    def __init__(self, whole: bool) -> None:
        self._whole = whole
        self.finished: list[Sweep] = []
        self._saw_dump = False
        self._form = "gdb"
        self._start_sweep()
        self._header: tuple[int, str | None] | None = None
        self._frames: list[Frame] = []
        self._ending: str | None = None
        self._state: str | None = None

    def _start_sweep(self) -> None:
        self._table = StackTable()
        self._threads: list[Thread] = []
        self._tids: set[int] = set()
        self._cut_short: set[int] = set()
        self._frames_held = 0

    def add_frame(self, line: str, continuation: str) -> None:
        frame = parse_frame(line, continuation)
        if frame is None:
            return
        if not self._saw_dump or (self._frames and line[1:3] in ("0 ", "0\t")):
            self._start_thread(None)  # pstack and a plain `bt` print no header for a lone thread.
        if frame.function in (CUT_SHORT, UNREAD, IN_KERNEL):
            self._ending = frame.function
        else:
            self._frames.append(frame)
        if len(self._frames) > _MOST_FRAMES_HELD:
            raise DbtopError(f"A stack has over {_MOST_FRAMES_HELD} frames. Dump again with a limit, as in `bt 1000`.")

    def add_other(self, line: str) -> None:
        if header := line.startswith(("Thread ", "TID ")) and parse_header(line):
            self._start_thread(header)
            self._form = "eu" if line.startswith("TID") else self._form
        elif stamp := line.startswith("TS ") and _TIMESTAMP.match(line):
            self.end_sweep(float(stamp[1] or stamp[2]))
        elif line.startswith(_STOPPED_EARLY):
            self._ending = line
        elif failure := _EU_FAILURE.match(line):
            self._cut_short.add(int(failure[1]))
        elif self._saw_dump:
            if state := not self._frames and _STATE.match(line):
                self._state = state[1]
        elif (folded := _FOLDED.fullmatch(line)) and (";" in folded[1] or _FOLDED_SINGLE.fullmatch(folded[1])):
            self._form = "folded"
            self._add_folded(folded[1].split(";")[::-1], int(folded[2]))
            if self._frames_held > _MOST_FRAMES_HELD:
                self.end_sweep()

    def _add_folded(self, names: list[str], weight: int) -> None:
        complete = names[-1] != CUT_SHORT
        frames = tuple(_folded_frame(name) for name in (names if complete else names[:-1]) if name)
        self._frames_held += len(frames)
        if weight:
            self._threads.append(Thread(0, None, self._table.index(Stack(frames, complete)), weight=weight))

    def _start_thread(self, header: tuple[int, str | None] | None) -> None:
        if not self._saw_dump:
            # What looked like folded stacks was chatter before the dump.
            self._saw_dump, self._form = True, "gdb"
            self._start_sweep()
        self._end_thread()
        if (header and header[0] in self._tids) or (self._frames_held > _MOST_FRAMES_HELD and not self._whole):
            self.end_sweep()
        self._header = header

    def _end_thread(self) -> None:
        if self._frames or self._header:
            tid, name = self._header or (0, None)
            complete = self._ending == IN_KERNEL or (bool(self._frames) and self._ending is None)
            marks_cut = not (self._ending or "").startswith(_STOPPED_EARLY)
            stack = self._table.index(Stack(tuple(self._frames), complete, marks_cut))
            self._threads.append(Thread(tid, name, stack, KernelState(self._state)))
            self._tids.add(tid)
            self._frames_held += len(self._frames)
        self._header, self._frames, self._ending, self._state = None, [], None, None

    def end_sweep(self, time: float | None = None) -> None:
        self._end_thread()
        if self._threads:
            self.finished.append(Sweep(time, self._form, None, self._finished_threads(), self._table.stacks()))
        self._start_sweep()

    def _finished_threads(self) -> tuple[Thread, ...]:
        stacks, threads = self._table.stacks(), self._threads
        if self._form != "folded" and 0 in self._tids and len(self._tids) > 1:
            # Outside any header, gdb shows the current frame on attaching and on leaving, and a `bt` repeats a thread.
            listed = {thread.stack for thread in threads if thread.tid}
            threads = [t for t in threads if t.tid or (len(stacks[t.stack].frames) > 1 and t.stack not in listed)]
        return tuple(
            Thread(t.tid, t.name, self._table.index(Stack(stacks[t.stack].frames, False)), t.kernel)
            if t.tid in self._cut_short
            else t
            for t in threads
        )
