"""Saved stack dumps, in whichever form they come, as a stream of sweeps."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

from ...model.errors import DbtopError
from ...model.stacks.sweep import StackDump
from ...model.text import counted
from ...system.text_files import pasted_blocks
from .bodies import Bodies
from .builder import SweepBuilder

NO_FRAMES_ADVICE = "quickstack drops the frames that it cannot name; the native dumper does not."
_HEADER = re.compile(r"\n((?:Thread|TID) \d+(?::| \(.*:))(?=\n)")
_LONGEST_BODY = 8 << 20


def read_dump(stream: BinaryIO, name: str, *, whole: bool = False) -> Iterator[StackDump]:
    """A sweep ends at a `TS` line or a repeated thread. Unless `whole`, a huge one comes in parts."""
    return _sweeps(stream, name, SweepBuilder(whole))


def read_lines(lines: Iterable[str]) -> tuple[list[StackDump], int]:
    """Also how many lines were skipped."""
    builder = SweepBuilder(whole=True)
    builder.add_lines("\n".join(lines))
    builder.end_sweep()
    return [sweep for sweep in builder.take_finished() if any(stack.frames for stack in sweep.stacks)], builder.skipped


def _sweeps(stream: BinaryIO, name: str, builder: SweepBuilder) -> Iterator[StackDump]:
    bodies, rest = Bodies(), "\n"
    for block in pasted_blocks(stream, name):
        before, *threads = _HEADER.split(rest + block)
        # The last thread may go on in the next block.
        rest = f"\n{''.join(threads[-2:])}" if threads and len(threads[-1]) < _LONGEST_BODY else "\n"
        threads = threads[:-2] if len(rest) > 1 else threads
        builder.add_lines(before)
        for header, body in zip(threads[::2], threads[1::2], strict=True):
            stack, chatter = bodies.split(body)
            if stack is None or not builder.add_thread(header, stack):
                builder.add_lines(header + body)
            elif chatter:
                builder.add_lines(chatter)
        yield from builder.take_finished()
    builder.add_lines(rest)
    builder.end_sweep()
    yield from builder.take_finished()


def read_dump_file(stream: BinaryIO, name: str, say: Callable[[str], None]) -> Iterator[StackDump]:
    builder, found, threads = SweepBuilder(whole=False), False, 0
    for sweep in _sweeps(stream, name, builder):
        if not found and sweep.dumper in ("folded", "pmp"):  # Much else has lines of a word and a number.
            _refuse_capture(builder, name)
        found = found or any(stack.frames for stack in sweep.stacks)
        threads += len(sweep.threads)
        if found:
            yield sweep
    if threads and not found:
        raise DbtopError(f"{name} holds no stacks, only {threads} threads without frames. {NO_FRAMES_ADVICE}")
    if not found:
        _refuse_capture(builder, name)
        raise DbtopError(
            f"{name} holds no stacks. Give a dump from gdb (`thread apply all bt`), pstack, eu-stack, quickstack or "
            "coredumpctl, the output of `perf script`, `perf report` or pt-pmp, folded stacks, the kernel's traces "
            "of hung tasks, or an error log with a backtrace."
        )
    if builder.has_shares:
        say(f"{name} gives shares, not samples, so each count is in hundredths of a percent.")
    if builder.skipped:
        say(f"{name}: skipped {counted(builder.skipped, 'line')} outside any stack.")


def _refuse_capture(builder: SweepBuilder, name: str) -> None:
    if builder.first_skipped:
        from ..captures.texts import kind_of

        if kind := kind_of(builder.first_skipped):
            raise DbtopError(f"{name} holds no stacks, but {kind}. Read it with `dbtop replay` or `dbtop report`.")
