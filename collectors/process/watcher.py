"""The server's process: its CPU and I/O, and the states of its threads."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from ...model.plan import Plan
from ...model.sample import BlockedThread, ProcessReading, ThreadScan
from ...model.stacks.waits import is_frozen
from ...system.procfs import age_s, cpu_seconds, decode, io_bytes, read_short, resident_bytes, split_stat, status_field
from ..budget import Budget
from ..source import CALM_S, Context, Read, Source
from .cgroups import Cgroups
from .discovery import Process
from .kernel_state import blocked_call, kernel_state, runs_of, thread_states
from .mounts import mount_of_descriptor
from .run_queue import RunQueueReader
from .target import Target, TargetGone

_MOST_BLOCKED, _A_QUEUE = 64, 2
_LIMIT_VALID_S, _CALM_SHARE, _SPARING_GAP_S = 5.0, 0.0005, 1.9


class ProcessWatcher:
    def __init__(self) -> None:
        self._target: Target | None = None
        self._calm, self._close = Budget(0.002, burst_s=0.05), Budget(0.04, burst_s=0.4)
        self._limit: tuple[float, float | None] = (0, None)
        self._run_queue = RunQueueReader()
        self._calm_scan_due = self._sparing_scan_due = 0.0

    def read(self, process: Process, plan: Plan, *, is_calm: bool = False) -> ProcessReading:
        try:
            return self._read(self._target_for(process), plan, is_calm)
        except TargetGone:
            return ProcessReading(time.monotonic(), note=f"The server's process, {process.pid}, has ended.")

    def _target_for(self, process: Process) -> Target:
        if self._target and (self._target.pid, self._target.started) != (process.pid, process.started):
            self._target.close()
            self._target, self._limit = None, (0, None)
        self._target = self._target or Target(process.pid, process.started)
        return self._target

    def _read(self, target: Target, plan: Plan, is_calm: bool) -> ProcessReading:
        fields, at = split_stat(read_short("stat", target.directory))[1], time.monotonic()
        if not fields:
            raise TargetGone(target.pid)
        moved, status = io_bytes("io", target.directory), decode(read_short("status", target.directory))
        if at > self._limit[0]:
            self._limit = (at + _LIMIT_VALID_S, _cpu_limit(target.pid))
        budget, scan = self._close if plan.threads else self._calm, None
        due = self._sparing_scan_due if plan.sparingly else self._calm_scan_due if is_calm and not plan.threads else 0
        if at >= due and budget.allows():
            began = time.thread_time()
            scan = _scan(target, self._run_queue, plan.threads)
            cost_s = time.thread_time() - began
            budget.spend(cost_s)
            self._calm_scan_due = at + (0 if scan.blocked else max(0.95 * CALM_S, cost_s / _CALM_SHARE))
            self._sparing_scan_due = at + (0 if scan.blocked else _SPARING_GAP_S)
        return ProcessReading(
            at,
            target.pid,
            started=target.started or 0,
            state=decode(fields[0]),
            threads=int(fields[17]),
            cpu_s=cpu_seconds(fields),
            cpu_limit=self._limit[1],
            io_bytes=moved,
            scan=scan,
            resident_bytes=resident_bytes(fields) >> 20 << 20,  # Whole MiB change less often, and so record smaller.
            swapped_bytes=next((int(kib) << 10 for kib in status_field(status, "VmSwap")[:1]), None),
            major_faults=int(fields[9]),
        )


def _cpu_limit(pid: int) -> float | None:
    with suppress(OSError):
        cores = len(os.sched_getaffinity(pid))
        return min(cores, Cgroups(pid).cpu_quota() or cores)
    return None


def _scan(target: Target, run_queue: RunQueueReader, closely: bool) -> ThreadScan:
    states = thread_states(target)
    blocked: list[BlockedThread] = []
    for tid, name, state in states:
        if state == "D" and len(blocked) < _MOST_BLOCKED:
            call = blocked_call(target, tid, state)
            kernel, descriptor = kernel_state(target, tid, state, call), call and call.descriptor
            mount = (
                mount_of_descriptor(target.pid, descriptor) if descriptor is not None and is_frozen(kernel) else None
            )
            blocked.append(BlockedThread(tid, name, kernel, runs_of(target, tid), mount))
    tids, runnable = [tid for tid, _, _ in states], [tid for tid, _, state in states if state == "R"]
    waited = run_queue.read(target, tids, runnable) if closely or len(runnable) >= _A_QUEUE else None
    return ThreadScan(time.monotonic(), len(runnable), tuple(blocked), waited)


def _start(context: Context) -> Read:
    watcher = ProcessWatcher()

    def read() -> Iterator[ProcessReading]:
        located = context.locator.locate()
        if located.process:
            reading = watcher.read(located.process, context.plan, is_calm=context.is_calm)
            yield replace(reading, starting_s=age_s(located.process.started)) if located.is_starting else reading
        else:
            yield ProcessReading(time.monotonic(), note=located.note, is_remote=located.is_remote)

    return read


SOURCE = Source("the process", _start)
