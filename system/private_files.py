"""Opening output files safely as root, in folders that others can write to."""

import errno
import os
import stat

from ..model.errors import DbtopError


def open_own_file(path: str, flags: int) -> int:
    """Creates the file for its owner alone, and refuses a symlink or another user's file."""
    try:
        descriptor = os.open(path, flags | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
    except OSError as error:
        reason = "it is a symbolic link" if error.errno == errno.ELOOP else error.strerror
        raise DbtopError(f"Cannot write {path}: {reason}. Choose another path.") from None
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode) or status.st_uid != os.geteuid():
        os.close(descriptor)
        reason = "belongs to another user" if stat.S_ISREG(status.st_mode) else "is not a regular file"
        raise DbtopError(f"Cannot write {path}: it {reason}. Choose another path.")
    return descriptor
