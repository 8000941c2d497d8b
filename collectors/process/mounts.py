"""A process's mount table."""

import re
from typing import NamedTuple

from ...system.procfs import read_text, status_field

_ESCAPE = re.compile(r"\\([0-7]{3})")


class Mount(NamedTuple):
    id: str
    device: str
    """MAJOR:MINOR."""
    root: str
    point: str
    kind: str
    source: str
    options: tuple[str, ...]


def read_mounts(path: str) -> list[Mount]:
    mounts = []
    for line in read_text(path).split("\n"):
        before, _, after = line.partition(" - ")
        head, tail = ([_unescape(field) for field in part.split(" ")] for part in (before, after))
        if len(head) >= 5 and len(tail) >= 3:
            mounts.append(Mount(head[0], head[2], head[3], head[4], tail[0], tail[1], tuple(tail[2].split(","))))
    return mounts


def _unescape(field: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 8)), field) if "\\" in field else field


def is_under(path: str, folder: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def mount_of(path: str, mounts: list[Mount]) -> Mount | None:
    """The longest mount point that holds the path. Of equals, the last one covers the others."""
    holding = [mount for mount in reversed(mounts) if is_under(path, mount.point)]
    return max(holding, key=lambda mount: len(mount.point), default=None)


def mount_of_descriptor(pid: int, descriptor: int) -> str | None:
    """A path from here to the filesystem of a process's open file. It looks nothing up on that filesystem."""
    ids = status_field(read_text(f"/proc/{pid}/fdinfo/{descriptor}"), "mnt_id")
    theirs = next((mount for mount in read_mounts(f"/proc/{pid}/mountinfo") if mount.id in ids), None)
    if theirs is None:
        return None
    ours = read_mounts("/proc/self/mountinfo")
    # In a container the same filesystem has another path. One that a later mount covers leads elsewhere.
    same = [mount for mount in ours if mount.device == theirs.device and mount_of(mount.point, ours) == mount]
    best = min(same, key=lambda mount: (mount.id != theirs.id, len(mount.root)), default=None)
    return best.point if best else f"/proc/{pid}/root{theirs.point}"
