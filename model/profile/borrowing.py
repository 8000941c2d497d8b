"""A look reads the stacks of only a few threads. Each other row borrows from the latest one that was like it."""

from collections.abc import Hashable, Iterator, Sequence

from ..stacks.sweep import KernelState
from .looks import Look, Row, ThreadState
from .waits import is_committing

_ON_CPU = ThreadState(KernelState("R"))


def with_threads(looks: Sequence[Look]) -> Iterator[tuple[Look, list[ThreadState | None]]]:
    """Each look with a thread for each of its rows. It is None only where no such row's thread was ever read."""
    lenders = _Lenders()
    for look in reversed(looks):  # So that the first rows can borrow from later ones.
        lenders.learn(look)
    for look in looks:
        lenders.learn(look)
        yield look, [lenders.thread_of(row) for row in look.rows]


class _Lenders:
    def __init__(self) -> None:
        self._stacks: dict[Hashable, str] = {}
        self._working: dict[Hashable, ThreadState] = {}
        self._rows: dict[Hashable, Row] = {}

    def learn(self, look: Look) -> None:
        for row in look.rows:
            work, thread = row.work, row.thread
            if thread or row.was_brief:
                self._rows[work.statement, work.state] = row
            if thread and thread.kernel.state in ("R", "D"):
                self._working[work.statement] = thread
            if thread and thread.stack is not None:
                self._stacks[_likeness(row, thread)] = thread.stack

    def thread_of(self, row: Row) -> ThreadState | None:
        work, thread = row.work, row.thread
        if thread is None:
            like = row if row.was_brief else self._rows.get((work.statement, work.state))
            if like is None or (like.was_brief and is_committing(work)):
                return None
            # What ends within a look was not held by a lock, even if other calls of the statement are.
            thread = like.thread or self._working.get(work.statement, _ON_CPU)
        if thread.stack is None and (stack := self._stacks.get(_likeness(row, thread))):
            return ThreadState(thread.kernel, stack, thread.name)
        return thread


def _likeness(row: Row, thread: ThreadState) -> Hashable:
    """A running thread's stack is caught a moment later, by when its state may be another."""
    kernel = thread.kernel
    return row.work.statement, None if kernel.state == "R" else row.work.state, kernel.state, kernel.syscall
