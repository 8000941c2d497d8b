"""Findings from the whole box's figures, as vmstat and top give them, where the server's own are not known."""

from ..sample import HostReading
from ..server_names import SERVER_NAMES
from ..text import counted, number, size
from . import wording
from .facts import Facts
from .finding import SLOW, Finding

_BUSY_PCT, _MUCH_PCT, _QUEUE, _SWAPPED_IN = 90, 30, 3, 1 << 20


def _summed_up(facts: Facts) -> HostReading | None:
    reading = facts.tick.fresh(facts.tick.host.reading)
    return reading if reading and reading.summary and facts.tick.host.cpu_pct is not None else None


def busy_cpu(facts: Facts) -> Finding | None:
    reading, busy_pct = _summed_up(facts), facts.tick.host.cpu_pct or 0
    if not (reading and (summary := reading.summary)) or busy_pct < _BUSY_PCT:
        return None
    if max(summary.runnable or 0, summary.load_average or 0) < max(_QUEUE, reading.cores + 1):
        return None
    demand = f"{counted(summary.runnable, 'thread')} want to run" if summary.runnable else None
    evidence = [f"{summary.system_pct:.0f}% of the time is spent in the kernel."]
    if summary.switches_per_s:
        evidence.append(f"There are {number(summary.switches_per_s)} context switches a second.")
    advice = "Save the process list and `top`, for the statements or the process that take it."
    if summary.system_pct >= _MUCH_PCT:
        advice += " So much in the kernel points to threads that contend for a lock, which `perf top` shows."
    hog = max(facts.neighbours, key=lambda each: each.cores, default=None)
    is_by_others = hog is not None and not hog.name.startswith(SERVER_NAMES)
    if hog:
        evidence.insert(0, f"{wording.process(hog)} uses {number(hog.cores)} cores.")
        advice = "Find the costly statements in the process list or the slow log, and fix them or run fewer at once."
        advice = f"Stop {wording.process(hog)}, limit it or move it off this box." if is_by_others else advice
    return Finding(
        "cpu_saturated",
        f"The CPU is saturated{', mostly by other processes' * is_by_others}: it is {busy_pct:.0f}% busy, and "
        f"{demand or f'the load average is {number(summary.load_average)}'}.",
        tuple(evidence),
        advice,
        severity=SLOW,
        is_innocent=is_by_others,
    )


def swaps(facts: Facts) -> Finding | None:
    swapped_in, swapped_out = facts.tick.host.swap_rates or (0, 0)
    if not _summed_up(facts) or swapped_in < _SWAPPED_IN:
        return None
    return Finding(
        "swapping",
        f"The box is short of memory: it reads {size(swapped_in)} a second from swap.",
        (f"It writes {size(swapped_out)} a second to swap.",),
        "Find what has the memory with `top`. If it is the server, lower innodb_buffer_pool_size until it fits.",
        severity=SLOW,
        object="swap",
    )


def waits_for_io(facts: Facts) -> Finding | None:
    reading = _summed_up(facts)
    if not (reading and (summary := reading.summary)) or summary.iowait_pct < _MUCH_PCT or facts.tick.disks:
        return None
    return Finding(
        "io_wait",
        f"The box waits for its disks: the CPU is idle with I/O outstanding {summary.iowait_pct:.0f}% of the time.",
        (f"I/O blocks {counted(summary.blocked, 'thread')}.",) if summary.blocked else (),
        "Save `iostat -x 1` and the process list, for the device and the statements that use it.",
        severity=SLOW,
    )
