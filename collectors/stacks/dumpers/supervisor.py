"""Runs a dumper that uses ptrace, and sees to it that the target runs again afterwards.

It lives in a session of its own, so that it outlives dbtop, Ctrl-C and a dropped terminal. It never sends
SIGKILL: a killed gdb leaves its breakpoints in the target, which dies on the next one that it hits.
"""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import time

from ....system.procfs import read_text, status_field
from ...process.kernel_state import thread_states
from ...process.target import Target, TargetGone

_LOOK_S = 0.02
_SETTLE_S = 3.0
_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def main() -> None:
    """The dumper writes to our stderr. Our stdin closes when dbtop gives up or dies, and stdout takes the outcome."""
    pid, started, timeout_s, *command = sys.argv[1:]
    told_to_end: list[int] = []
    for number in _ENDING_SIGNALS:
        signal.signal(number, lambda received, _: told_to_end.append(received))
    target = Target(int(pid), int(started))
    was_stopped = _is_stopped(target)
    began = time.monotonic()
    dumper = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    ended_early = False
    while dumper.poll() is None:
        if select.select([0], [], [], _LOOK_S)[0] or told_to_end or time.monotonic() - began > float(timeout_s):
            ended_early = True
            dumper.terminate()
            dumper.wait()  # For as long as it takes: gdb detaches only once a thread in D state lets it.
    took_s = time.monotonic() - began
    resumed = was_stopped or _resume(target)
    outcome = {"took_s": took_s, "ended_early": ended_early, "resumed": resumed}
    with contextlib.suppress(BrokenPipeError):
        os.write(1, json.dumps(outcome).encode())


def _is_stopped(target: Target) -> bool:
    """Whether any thread is stopped, or will stop as soon as it runs."""
    try:
        for tid, _, state in thread_states(target):
            status = read_text(f"task/{tid}/status", target.directory)
            pending = status_field(status, "SigPnd") + status_field(status, "ShdPnd")
            if state == "T" or any(int(mask, 16) >> (signal.SIGSTOP - 1) & 1 for mask in pending):
                return True
    except TargetGone:
        pass
    return False


def _resume(target: Target) -> bool:
    deadline, quiet_looks = time.monotonic() + _SETTLE_S, 0
    # A stop signal can be on its way from pending to taken, and so be seen in neither state by one look.
    while quiet_looks < 2:
        if time.monotonic() > deadline:
            return False
        quiet_looks += 1
        if _is_stopped(target):
            quiet_looks = 0
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(target.pid, signal.SIGCONT)
        time.sleep(_LOOK_S)
    return True
