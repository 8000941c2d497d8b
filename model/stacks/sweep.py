"""One look at every thread of a process."""

from collections import defaultdict
from itertools import count
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from ..streams import Observation


class Frame(Struct, frozen=True, array_like=True, gc=False, cache_hash=True):
    address: int | None
    """The program counter in the innermost frame, and a return address in the others."""
    function: str | None
    """As the symbol table has it, demangled. `module+0xOFFSET` for a function without a name."""
    module: str | None = None
    source: str | None = None
    """`file:line`."""


class Stack(Struct, frozen=True, array_like=True, cache_hash=True):
    frames: tuple[Frame, ...]
    """Innermost first."""
    complete: bool = True
    marks_cut: bool = True
    """False where only gdb's own remark tells of the cut, which pt-pmp's rows leave out."""


NO_STACK = Stack((), complete=False)


class KernelState(Struct, frozen=True, omit_defaults=True, gc=False):
    """What the kernel says of a thread. None is unknown."""

    state: str | None = None
    syscall: str | None = None
    wchan: str | None = None
    file: str | None = None
    kernel_stack: tuple[str, ...] = ()

    @property
    def path(self) -> str | None:
        """Its file, unless that is a socket or a pipe."""
        return self.file if self.file and self.file.startswith("/") else None


class Thread(Struct, frozen=True, array_like=True, gc=False):
    tid: int
    name: str | None
    stack: int
    """An index into `StackDump.stacks`, which most threads share."""
    kernel: KernelState = KernelState()
    inner_tid: int | None = None
    """The id that the process itself sees, where it runs in a PID namespace of its own."""
    weight: int = 1
    """How many samples this stands for. Only folded input has more than one."""
    unchanged_s: float = 0.0
    """How long the sampler has seen it in this one wait."""
    owner: int | None = None
    """The thread that has the mutex which it waits for."""


class StackDump(Observation, frozen=True):
    stream: ClassVar[str] = "sweep"

    time: float | None
    dumper: str
    sweep_s: float | None
    threads: tuple[Thread, ...]
    stacks: tuple[Stack, ...]
    pid: int | None = None
    executable: str | None = None
    notes: tuple[str, ...] = ()
    """What the sample lacks or cost, for the user."""
    naming_advice: str | None = None
    """The one of those notes that tells how to get the names that the executable lacks."""

    def __post_init__(self) -> None:
        if not {thread.stack for thread in self.threads}.issubset(range(len(self.stacks))):
            raise ValueError("a thread refers to a stack that is not there")

    def compacted(self) -> "StackDump":
        """The same, with one copy of each name and kernel state. A decoded one has a copy for every thread."""
        names, kernels = {t.name: t.name for t in self.threads}, dict[KernelState, KernelState]()
        threads = (replace(t, name=names[t.name], kernel=kernels.setdefault(t.kernel, t.kernel)) for t in self.threads)
        return replace(self, threads=tuple(threads))


class StackTable:
    """Numbers distinct stacks while a sweep is put together."""

    def __init__(self) -> None:
        self._indexes: defaultdict[Stack, int] = defaultdict(count().__next__)
        self.index = self._indexes.__getitem__

    def stacks(self) -> tuple[Stack, ...]:
        return tuple(self._indexes)


DUMPERS = ("native", "eu", "pteu", "quickstack", "gdb", "py-spy")
STOPPING_DUMPERS = {
    "gdb": "gdb stops every thread of the process until it has finished, often for seconds.",
    "eu": "eu-stack stops each thread in turn, and can interrupt its system call.",
    "pteu": "eu-stack stops each thread in turn, and can interrupt its system call.",
    "quickstack": "quickstack stops each thread in turn, and guesses callers where frame pointers are missing.",
}
