"""How busy the host and the server's process are, and which threads are stuck in the kernel."""

from msgspec import Struct
from msgspec.structs import replace

from .sample import BlockedThread, HostReading, ProcessReading, ThreadScan


class HostLoad(Struct, frozen=True, omit_defaults=True):
    reading: HostReading | None = None
    cpu_pct: float | None = None
    io_some_pct: float | None = None
    """The share of time in which some task waited for I/O."""
    io_full_pct: float | None = None
    """The share of time in which every task that had work did."""
    swap_rates: tuple[float, float] | None = None
    """Bytes a second, in and out."""
    network_rates: tuple[float, float] | None = None
    """Bytes a second, received and sent."""
    steal_pct: float | None = None
    oom_killed_at: float | None = None
    """When the kernel last killed any process for want of memory."""

    @property
    def memory_pct(self) -> float | None:
        """What cannot be had without swapping."""
        memory = self.reading and self.reading.memory_bytes
        return 100 - 100 * memory[0] / memory[1] if memory else None


class Blocked(Struct, frozen=True):
    thread: BlockedThread
    stuck_s: float
    """How long it has been seen in this one wait."""


class ProcessLoad(Struct, frozen=True, omit_defaults=True):
    reading: ProcessReading | None = None
    cores_used: float | None = None
    io_bytes_per_s: float | None = None
    scanned_at: float | None = None
    runnable: int | None = None
    blocked: tuple[Blocked, ...] = ()
    cores_waiting: float | None = None
    """The mean number of its threads that wait for a core. It is read only while some do."""
    major_faults_per_s: float | None = None

    @property
    def pid(self) -> int | None:
        return self.reading.pid if self.reading else None


def advance_host(load: HostLoad, reading: HostReading) -> HostLoad:
    last = load.reading
    if last is None or reading.at <= last.at:
        return HostLoad(reading)

    def share(new: int | None, old: int | None, whole: float) -> float | None:
        return None if new is None or old is None or new < old or whole <= 0 else min(100.0, 100 * (new - old) / whole)

    def rates(new: tuple[int, int] | None, old: tuple[int, int] | None) -> tuple[float, float] | None:
        if new is None or old is None or new[0] < old[0] or new[1] < old[1]:
            return None
        return (new[0] - old[0]) / seconds, (new[1] - old[1]) / seconds

    seconds = reading.at - last.at
    microseconds = seconds * 1e6
    return HostLoad(
        reading,
        share(reading.cpu_busy, last.cpu_busy, reading.cpu_total - last.cpu_total),
        share(reading.io_some_us, last.io_some_us, microseconds),
        share(reading.io_full_us, last.io_full_us, microseconds),
        rates(reading.swapped_bytes, last.swapped_bytes),
        rates(reading.network_bytes, last.network_bytes),
        share(reading.cpu_stolen, last.cpu_stolen, reading.cpu_total - last.cpu_total),
        reading.at if (reading.oom_kills or 0) > (last.oom_kills or 0) else load.oom_killed_at,
    )


def is_other_process(load: ProcessLoad, reading: ProcessReading) -> bool:
    return load.reading is not None and (load.reading.pid, load.reading.started) != (reading.pid, reading.started)


def advance_process(load: ProcessLoad, reading: ProcessReading) -> ProcessLoad:
    last = load.reading
    if last is None or reading.pid is None or is_other_process(load, reading) or reading.at <= last.at:
        load = ProcessLoad(reading)
    else:
        seconds, io_rate = reading.at - last.at, None
        if reading.io_bytes is not None and last.io_bytes is not None:
            io_rate = (reading.io_bytes - last.io_bytes) / seconds
        faults = None if reading.major_faults is None else (reading.major_faults - (last.major_faults or 0)) / seconds
        cores = (reading.cpu_s - last.cpu_s) / seconds
        load = replace(load, reading=reading, cores_used=cores, io_bytes_per_s=io_rate, major_faults_per_s=faults)
    return _with_scan(load, reading.scan) if reading.scan else load


def _with_scan(load: ProcessLoad, scan: ThreadScan) -> ProcessLoad:
    before = {entry.thread.tid: entry for entry in load.blocked}
    seconds = scan.at - (load.scanned_at or scan.at)
    blocked = tuple(
        Blocked(thread, old.stuck_s + seconds if (old := before.get(thread.tid)) and old.thread == thread else 0.0)
        for thread in scan.blocked
    )
    waiting = scan.run_queue.waiting if scan.run_queue else None
    if (queue := scan.run_queue) and queue.is_sample and queue.running:
        waiting = queue.waiting * max(1.0, (load.cores_used or 0) / queue.running)
    return replace(load, scanned_at=scan.at, runnable=scan.runnable, blocked=blocked, cores_waiting=waiting)
