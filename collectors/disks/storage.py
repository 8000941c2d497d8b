"""The filesystems that a server writes: their devices, free space and limits."""

import os
import time
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from ...model.disks.storage import ROLES
from ...model.sample import Filesystem, StorageReading
from ..process.cgroups import Cgroups
from ..source import CALM_S, Context, Read, Source
from .devices import BlockDevices
from .limits import io_limits
from .roles import placements

_RETRACE_S = 60.0
_RETRY_S = 3.0


class StorageReader:
    def __init__(self, root: str = "") -> None:
        self._root, self._devices = root, BlockDevices(root)
        self._traced: tuple[int, bool, float] | None = None
        self._filesystems: dict[str, Filesystem] = {}
        self._labels: dict[str, str] = {}
        self._members: dict[str, tuple[str, ...]] = {}

    def read(self, pid: int | None, settings: Mapping[str, str]) -> StorageReading:
        now = time.monotonic()
        if pid is None:
            return StorageReading(now)
        if not self._traced or self._traced[:2] != (pid, bool(settings)) or now > self._traced[2]:
            self._trace(pid, settings)
            is_started = any("redo" in filesystem.roles for filesystem in self._filesystems.values())
            self._traced = (pid, bool(settings), now + (_RETRACE_S if is_started else _RETRY_S))
        limits = io_limits(Cgroups(pid, self._root), self._devices)
        filesystems = tuple(_with_space(filesystem, path) for path, filesystem in self._filesystems.items())
        return StorageReading(now, filesystems, limits, self._labels, self._members)

    def _trace(self, pid: int, settings: Mapping[str, str]) -> None:
        found = placements(pid, settings, self._root)
        self._filesystems = {}
        for _, mount, path in sorted(found, key=lambda placement: ROLES.index(placement[0])):
            if path not in self._filesystems:
                roles = tuple(role for role in ROLES if (role, mount, path) in found)
                self._filesystems[path] = Filesystem(mount.point, mount.kind, roles, self._devices.under(mount))
        names = {name for filesystem in self._filesystems.values() for name in filesystem.devices}
        self._labels = {name: label for name in names if (label := self._devices.label(name))}
        self._members = {name: below for name in sorted(names) if len(below := self._devices.members(name)) > 1}


def _with_space(filesystem: Filesystem, path: str) -> Filesystem:
    """A mount point is always in memory, so only a network filesystem can hang here, and that wait is killable."""
    try:
        space = os.statvfs(path)
    except OSError:
        return filesystem
    return replace(filesystem, free=space.f_bavail * space.f_frsize, size=space.f_blocks * space.f_frsize)


def _start(context: Context) -> Read:
    reader = StorageReader()

    def read() -> Iterator[StorageReading]:
        process = context.locator.locate().process
        reading = reader.read(process and process.pid, context.sql.settings)
        context.server_devices = frozenset(name for filesystem in reading.filesystems for name in filesystem.devices)
        yield reading

    return read


SOURCE = Source("filesystems", _start, calm_every_s=CALM_S)
