"""Naming what a row waits for, from the best evidence that it has."""

import re
from functools import lru_cache

from .. import waits
from ..stacks.folding import unfolded
from ..stacks.names import basename
from ..stacks.signatures import COMPRESSES_PAGES
from ..stacks.sweep import NO_STACK
from ..stacks.waits import known_wait, wait_by_place
from .samples import DUMPED, SessionInfo, ThreadState
from .statements import takes_row_locks

# These states are the wait itself.
_NAMED = (
    ("user sleep", waits.SLEEP),
    ("user lock", waits.USER_LOCK),
    ("table flush", waits.TABLE_FLUSH),
    ("global read lock|commit lock|backup lock|binlog lock", waits.GLOBAL_LOCK),
    ("metadata lock", waits.METADATA_LOCK),
    ("table level lock|^table lock|^locked$", waits.TABLE_LOCK),
    ("semi-sync", waits.SEMI_SYNC),
    ("free space|disk space", waits.DISK_SPACE),
    ("(?:prior|preceding) transaction", waits.COMMIT_ORDER),
    ("query cache lock", waits.QUERY_CACHE),
    ("connection_control", waits.LOGIN_DELAY),
    ("waiting for certification|waiting for (?:TOI|flow)|wsrep.*(?:replicating|pre-commit)", waits.GALERA),
)
_COMMITS = re.compile("waiting for handler commit|commit|query end")
_TALKS = re.compile("sending to client|receiving from client|writing to net|reading from net")
_VARYING = re.compile(r"[\d(`'\":]")
_REDO_FILES = ("ib_logfile", "#ib_redo")
_UNTOLD = (None, waits.IDLE, waits.IN_INNODB)


def wait_of_row(work: SessionInfo, thread: ThreadState | None) -> str:
    if thread is None:
        return wait_of_state(work.state) or _likely(work) or _by_state(work, "waiting") or waits.WORKING
    if thread.kernel.state == "R":
        return wait_of_state(work.state) or (waits.COMPRESSION if _compresses(thread.stack) else waits.CPU)
    stack = NO_STACK if thread.stack is None else unfolded(thread.stack)
    wait = known_wait(stack, thread.kernel)
    if work.role == DUMPED and (work.statement is None or wait != waits.IN_INNODB):
        return wait or wait_by_place(stack, thread.kernel)
    if named := wait_of_state(work.state):
        return named
    if wait in (waits.DISK_SYNC, waits.DISK_WRITE) and basename(thread.kernel.file or "").startswith(_REDO_FILES):
        return waits.LOG_FLUSH  # It does the flush that the others wait for.
    # Where InnoDB's frames have no names, a lock wait still differs from a latch by its timeout.
    may_lock = work.statement is None or takes_row_locks(work.statement)
    if wait == waits.IN_INNODB and may_lock and "pthread_cond_timedwait" in (thread.stack or ""):
        return waits.ROW_LOCK
    if thread.stack is None and wait in _UNTOLD:
        return _likely(work) or _by_state(work) or wait_by_place(stack, thread.kernel)
    if wait in (None, waits.IDLE):
        return _by_state(work, "waiting") or wait_by_place(stack, thread.kernel)
    # Many other locks are built on those for metadata.
    return _by_state(work, "waiting for") or wait if wait == waits.METADATA_LOCK else wait


@lru_cache(maxsize=1024)
def _compresses(stack: str | None) -> bool:
    return stack is not None and COMPRESSES_PAGES.search(stack) is not None


def _by_state(work: SessionInfo, beginning: str = "") -> str | None:
    """Without the numbers and names that some states hold."""
    state = _VARYING.split(work.state or "", maxsplit=1)[0].strip().lower()
    return state if state and state.startswith(beginning) else None


def is_talking(state: str | None) -> bool:
    """Whether a connection in this state may rightly be found waiting on its socket."""
    return _TALKS.fullmatch((state or "").lower()) is not None


def is_committing(work: SessionInfo) -> bool:
    # MariaDB holds back its reply until the redo is durable.
    writes = (work.statement or "").startswith(("COMMIT", "UPDATE", "INSERT", "DELETE", "REPLACE"))
    state = (work.state or "").lower()
    return writes and (_COMMITS.fullmatch(state) is not None or state == "writing to net")


@lru_cache(maxsize=256)
def wait_of_state(state: str | None) -> str | None:
    """If the SQL state names one."""
    return next((wait for pattern, wait in _NAMED if re.search(pattern, state or "", re.IGNORECASE)), None)


def _likely(work: SessionInfo) -> str | None:
    if is_committing(work):
        return waits.LOG_FLUSH
    return waits.ROW_LOCK if work.is_row_waiter else waits.NETWORK if is_talking(work.state) else None
