"""Slowdowns for want of cores or memory that others have, or of pages that a new server has not yet read."""

import contextlib
import os
import subprocess
from pathlib import Path

import pymysql

from ..cgroups import cgroup
from ..disks import throttled
from ..needs import run, tool, until
from ..programs import running
from ..servers import Server, run_sql
from ..shop.traffic import Shop
from .staging import slowdown


def compressors(lab, count):
    for _ in range(count):
        lab.keep(running("sh", "-c", f"exec {tool('xz')} </dev/urandom", stdout=subprocess.DEVNULL))


@slowdown("cpu_saturated", "wait for a core", says=r"xz \(pid \d+\) with \d+ more", insight="cpu_saturated")
def neighbours_take_the_cores(lab):
    lab.serve()
    lab.watched = lab.shop.browsing
    yield
    compressors(lab, 24)
    yield


def in_memory_cgroup(lab):
    """Returns the group's folder, and what starts a process in it."""
    group = lab.keep(cgroup("memory"))
    return group, ("sh", "-c", f'echo $$ >{group}/cgroup.procs; exec "$@"', "-")


def resident_bytes(server):
    return int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def anonymous_bytes(group):
    return next(int(line.split()[1]) for line in (group / "memory.stat").open() if line.startswith("rss "))


def limit_memory(group, most):
    def is_set():
        with contextlib.suppress(OSError):  # The kernel refuses while it has not yet freed enough.
            return (group / "memory.limit_in_bytes").write_text(str(most))

    until(is_set, "the cgroup to shrink")


@slowdown("swapping", None, says="memory.limit_in_bytes", insight="swapping")
def swapped_out(lab):
    disk = lab.disk(1200)
    swap = disk.mount / "swap"
    run("fallocate", "-l", "1000M", swap)
    swap.chmod(0o600)
    run("mkswap", swap)
    run("swapon", swap)
    lab.later(run, "swapoff", swap)
    group, inside = in_memory_cgroup(lab)
    server = lab.serve(wrapper=inside)
    lab.watched = lab.shop.browsing
    yield
    limit_memory(group, anonymous_bytes(group) // 3)
    lab.keep(throttled(server.pid, disk, 300))
    yield


def leaking(lab, megabytes, pause_s):
    """One connection keeps more and more in its user variables."""
    connection, counter = lab.holder(), iter(range(10**6))

    def leak():
        with contextlib.suppress(pymysql.Error):
            run_sql(connection, f"SET @kept{next(counter)} = REPEAT('x', {megabytes << 20})")

    lab.repeat(leak, pause_s)
    lab.culprit = None
    return connection.thread_id()


@slowdown("out_of_memory", None, says="memory.limit_in_bytes")
def memory_limit_stops_it(lab):
    group, inside = in_memory_cgroup(lab)
    server = lab.serve(wrapper=inside)
    (group / "memory.oom_control").write_text("1")
    lab.later((group / "memory.limit_in_bytes").write_text, "-1")
    limit_memory(group, resident_bytes(server) + (60 << 20))
    yield
    leaking(lab, 8, 0.01)
    until(lambda: "under_oom 1" in (group / "memory.oom_control").read_text(), "the limit to be reached")
    yield


@slowdown("server_down", "down", says="want of memory.*memory.limit_in_bytes", needs_past=True)
def killed_for_memory(lab):
    group, inside = in_memory_cgroup(lab)
    server = lab.serve(wrapper=inside)
    limit_memory(group, resident_bytes(server) + (60 << 20))
    yield
    leaking(lab, 8, 0.01)
    server.process.wait(30)
    yield


@slowdown(None, lasts_s=18)
def memory_leak(lab):
    """It gives a warning."""
    group, inside = in_memory_cgroup(lab)
    limit_memory(group, resident_bytes(lab.serve(wrapper=inside)) + (600 << 20))
    yield
    lab.other_root = leaking(lab, 1, 0.2)
    yield


@slowdown("cold_buffer_pool", "disk read|working", says="% of it is empty", insight="cold_buffer_pool", calm_s=4)
def failover_to_a_cold_server(lab):
    disk = lab.disk(2500)
    server = lab.server = lab.keep(Server(lab.flavour, datadir=disk.mount / "data", has_shop=True))
    os.sync()
    lab.keep(throttled(server.pid, disk, 100))
    yield
    lab.shop = Shop(server)
    lab.later(lab.shop.stop)
    lab.watched = lab.shop.browsing
    yield
