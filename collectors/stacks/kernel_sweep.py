"""A sweep without user stacks, for when the target's memory cannot or must not be read."""

import time

from ...model.stacks.sweep import NO_STACK, Sweep, Thread
from ..process.kernel_state import observe, thread_states
from ..process.target import Target

SLOW_MEMORY = "The process's memory map is locked by a stuck thread, so only kernel state is shown until it clears."


def kernel_sweep(target: Target, reason: str) -> Sweep:
    now, began = time.time(), time.monotonic()
    threads = tuple(
        Thread(tid, name, 0, observe(target, tid, state), target.inner_tid(tid))
        for tid, name, state in thread_states(target)
    )
    took = time.monotonic() - began
    return Sweep(now, "native", took, threads, (NO_STACK,), target.pid, target.executable(), (reason,))
