"""Labelling a thread by what it waits for."""

from functools import lru_cache
from itertools import pairwise

from . import signatures as waits
from .names import basename, stack_names
from .sweep import KernelState, Stack

_SIGNATURES = [
    (signature.wait, [frozenset(field.split()) for field in signature[1:]]) for signature in waits.SIGNATURES
]
_READS_COMMAND = ("my_net_read_packet", "my_net_read")
_COMMAND_LOOP = ("do_command", "handle_one_connection")
_SHALLOW = 2
_CACHED_STACKS = 1024  # Each keeps its frames alive, at several KiB.


def is_nameless(name: str) -> bool:
    return name == "??" or "+0x" in name


@lru_cache(maxsize=_CACHED_STACKS)
def telling_names(stack: Stack) -> tuple[str, ...]:
    """The frames that tell what a thread is doing, innermost first."""
    return tuple(
        name
        for name, frame in zip(stack_names(stack), stack.frames, strict=True)
        if not waits.SYSTEM_LIBRARY.match(basename(frame.module or "")) and not waits.PLUMBING.fullmatch(name)
    )


def is_frozen(kernel: KernelState) -> bool:
    """Whether a thread waits for a frozen filesystem to thaw."""
    # Other per-CPU semaphores share the wait channel, but no call on a file takes one.
    in_file_call = kernel.file is not None or (kernel.syscall or "").startswith(("open", "unlink", "rename", "mkdir"))
    return (
        kernel.state == "D"
        and (in_file_call or kernel.syscall is None)
        and not waits.FROZEN_KERNEL_FRAMES.isdisjoint((kernel.wchan, *kernel.kernel_stack))
    )


def wait_of(stack: Stack, kernel: KernelState) -> str:
    if kernel.state == "R":
        return waits.CPU
    if is_frozen(kernel):
        return waits.FROZEN
    wait = _by_signature(stack, kernel.state == "D", kernel.syscall)
    if wait == waits.OTHER and kernel.state == "D":
        return waits.DISK_WRITE if kernel.syscall in ("write", "writev") else "in kernel"
    return waits.STOPPED if wait == waits.OTHER and kernel.state in ("T", "t") else wait


@lru_cache(maxsize=_CACHED_STACKS)
def _by_signature(stack: Stack, is_blocked: bool, syscall: str | None) -> str:
    names, telling = stack_names(stack), telling_names(stack)
    named = [name for name in telling if not is_nameless(name)]
    does_io = is_blocked or (syscall or "").startswith(("pwrite", "pread", "fsync", "fdatasync"))
    if not does_io and _is_idle_by_shape(stack, telling, named):
        return waits.IDLE
    for wait, (frames, callers, syscalls, under) in _SIGNATURES:
        # A background thread is idle only if it waits in its own loop, not somewhere below it.
        caller = telling[:1] if wait == waits.IDLE else named[:1]
        if (
            not (wait == waits.IDLE and does_io)
            and (not frames or not frames.isdisjoint(names))
            and (not callers or not callers.isdisjoint(caller))
            and (not syscalls or syscall in syscalls)
            and (not under or not under.isdisjoint(names))
        ):
            return wait
    return waits.OTHER


def _is_idle_by_shape(stack: Stack, telling: tuple[str, ...], named: list[str]) -> bool:
    if any(inner in _READS_COMMAND and outer in _COMMAND_LOOP for inner, outer in pairwise(named)):
        return True
    # A stripped server's background threads wait at most two nameless frames from their start.
    return stack.complete and not named and len(telling) <= _SHALLOW
