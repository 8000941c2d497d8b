"""Troubles of XFS on device-mapper and md, and of cgroup v2. Only the virtual machines can stage them."""

import shutil
from pathlib import Path

from ..disks import frozen
from ..machines.volumes import Volume, cgroup, disk, mirror, name_of, written, xfs
from ..servers import template
from .staging import slowdown

IN_MACHINES = []
EMULATED_S = 10
"""For a finding. Emulation makes every budgeted reading rarer."""
_LOAD = {"count": 6, "rate": 5}
_REDO = "--innodb-log-file-size=16M"


def in_a_machine(cause, general="", **more):
    def register(stage):
        IN_MACHINES.append(stage.__name__)
        return slowdown(cause, general, flavours=(), lasts_s=12, **more)(stage)

    return register


def serve_on(lab, device, *options):
    mount = lab.keep(xfs(device))
    lab.serve(_REDO, "--innodb-buffer-pool-size=64M", *options, datadir=mount / "data")
    lab.clients(**_LOAD)
    return mount


def _on_a_volume(lab, *options):
    volume = lab.keep(Volume("vg-data", disk("plain")))
    return volume, serve_on(lab, volume.device, *options)


@in_a_machine("slow_disk", object="vg-data")
def slow_volume(lab):
    volume, _ = _on_a_volume(lab)
    yield
    lab.keep(volume.delayed(400))
    yield


@in_a_machine("volume_suspended", object="vg-data", says="dmsetup resume vg-data")
def suspended_volume(lab):
    volume, _ = _on_a_volume(lab)
    yield
    lab.keep(volume.suspended("--nolockfs"))
    yield


@in_a_machine("volume_suspended", object="vg-data")
def hung_snapshot(lab):
    """LVM freezes the filesystem first, and thawing that would not help."""
    volume, _ = _on_a_volume(lab)
    yield
    lab.keep(volume.suspended())
    yield


@in_a_machine("slow_disk", object="failing", says="member of md0")
def slow_mirror_member(lab):
    member = lab.keep(Volume("failing", disk("second")))
    serve_on(lab, lab.keep(mirror(disk("plain"), member.device)))
    yield
    lab.keep(member.delayed(100))
    yield


@in_a_machine("io_throttled", says="db.slice/io.max")
def io_max(lab):
    volume, _ = _on_a_volume(lab)
    parent, _ = lab.keep(cgroup(lab.server.pid))
    number = Path("/sys/block", name_of(volume.device), "dev").read_text().strip()
    yield
    lab.keep(written(parent / "io.max", f"{number} wiops=5", f"{number} wiops=max"))
    yield


@in_a_machine("cgroup_frozen", says="mariadb.service/cgroup.freeze")
def frozen_cgroup(lab):
    _on_a_volume(lab)
    _, service = lab.keep(cgroup(lab.server.pid))
    yield
    lab.keep(written(service / "cgroup.freeze", "1", "0"))
    yield


def _frozen_with(lab, interface):
    """The redo log is elsewhere, so only the page cleaner writes there."""
    redo = Path("/run/redo")
    redo.mkdir()
    lab.later(shutil.rmtree, redo)
    shutil.copy(template(lab.flavour) / "ib_logfile0", redo)
    flushing = ("--innodb-max-dirty-pages-pct=0.001", "--innodb-max-dirty-pages-pct-lwm=0.001")
    _, mount = _on_a_volume(lab, f"--innodb-log-group-home-dir={redo}", f"--innodb-linux-aio={interface}", *flushing)
    assert lab.server.sql("SELECT @@innodb_use_native_aio, @@innodb_linux_aio") == ((1, interface),)
    yield
    lab.keep(frozen(mount))
    yield


@in_a_machine("fs_frozen", None, says="fsfreeze -u /tmp/data-")
def frozen_with_libaio(lab):
    yield from _frozen_with(lab, "aio")


@in_a_machine("fs_frozen", None, says="fsfreeze -u /tmp/data-")
def frozen_with_io_uring(lab):
    yield from _frozen_with(lab, "io_uring")
