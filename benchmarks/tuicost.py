#!/usr/bin/env python3
"""Measure what a terminal UI costs the box that it runs on.

    tuicost MARKER -- COMMAND [ARG ...]

Runs COMMAND on a 160x50 pseudo-terminal and prints one JSON line: seconds until MARKER (some text that
shows only with real data, such as the server's version) is drawn, then CPU, memory and terminal traffic
of the whole process tree over 15 steady seconds.
"""

import fcntl
import json
import os
import pty
import select
import signal
import struct
import sys
import termios
import time
from pathlib import Path

WARM_UP_S, STEADY_S = 8, 15


def tree(pid: int) -> list[int]:
    children = [int(c) for f in Path(f"/proc/{pid}/task").glob("*/children") for c in f.read_text().split()]
    return [pid, *(p for child in children for p in tree(child))]


def usage(pid: int) -> tuple[float, float]:
    """CPU seconds, reaped children included, and MiB of PSS of a process tree."""
    stats = [Path(f"/proc/{p}/stat").read_text().rpartition(")")[2].split() for p in tree(pid)]
    ticks = sum(int(field) for stat in stats for field in stat[11:15])
    rollups = (Path(f"/proc/{p}/smaps_rollup").read_text() for p in tree(pid))
    kib = sum(int(line.split()[1]) for rollup in rollups for line in rollup.splitlines() if line.startswith("Pss:"))
    return ticks / os.sysconf("SC_CLK_TCK"), kib / 1024


def drain(terminal: int, until: float, marker: bytes | None = None) -> bytes:
    drawn = b""
    while time.monotonic() < until and not (marker and marker in drawn):
        if select.select([terminal], [], [], 0.02)[0]:
            try:
                drawn += os.read(terminal, 1 << 16)
            except OSError:
                sys.exit(f"the command ended early: {drawn[-200:]!r}")
    return drawn


def main() -> None:
    if len(sys.argv) < 4 or sys.argv[2] != "--":
        sys.exit(__doc__)
    marker, start = sys.argv[1].encode(), time.monotonic()
    pid, terminal = pty.fork()
    if pid == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 160, 0, 0))
        os.execvpe(sys.argv[3], sys.argv[3:], {**os.environ, "TERM": "xterm-256color"})
    try:
        seen = marker in drain(terminal, start + WARM_UP_S, marker)
        first = round(time.monotonic() - start, 2) if seen else None
        drain(terminal, start + WARM_UP_S)
        before, _ = usage(pid)
        sent = len(drain(terminal, time.monotonic() + STEADY_S))
        after, pss = usage(pid)
    finally:
        os.killpg(pid, signal.SIGKILL)
    print(
        json.dumps(
            {
                "first_data_s": first,
                "cpu_pct": round((after - before) / STEADY_S * 100, 1),
                "pss_mib": round(pss),
                "tty_kib_per_s": round(sent / STEADY_S / 1024, 1),
            }
        )
    )


if __name__ == "__main__":
    main()
