"""Which mounts hold a server's data, redo, binary logs and temporary files."""

import os
import re
from collections.abc import Iterator, Mapping

from ...system.procfs import list_directory, read_link, read_text, status_field
from ..process.mounts import Mount, mount_of, read_mounts

_ROLE = re.compile(
    r"(?P<redo>ib_logfile\d+|\#ib_redo\d+(?:_tmp)?)|(?P<tmp>(?:ib\w{6}|\#\d+|M[LY]\w+) \(deleted\))"
    r"|(?P<data>.*\.(?:ibd|ibu|dblwr)|ibdata\d+|undo_?\d+)|(?P<binlog>(?!aria_log\.).*\.\d{6,})"
)
_SETTINGS = {"data": "datadir", "redo": "innodb_log_group_home_dir", "binlog": "log_bin_basename", "tmp": "tmpdir"}

Placement = tuple[str, Mount, str]
"""A role, its mount, and a path to that mount from here."""


def placements(pid: int, settings: Mapping[str, str], root: str = "") -> list[Placement]:
    """From the files that it has open, which takes no SQL and no lookup on a filesystem that may be hung."""
    process = f"{root}/proc/{pid}"
    theirs, ours = read_mounts(f"{process}/mountinfo"), read_mounts(f"{root}/proc/self/mountinfo")
    by_id = {mount.id: (mount, f"{process}/root{mount.point}") for mount in theirs}
    by_id |= {mount.id: (mount, root + mount.point) for mount in ours}
    found = [(role, *by_id[mount_id]) for role, mount_id in _open_files(process) if mount_id in by_id]
    seen = {role for role, _, _ in found}
    for role, name in _SETTINGS.items():
        if role not in seen and (path := settings.get(name)) and (datadir := settings.get("datadir")):
            path = os.path.normpath(os.path.join(datadir, path.partition(":")[0]))
            mount = mount_of(path, theirs)
            if mount in ours:
                mount = mount_of(os.path.realpath(path), theirs)
            if mount:
                found.append((role, *by_id[mount.id]))
    return found


def _open_files(process: str) -> Iterator[tuple[str, str]]:
    folders = set()
    for descriptor in list_directory(f"{process}/fd"):
        folder, _, name = (read_link(f"{process}/fd/{descriptor}") or "").rpartition("/")
        match = _ROLE.fullmatch(name) if folder else None
        if match and match.lastgroup and (match.lastgroup, folder) not in folders:
            folders.add((match.lastgroup, folder))
            for mount_id in status_field(read_text(f"{process}/fdinfo/{descriptor}"), "mnt_id"):
                yield match.lastgroup, mount_id
