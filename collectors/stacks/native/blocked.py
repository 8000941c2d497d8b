"""Reading the stacks of threads that are off the CPU."""

import os
import re
import time
from functools import lru_cache
from typing import NamedTuple

from ....model.stacks.sweep import KernelState
from ....system.procfs import read_bytes
from ...cpus.registers import CPU
from ...process.kernel_state import RUNNABLE, BlockedCall, kernel_state, name_and_state, parse_syscall
from ...process.memory import Memory, ReadWord
from ...process.target import Target
from .unwinder import Unwinder, Walk

_ATTEMPTS = 3
_TIMEOUTS = 4  # A long wait often wakes once a second, only to wait again.
UNREAD: Walk = ((), False)
RUNNING = b"running\n"
_MUTEX_WAIT = ("futex", 128, 2)  # FUTEX_WAIT_PRIVATE, for a word that says "locked, with waiters".
_SWITCHES = re.compile(rb"ctxt_switches:\s*(\d+)")


class Reading(NamedTuple):
    name: str
    kernel: KernelState
    walk: Walk | None
    """None for a thread that is runnable, or whose stack may not be read."""
    since: float | None = None
    """When it was first seen in this wait."""
    mutex: int | None = None
    """The address of what may be the glibc mutex that it waits for."""


class _Remembered(NamedTuple):
    progress: bytes
    syscall: bytes
    reading: Reading


class BlockedReader:
    """A thread's scheduler counters change whenever it runs. Equal counters around a copy prove the copy whole."""

    def __init__(self, target: Target, memory: Memory, unwinder: Unwinder, descriptors: int, *, deep: bool) -> None:
        self._target, self._memory, self._unwinder, self._deep = target, memory, unwinder, deep
        self._most_kept = descriptors // 2
        self._kept: dict[int, tuple[int, int]] = {}
        self._remembered: dict[int, _Remembered] = {}
        # A kernel without scheduler statistics shows zeros, or no file. Context switches serve there too.
        self._has_schedstat = target.read(target.pid, "schedstat") not in (b"", b"0 0 0\n")

    def forget(self) -> None:
        self._remembered.clear()

    def keep_only(self, tids: set[int]) -> None:
        for tid in (self._kept.keys() | self._remembered.keys()) - tids:
            self._drop(tid)

    def is_runnable(self, tid: int) -> bool:
        return self.syscall(tid) == RUNNING

    def syscall(self, tid: int) -> bytes:
        """Its file of that name, as far as that may be read."""
        if self._target.syscall_hazard:
            return RUNNING if (seen := name_and_state(self._target, tid)) and seen[1] == "R" else b""
        return self._read(tid, 1)

    def read(self, tid: int) -> Reading | None:
        """None for a thread that has ended."""
        if self._target.syscall_hazard:
            return self._without_stack(tid)
        for _ in range(_ATTEMPTS):
            progress, syscall = self._progress(tid), self._read(tid, 1)
            last = self._remembered.get(tid)
            if last and last.progress == progress:
                if last.syscall == syscall:
                    return last.reading
                if syscall == RUNNING and self._progress(tid) == progress:
                    # Woken, and still waiting for a CPU: the stack stands, the state does not.
                    return last.reading._replace(kernel=RUNNABLE, since=None)
            seen = name_and_state(self._target, tid)
            if seen is None:
                self._drop(tid)
                return None
            name, state = seen
            if syscall == RUNNING:
                return Reading(name, RUNNABLE, None)
            call = parse_syscall(syscall)
            if call is None:
                if self._drop(tid):
                    continue  # The kept files were those of an earlier thread with this id.
                return Reading(name, kernel_state(self._target, tid, state, None), None)
            reading = self._copy(tid, name, state, call)
            if last and last.reading.walk == reading.walk and _turns(progress) - _turns(last.progress) <= _TIMEOUTS:
                reading = reading._replace(since=last.reading.since)
            if self._progress(tid) == progress:
                # A thread woken between the reads has the right stack, but no state worth keeping. Its wait channel
                # is then empty, but so is every thread's on some kernels.
                if state != "R" and (reading.kernel.wchan or self._read(tid, 1) == syscall):
                    self._remembered[tid] = _Remembered(progress, syscall, reading)
                return reading
        return Reading(name, RUNNABLE, None)

    def _without_stack(self, tid: int) -> Reading | None:
        if (seen := name_and_state(self._target, tid)) is None:
            return None
        name, state = seen
        kernel = kernel_state(self._target, tid, state, None, deep=self._deep)
        return Reading(name, kernel, None if state == "R" else UNREAD)

    def _copy(self, tid: int, name: str, state: str, call: BlockedCall) -> Reading:
        word = self._memory.words()
        # io_uring's workers belong to the process, but never run its code.
        walk = self._unwinder.walk({CPU.pc: call.pc, CPU.sp: call.sp}, word, call) if call.pc else ((), True)
        polled = _polled_descriptor(call, word)
        kernel = kernel_state(self._target, tid, state, call, polled, deep=self._deep)
        is_mutex = (call.name, call.second_argument, call.third_argument) == _MUTEX_WAIT
        return Reading(*_shared((name, kernel, walk)), time.monotonic(), call.first_argument if is_mutex else None)

    def _progress(self, tid: int) -> bytes:
        if self._has_schedstat:
            return self._read(tid, 0)
        try:
            status = read_bytes(f"task/{tid}/status", self._target.directory)
        except OSError:
            return b""
        # The counts move only when a thread leaves the CPU, so one that is on it now must differ too.
        return b" ".join(_SWITCHES.findall(status)) + (b" running" if b"\nState:\tR" in status else b"")

    def _read(self, tid: int, which: int) -> bytes:
        kept = self._kept.get(tid) or self._keep(tid)
        if kept is None:
            return self._target.read(tid, ("schedstat", "syscall")[which])
        try:
            return os.pread(kept[which], 256, 0)
        except OSError:
            return b""

    def _keep(self, tid: int) -> tuple[int, int] | None:
        """Opening the two files costs more than reading them, so they stay open as far as the limit allows."""
        if len(self._kept) >= self._most_kept or not self._has_schedstat:
            return None
        opened: list[int] = []
        try:
            for name in ("schedstat", "syscall"):
                opened.append(os.open(f"task/{tid}/{name}", os.O_RDONLY, dir_fd=self._target.directory))
        except OSError:
            for descriptor in opened:
                os.close(descriptor)
            return None
        kept = self._kept[tid] = (opened[0], opened[1])
        return kept

    def _drop(self, tid: int) -> bool:
        """Whether anything was known of the thread."""
        for descriptor in self._kept.pop(tid, ()):
            os.close(descriptor)
        return self._remembered.pop(tid, None) is not None


@lru_cache(maxsize=64)
def _shared(seen: tuple[str, KernelState, Walk]) -> tuple[str, KernelState, Walk]:
    """Thousands of threads in one wait need only one copy."""
    return seen


def _turns(progress: bytes) -> int:
    """How often a thread has had a CPU."""
    last = progress.rsplit(None, 1)[-1:]
    return int(last[0]) if last and last[0].isdigit() else 0


def _polled_descriptor(call: BlockedCall, word: ReadWord) -> int | None:
    if call.name not in ("poll", "ppoll") or call.second_argument != 1:
        return None
    entry = word(call.first_argument)
    return None if entry is None else entry & 0xFFFFFFFF
