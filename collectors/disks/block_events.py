"""The block layer's tracepoints, through perf events. Nothing is loaded into the kernel, and all ends with dbtop."""

import errno
import fcntl
import mmap
import os
import struct
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from ...system.procfs import read_text
from ..process.perf_events import (
    DISABLED,
    DUMMY,
    HEAD,
    PAGE,
    RECORD_LOST,
    RECORD_SAMPLE,
    SOFTWARE,
    TAIL,
    TRACEPOINT,
    USE_CLOCK,
    open_event,
    raise_limits,
)
from ..process.privileges import holds, how_to_allow, perf_capability
from .tracefs import Tracepoint, tracepoints

_IOC_ENABLE, _IOC_SET_OUTPUT, _IOC_SET_FILTER = 0x2400, 0x2405, 0x40082406
_TIME_AND_RAW = 1 << 2 | 1 << 10
_RAW_AT = 20
_HEADER, _WORD = struct.Struct("<I2xH12xH"), struct.Struct("<Q")
_FIELDS = (("dev", "I"), ("sector", "Q"), ("nr_sector", "I"), ("rwbs", "2s"))
_LARGEST_RING, _SMALLEST_RING, _ALL_RINGS = 512 << 10, 128 << 10, 8 << 20
# A request's time starts where diskstats starts it: when the request is made, before it waits in the scheduler's queue.
# The paths under a multipath volume get theirs by a remap.
_TRACEPOINTS = ("block_rq_complete", "block_bio_frontmerge", "block_getrq", "block_rq_remap")
_LARGEST_RECORD, _REQUEST_BYTES = 256, 170

Event = tuple[int, int, int, int, bytes, int]
"""Nanoseconds, device, sector, sectors, the first letters of its kind, and its tracepoint's id."""


class Drained(NamedTuple):
    events: list[Event]
    """In their order, with none missing in between."""
    dropped: int
    is_cut: bool
    """Whether some that followed are missing."""


class BlockEvents:
    """Raises OSError. `refusal` explains that."""

    def __init__(self) -> None:
        self._points = tracepoints(*(f"block/{name}" for name in _TRACEPOINTS))
        self.complete, self.front_merge = self._points[0].id, self._points[1].id
        self._layouts = {point.id: _layout(point) for point in self._points}
        self._rings: dict[int, tuple[int, mmap.mmap]] = {}
        self._listening, self._held_over = ExitStack(), list[Event]()
        cpus = _online_cpus()
        # Without that, the stack sampler's rings must fit into the same allowance.
        largest = _LARGEST_RING if holds("CAP_IPC_LOCK") else _LARGEST_RING // 2
        size = max(_SMALLEST_RING, min(largest, 1 << (_ALL_RINGS // len(cpus)).bit_length() - 1))
        self.room = size // _REQUEST_BYTES
        """How many requests one CPU's ring holds."""
        raise_limits()
        with ExitStack() as undo:
            for cpu in cpus:
                undo.callback(os.close, descriptor := _open(SOFTWARE, DUMMY, cpu))
                self._rings[cpu] = descriptor, undo.enter_context(mmap.mmap(descriptor, PAGE + size))
            self._opened = undo.pop_all()

    def listen(self, condition: str = "") -> None:
        """An event's filter is for good, so new events take over the rings."""
        with ExitStack() as undo:
            for cpu in self._rings.keys() & _online_cpus():
                ring, _ = self._rings[cpu]
                for point in self._points:
                    undo.callback(os.close, descriptor := _open(TRACEPOINT, point.id, cpu))
                    if condition:
                        fcntl.ioctl(descriptor, _IOC_SET_FILTER, condition.encode())
                    fcntl.ioctl(descriptor, _IOC_SET_OUTPUT, ring)
                    fcntl.ioctl(descriptor, _IOC_ENABLE, 0)
            before, self._listening = self._listening, undo.pop_all()
        before.close()

    def close(self) -> None:
        self._listening.close()
        self._opened.close()

    def drain(self) -> Drained:
        # A later event's forerunner may still be on its way into a ring that has been read.
        now = whole_until = time.monotonic_ns()
        events, dropped = self._held_over, 0
        for _, ring in self._rings.values():
            raw = _emptied(ring)
            dropped += self._parse(raw, events)
            if len(raw) > len(ring) - PAGE - _LARGEST_RECORD:
                whole_until = min(whole_until, events[-1][0])
        events.sort()
        later = []
        while events and events[-1][0] > whole_until:
            later.append(events.pop())
        self._held_over = [event for event in later if event[0] > now]
        return Drained(events, dropped + len(later) - len(self._held_over), whole_until < now)

    def _parse(self, raw: bytes, events: list[Event]) -> int:
        """Returns how many the kernel had no room for."""
        at, lost, layouts, header = 0, 0, self._layouts, _HEADER.unpack_from
        while at + _HEADER.size <= len(raw):
            kind, size, point = header(raw, at)
            if kind == RECORD_SAMPLE:
                events.append((*layouts[point](raw, at), point))
            elif kind == RECORD_LOST:
                lost += _WORD.unpack_from(raw, at + 16)[0]
            at += size
        return lost


def refusal(error: OSError) -> str:
    if error.errno in (errno.EACCES, errno.EPERM):
        return f"The block tracepoints are denied. {how_to_allow(perf_capability(), 'CAP_SYS_ADMIN', 'CAP_IPC_LOCK')}"
    if error.errno == errno.ENOSYS:
        return "tracefs is not mounted: `mount -t tracefs none /sys/kernel/tracing`."
    if error.errno in (errno.ENOENT, errno.ENODEV, errno.EINVAL):
        return "This kernel is older than 4.1, or was built without the block tracepoints."
    return f"The block tracepoints cannot be opened: {error.strerror}."


def _open(kind: int, event: int, cpu: int) -> int:
    flags = DISABLED | USE_CLOCK
    return open_event(kind, event, cpu=cpu, sample=_TIME_AND_RAW, flags=flags, wakeup=0, clock=time.CLOCK_MONOTONIC)


def _layout(point: Tracepoint) -> Callable[[bytes, int], tuple[int, int, int, int, bytes]]:
    form = "<8xQ"
    for name, code in _FIELDS:
        form += f"{_RAW_AT + point.offsets[name] - struct.calcsize(form)}x{code}"
    return struct.Struct(form).unpack_from


def _emptied(ring: mmap.mmap) -> bytes:
    (head,), (tail,), size = _WORD.unpack_from(ring, HEAD), _WORD.unpack_from(ring, TAIL), len(ring) - PAGE
    if head == tail:
        return b""
    start = PAGE + tail % size
    raw = ring[start : start + head - tail]
    raw += ring[PAGE : PAGE + head - tail - len(raw)]
    ring[TAIL : TAIL + 8] = _WORD.pack(head)
    return raw


def _online_cpus() -> list[int]:
    ranges = (part.split("-") for part in read_text("/sys/devices/system/cpu/online").split(",") if part)
    return [cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)] or sorted(os.sched_getaffinity(0))
