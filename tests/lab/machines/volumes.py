"""Volumes, arrays and cgroups inside a machine, on its blank disks. There is no udev."""

import contextlib
import os
import tempfile
from pathlib import Path

from ..needs import GUEST_TEMPLATE, run, until


def disk(serial):
    assert GUEST_TEMPLATE, "only a machine's disks may be written to"
    blocks = (block for block in Path("/sys/block").glob("nvme*") if Path("/dev", block.name).exists())
    return next(f"/dev/{block.name}" for block in blocks if (block / "device/serial").read_text().strip() == serial)


def name_of(device):
    number = os.stat(device).st_rdev
    return Path(f"/sys/dev/block/{os.major(number)}:{os.minor(number)}").resolve().name


class Volume:
    def __init__(self, name, below, megabytes=1500):
        self._name, self._below, self._sectors, self.device = name, below, megabytes << 11, f"/dev/mapper/{name}"

    def _dmsetup(self, action, *more):
        run("dmsetup", "--noudevsync", action, self._name, *more)

    def __enter__(self):
        self._dmsetup("create", "--table", f"0 {self._sectors} linear {self._below} 0")
        self._dmsetup("mknodes")
        return self

    def __exit__(self, *_):
        self._dmsetup("remove", "--retry")

    @contextlib.contextmanager
    def suspended(self, *flags):
        self._dmsetup("suspend", *flags)
        try:
            yield
        finally:
            self._dmsetup("resume")

    @contextlib.contextmanager
    def delayed(self, milliseconds):
        self._become(f"delay {self._below} 0 {milliseconds}")
        try:
            yield
        finally:
            self._become(f"linear {self._below} 0")

    def _become(self, target):
        self._dmsetup("reload", "--table", f"0 {self._sectors} {target}")
        self._dmsetup("resume", "--nolockfs")


@contextlib.contextmanager
def mirror(*members):
    options = ("--run", "--quiet", "--level=1", "--raid-devices=2", "--assume-clean", "--bitmap=none", "--size=1G")
    run("mdadm", "--create", "/dev/md0", *options, *members)
    try:
        yield "/dev/md0"
    finally:
        run("mdadm", "--stop", "--quiet", "/dev/md0")


@contextlib.contextmanager
def xfs(device):
    """Yields its mount point."""
    run("mkfs.xfs", "-qfK", device)
    with tempfile.TemporaryDirectory(prefix="data-") as mount:
        run("mount", device, mount)
        try:
            yield Path(mount)
        finally:
            run("umount", mount)


@contextlib.contextmanager
def cgroup(pid):
    """As systemd lays it out. Yields the slice and the service."""
    top = Path("/sys/fs/cgroup")
    service = top / "db.slice/mariadb.service"
    service.mkdir(parents=True)
    for parent in (top, service.parent):
        (parent / "cgroup.subtree_control").write_text("+io +cpu +memory +pids")
    (service / "cgroup.procs").write_text(str(pid))
    try:
        yield service.parent, service
    finally:
        (top / "cgroup.procs").write_text(str(pid))
        until(lambda: not (service / "cgroup.procs").read_text(), "the cgroup to empty")
        service.rmdir()
        service.parent.rmdir()


@contextlib.contextmanager
def written(file, during, after):
    file.write_text(during)
    try:
        yield
    finally:
        file.write_text(after)
