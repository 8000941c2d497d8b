"""A frozen filesystem: the disk looks idle, and writers wait in the kernel."""

import shlex

from ...stacks.waits import is_frozen
from .. import wording
from ..facts import Facts
from ..finding import Finding, Rank


def check(facts: Facts) -> Finding | None:
    frozen = [entry for entry in facts.blocked if is_frozen(entry.thread.kernel)]
    if not frozen:
        return None
    files = [entry.thread.kernel.file or "" for entry in frozen]
    mounts = [fs.mount for fs in facts.tick.filesystems if any(f.startswith(fs.mount.rstrip("/") + "/") for f in files)]
    mount = max(mounts, key=len, default=None)
    place = shlex.quote(mount) if mount else "MOUNT"
    return Finding(
        "fs_frozen",
        Rank.FROZEN,
        f"{f'The filesystem at {mount}' if mount else 'A filesystem'} is frozen: "
        f"{wording.waiting(facts.held_threads)} for it to thaw.",
        (*wording.blocked_threads(frozen), *facts.common_evidence()),
        f"Look for a snapshot or backup in progress. If there is none, thaw it: `fsfreeze -u {place}`",
        facts.held_threads,
        max(entry.stuck_s for entry in frozen),
    )
