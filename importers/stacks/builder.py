"""Putting sweeps together from the lines of a dump."""

import re

from ...model.errors import DbtopError
from ...model.stacks.names import CUT_SHORT, IN_KERNEL, UNREAD
from ...model.stacks.sweep import Frame, KernelState, Stack, StackDump, StackTable, Thread
from ..log_prefixes import without_prefix
from . import kernel_traces, other_lines
from .counted_lines import counted_stack
from .gdb_lines import parse_frame, parse_header

_MOST_FRAMES_HELD, _LINES_TO_TELL, _MOST_UNSURE = 100_000, 500, 200
_LOCALS_INDENT = 8  # `bt full` indents locals by eight, and gdb wraps lines by fewer.
_TIMESTAMP = re.compile(r"TS (?:\d+\.(\d{10})|(\d{10}(?:\.\d+)?))\b")
_STATE = re.compile(r"State: (\w)")
_STOPPED_EARLY = ("Backtrace stopped", "(More stack frames follow")
_EU_FAILURE = re.compile(r"eu-stack: (?:dwfl_thread_getframes )?tid (\d+)")
_NEW_THREADS = re.compile(r"\n\[New .*\](?=\n)(?:\n\[New .*\](?=\n))*")
_EXPECTED = re.compile(
    r"No locals\.|No symbol table info available\.|\[(?:New|Thread|Inferior|Current) .*\]|PID \d+ - \w+"
    r"|Using host libthread_db .*|0x[0-9a-f]+ in .*|(?:warning: )?\d+\t.*: No such file or directory\.?"
    r"|(?:# *)?(?:Samples: .*|(?:Overhead|Children) .*Symbol.*|Event count .*|Total Lost Samples.*)|#[ .]*"
    r"|[A-Z][a-z]{2} [A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d .*\d{4}"
)
_PERF, _CRASH, _KERNEL = "perf", "error log", "kernel"

Header = tuple[int, str | None]


class SweepBuilder:
    def __init__(self, whole: bool) -> None:
        self._whole = whole
        self._finished: list[StackDump] = []
        self._saw_dump = False
        self._form = "gdb"
        self._start_sweep()
        self._header: Header | None = None
        self._frames: list[Frame] = []
        self._unsure: list[Frame] = []
        self._ending: str | None = None
        self._state: str | None = None
        self._frame_line, self._continuation, self._frame_indent = "", "", 0
        self.skipped, self.has_shares = 0, False
        self.first_skipped: list[str] = []

    def take_finished(self) -> list[StackDump]:
        finished, self._finished = self._finished, []
        return finished

    def add_thread(self, header_line: str, stack: Stack) -> bool:
        """A whole one. Returns whether its header is one."""
        if (header := parse_header(header_line)) is None:
            return False
        (tid, name), form = header, "eu" if header_line[1] == "I" else "gdb"
        is_between_threads = self._saw_dump and not (self._frame_line or self._frames or self._header)
        if not is_between_threads or form != self._form or tid in self._tids or self._frames_held > _MOST_FRAMES_HELD:
            self._start_thread(None, form, tid)
        self._threads.append(Thread(tid, name, self._table.index(stack)))
        self._tids.add(tid)
        self._frames_held += len(stack.frames)
        return True

    def add_lines(self, text: str) -> None:
        for raw in map(without_prefix, _NEW_THREADS.sub("", text).split("\n")):
            if not (line := raw.strip()):
                continue
            indent = raw.index(line[0])
            if self._frame_line:
                deeper = indent - self._frame_indent
                if 0 < deeper < _LOCALS_INDENT and line[0] != "#" and "\t" not in raw[:indent]:
                    self._continuation = f"{self._continuation[-4096:]} {line}".lstrip()
                    continue
                self._end_frame()
            if line.startswith("#") and (line[1:2].isdigit() or self._saw_dump):
                self._frame_line, self._frame_indent = line, indent
            elif not (
                self._add_other(line)
                or self._add_kernels(line)
                or self._add_share(line)
                or self._add_counted(raw)
                or _EXPECTED.fullmatch(line)
            ):
                is_local = self._frames and self._form == "gdb" and indent > self._frame_indent
                self._skip("" if is_local else raw)

    def end_sweep(self, time: float | None = None) -> None:
        self._end_thread()
        if self._threads:
            self._finished.append(StackDump(time, self._form, None, self._finished_threads(), self._table.stacks()))
        self._start_sweep()

    def _skip(self, line: str) -> None:
        self.skipped += bool(line)
        if line and len(self.first_skipped) < _LINES_TO_TELL:
            self.first_skipped.append(line)

    def _start_sweep(self) -> None:
        self._table = StackTable()
        self._threads: list[Thread] = []
        self._tids: set[int] = set()
        self._cut_short: set[int] = set()
        self._frames_held = 0

    def _end_frame(self) -> None:
        line, continuation, self._frame_line, self._continuation = self._frame_line, self._continuation, "", ""
        may_be_other = self._form in ("coredumpctl", _CRASH) or not self._saw_dump
        frame = (may_be_other and other_lines.numbered_frame(line)) or parse_frame(line, continuation)
        if frame is None:
            return self._skip(line)
        if not self._saw_dump or (self._frames and line[1:3] in ("0 ", "0\t")):
            # pstack and a plain `bt` print no header for a lone thread.
            self._start_thread(None, _CRASH if other_lines.numbered_frame(line) else None)
        return self._add_frame(frame)

    def _add_frame(self, frame: Frame) -> None:
        if frame.function in (CUT_SHORT, UNREAD, IN_KERNEL):
            self._ending = frame.function
        else:
            self._frames.append(frame)
        if len(self._frames) > _MOST_FRAMES_HELD:
            raise DbtopError(f"A stack has over {_MOST_FRAMES_HELD} frames. Dump again with a limit, as in `bt 1000`.")

    def _add_other(self, line: str) -> bool:
        """Returns whether it was part of a dump."""
        if self._form == _PERF and (frame := other_lines.perf_frame(line)) and not other_lines.perf_header(line):
            self._add_frame(frame)
        elif header := line.startswith(("Thread ", "TID ")) and parse_header(line):
            self._start_thread(header, "eu" if line.startswith("TID") else "gdb")
        elif header := other_lines.core_header(line):
            self._start_thread(header, "coredumpctl")
        elif stamp := line.startswith("TS ") and _TIMESTAMP.match(line):
            self.end_sweep(float(stamp[1] or stamp[2]))
        elif line.startswith(_STOPPED_EARLY):
            self._ending = line
        elif failure := _EU_FAILURE.match(line):
            self._cut_short.add(int(failure[1]))
        elif state := self._header and not self._frames and _STATE.match(line):
            self._state = state[1]
        elif line.startswith("stack_bottom = "):
            self._start_thread(None, _CRASH)
        elif (
            (self._form == _CRASH or not self._saw_dump)
            and line[-1] == "]"
            and (frame := other_lines.crash_frame(line))
        ):
            if not self._saw_dump:
                self._start_thread(None, _CRASH)
            self._add_frame(frame)
        elif (self._form == _PERF or not self._saw_dump) and (sample := other_lines.perf_header(line)):
            self._start_thread(sample[0], _PERF)
            self._frames += filter(None, sample[1:])
        else:
            return False
        return True

    def _add_kernels(self, line: str) -> bool:
        if self._saw_dump and self._form != _KERNEL:
            return False
        if task := kernel_traces.hung_task(line):
            self._start_thread(task, _KERNEL)
            self._state = "D"
        elif kernel_traces.begins_trace(line):
            if self._frames or self._unsure or not self._saw_dump:
                self._start_thread(None, _KERNEL)
        elif found := kernel_traces.frame_of(line):
            if not self._saw_dump:
                self._start_thread(None, _KERNEL)
            if found[1]:
                self._add_frame(found[0])
            elif len(self._unsure) < _MOST_UNSURE:
                self._unsure.append(found[0])
        else:
            return self._saw_dump and kernel_traces.is_around_a_trace(line)
        return True

    def _add_share(self, line: str) -> bool:
        if self._saw_dump or "%" not in line[:12] or (row := other_lines.perf_report_row(line)) is None:
            return False
        frame, share_pct, samples = row
        self._form, self.has_shares = _PERF, self.has_shares or samples is None
        if weight := samples or round(100 * share_pct):
            self._threads.append(Thread(0, None, self._table.index(Stack((frame,))), KernelState("R"), weight=weight))
        return True

    def _add_counted(self, line: str) -> bool:
        if self._saw_dump or self.has_shares or (found := counted_stack(line)) is None:
            return False
        self._form, stack, weight = found
        self._frames_held += len(stack.frames)
        if weight:
            self._threads.append(Thread(0, None, self._table.index(stack), weight=weight))
        if self._frames_held > _MOST_FRAMES_HELD:
            self.end_sweep()
        return True

    def _start_thread(self, header: Header | None, form: str | None, tid: int = 0) -> None:
        if not self._saw_dump:
            # What looked like counted stacks was chatter before the dump.
            self._saw_dump, self._form, self.skipped = True, "gdb", self.skipped + len(self._threads)
            self._start_sweep()
        self._end_thread()
        tid = header[0] if header and form != _PERF else tid
        if (tid and tid in self._tids) or (self._frames_held > _MOST_FRAMES_HELD and not self._whole):
            self.end_sweep()
        self._header, self._form = header, form or self._form

    def _end_thread(self) -> None:
        if self._frame_line:
            self._end_frame()
        # A kernel without frame pointers is sure of none.
        self._frames, self._unsure = self._frames or self._unsure, []
        if self._frames or self._header:
            tid, name = self._header or (0, None)
            complete = self._ending == IN_KERNEL or (bool(self._frames) and self._ending is None)
            marks_cut = not (self._ending or "").startswith(_STOPPED_EARLY)
            stack = self._table.index(Stack(tuple(self._frames), complete, marks_cut))
            in_kernel = tuple(frame.function or "" for frame in self._frames) if self._form == _KERNEL else ()
            self._threads.append(Thread(tid, name, stack, KernelState(self._state, kernel_stack=in_kernel)))
            self._tids.add(tid)
            self._frames_held += len(self._frames)
        self._header, self._frames, self._ending, self._state = None, [], None, None

    def _finished_threads(self) -> tuple[Thread, ...]:
        stacks, threads = self._table.stacks(), self._threads
        if self._form in ("gdb", "eu") and 0 in self._tids and len(self._tids) > 1:
            # Outside any header, gdb shows the current frame on attaching and on leaving, and a `bt` repeats a thread.
            listed = {thread.stack for thread in threads if thread.tid}
            threads = [t for t in threads if t.tid or (len(stacks[t.stack].frames) > 1 and t.stack not in listed)]
        if not self._cut_short:
            return tuple(threads)
        return tuple(
            Thread(t.tid, t.name, self._table.index(Stack(stacks[t.stack].frames, False)), t.kernel)
            if t.tid in self._cut_short
            else t
            for t in threads
        )
