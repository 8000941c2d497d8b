"""What the sampler may not do here, and how to allow it."""

import errno
import os

from ...process.procfs import read_bytes, read_text
from ...process.target import Target


def stacks_denied(target: Target, memory_denied: bool) -> str | None:
    """Found out by a real read, since security modules and containers can refuse even root."""
    try:
        read_bytes("syscall", target.directory)
    except PermissionError:
        memory_denied = True
    except OSError:
        pass
    if not memory_denied:
        return None
    remedy = "Root here lacks CAP_SYS_PTRACE: run dbtop on the host, or add that capability to the container"
    if os.geteuid():
        remedy = "Run dbtop as root (or with CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH and CAP_PERFMON)"
    return f"No right to read the stacks of process {target.pid}, so only thread states are shown. {remedy}."


def perf_refused(error: OSError) -> str:
    if error.errno in (errno.EACCES, errno.EPERM):
        level = read_text("/proc/sys/kernel/perf_event_paranoid")
        return (
            f"Running threads have no stacks: perf events are denied (kernel.perf_event_paranoid={level}). "
            "Run dbtop as root, or with CAP_PERFMON and CAP_IPC_LOCK."
        )
    return f"Running threads have no stacks: perf events failed ({error.strerror}). `-d eu` can read them."


def priority_warning() -> str | None:
    """A read holds the target's memory map, and holds it on while the reader waits for a CPU."""
    if os.getpriority(os.PRIO_PROCESS, 0) > 0 or os.sched_getscheduler(0) == os.SCHED_IDLE:
        return "dbtop runs at a low priority, which can delay the server while stacks are read. Start it without nice."
    from ...process.cgroups import Cgroups

    if Cgroups(os.getpid()).cpu_quota() is not None:
        return (
            "dbtop runs under a CPU quota, which can delay the server while stacks are read. Run it outside the quota."
        )
    return None
