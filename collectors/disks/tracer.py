"""Each request's whole time, in the block layer's queue and on the device, for the tail that the mean hides."""

import os
import time
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache

from ...model.disks.counters import READS, WRITES
from ...model.disks.latencies import Latencies, LatenciesReading, bucket_of
from ...model.sample import DiskReading
from ...system.procfs import read_text
from ..source import Context, Read, Source
from .block_events import BlockEvents, Event
from .thinning import Thinning, Traffic, thinning_for

_MOST_A_SECOND, _LIGHT_SHARE = 1200, 0.25
_TOO_MANY, _TOO_FEW = 1.5, 0.25
_REDRAWN_S, _GATHERED_S = 10.0, 9.5
_ENOUGH, _MOST_PENDING = 1000, 20_000


class Pairs:
    """A completion names only its device and its sector."""

    def __init__(self, complete: int, front_merge: int) -> None:
        """Takes the ids of those two tracepoints. Any other begins a request."""
        self._complete, self._front_merge = complete, front_merge
        self.pending: dict[tuple[int, int], int] = {}
        self.taken: defaultdict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        """Nanoseconds by device, of writes and of reads."""

    def add(self, events: Iterable[Event]) -> None:
        pending, taken, complete, front_merge = self.pending, self.taken, self._complete, self._front_merge
        for at, device, sector, sectors, kind, point in events:
            if not sectors:
                continue
            if point == front_merge:  # The request now starts at an earlier sector. Its time is 0 if not traced.
                pending[device, sector] = pending.pop((device, sector + sectors), 0)
            elif point != complete:
                pending[device, sector] = at
            elif began := pending.pop((device, sector), 0):
                is_read = kind[0] == 82  # R. A write has its W first, or after the F of a flush.
                if is_read or 87 in kind:
                    taken[device][is_read].append(at - began)


class _Tracer:
    def __init__(self, context: Context, events: BlockEvents) -> None:
        self._context, self._events, self._pairs = context, events, Pairs(events.complete, events.front_merge)
        weakref.finalize(self, events.close).atexit = False
        events.listen()
        self._most = round(min(_MOST_A_SECOND * min(1.0, context.options.interval_s), events.room / _TOO_MANY))
        self._dropped = 0
        self._thinning, self._drawn_at, self._gathered_at = Thinning(), 0.0, time.monotonic()
        self._counted: DiskReading | None = None
        self._numbers: dict[str, int] = {}
        self._names: dict[int, str | None] = {}
        self._has_requests = cache(_has_requests)

    def read(self) -> Iterator[LatenciesReading | None]:
        self._drain()
        traffic, dropped, self._dropped = self._traffic(), self._dropped, 0
        yield LatenciesReading(self._due(), dropped)
        yield None
        if traffic is not None:
            self._thin(traffic)

    def _drain(self) -> None:
        drained, pairs = self._events.drain(), self._pairs
        pairs.add(drained.events)
        self._dropped += drained.dropped
        if drained.is_cut or len(pairs.pending) > _MOST_PENDING:
            pairs.pending.clear()  # Or one would be paired with the end of a later request.

    def _due(self) -> dict[str, Latencies]:
        """The few requests of a device that is not the server's are gathered for a while, to keep recordings small."""
        taken, now, own = self._pairs.taken, time.monotonic(), self._context.server_devices
        due: dict[str, Latencies] = {}
        if is_time := now - self._gathered_at >= _GATHERED_S:
            self._gathered_at = now
        for number in list(taken):
            known = self._names.get(number)
            if is_time or not own or known in own or sum(map(len, taken[number])) >= _ENOUGH:
                write, read = (dict(sorted(Counter(map(bucket_of, times)).items())) for times in taken.pop(number))
                due |= {known: Latencies(write, read, self._thinning.one_in(number))} if known else {}
        return due

    def _traffic(self) -> dict[int, Traffic] | None:
        """By the kernel's counters. The events themselves could miss a whole device."""
        old, new = self._counted, self._context.disks
        if new is None or new is old:
            return None
        self._counted = new
        if old is None or new.devices.keys() != old.devices.keys():
            rows = (line.split() for line in read_text("/proc/diskstats").splitlines())
            self._numbers = {row[2]: int(row[0]) << 20 | int(row[1]) for row in rows if row[2] in new.devices}
            self._names = {}
            for name, number in self._numbers.items():
                self._names[number] = None if number in self._names else name  # Hidden NVMe paths may share 0.
        if old is None:
            return None
        share, traffic = self._context.options.interval_s / (new.at - old.at), {}
        for name, fields in new.devices.items():
            before = old.devices.get(name, fields)
            if fields != before and len(fields) > WRITES and name in self._numbers and self._has_requests(name):
                gains = (
                    fields[READS + n] + fields[WRITES + n] - before[READS + n] - before[WRITES + n] for n in (0, 2)
                )
                traffic[self._numbers[name]] = Traffic(*(max(0, round(share * gain)) for gain in gains))
        return traffic

    def _thin(self, traffic: dict[int, Traffic]) -> None:
        traced, now = self._thinning.traced(traffic), time.monotonic()
        most = round(self._most * (_LIGHT_SHARE if self._context.is_calm or self._context.plan.cores_are_full else 1))
        is_stale = traced < _TOO_FEW * most or now - self._drawn_at > _REDRAWN_S
        if traced > _TOO_MANY * most or (self._thinning.bits and is_stale):
            thinning = thinning_for(traffic, most)
            self._events.listen(thinning.condition)
            self._thinning, self._drawn_at = thinning, now
            self._drain()
            self._pairs.pending = {key: at for key, at in self._pairs.pending.items() if self._thinning.keeps(*key)}


def _has_requests(name: str) -> bool:
    """Volumes and arrays only pass I/O on. Before Linux 5.0, a disk may have a scheduler and no `mq`."""
    folder = f"/sys/block/{name.replace('/', '!')}"
    return os.path.exists(f"{folder}/mq") or "[" in read_text(f"{folder}/queue/scheduler")


def _start(context: Context) -> Read:
    if context.options.looks_per_s and not context.locator.locate().is_remote:
        with suppress(OSError):  # `dbtop doctor` says why.
            return _Tracer(context, BlockEvents()).read
    return tuple


SOURCE = Source("the disks' latencies", _start)
