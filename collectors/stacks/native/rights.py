"""What the sampler may not do here, and how to allow it."""

import errno
import os

from ....system.procfs import read_text
from ...process.cgroups import Cgroups
from ...process.privileges import TRACING, how_to_allow, perf_capability
from ...process.target import Target


def stacks_denied(target: Target, memory_denied: bool) -> str | None:
    """Found out by a real try, since security modules and containers can refuse even root."""
    try:
        # Opening `mem` takes the same right as reading `syscall`, and waits for no thread.
        os.close(os.open("mem", os.O_RDONLY, dir_fd=target.directory))
    except PermissionError:
        memory_denied = True
    except OSError:
        pass
    if not memory_denied:
        return None
    denial = f"No right to read the stacks of process {target.pid}, so only thread states are shown."
    return f"{denial} {how_to_allow(*TRACING)}"


def perf_refused(error: OSError) -> str:
    if error.errno in (errno.EACCES, errno.EPERM):
        level = read_text("/proc/sys/kernel/perf_event_paranoid")
        return (
            f"Running threads have no stacks: perf events are denied (kernel.perf_event_paranoid={level}). "
            + how_to_allow(perf_capability(), "CAP_IPC_LOCK")
        )
    return f"Running threads have no stacks: perf events failed ({error.strerror}). `-d eu` can read them."


def priority_warning() -> str | None:
    """A read holds the target's memory map, and holds it on while the reader waits for a CPU."""
    if os.getpriority(os.PRIO_PROCESS, 0) > 0 or os.sched_getscheduler(0) == os.SCHED_IDLE:
        return "dbtop runs at a low priority, which can delay the server while stacks are read. Start it without nice."
    if Cgroups(os.getpid()).cpu_quota() is not None:
        return (
            "dbtop runs under a CPU quota, which can delay the server while stacks are read. Run it outside the quota."
        )
    return None
