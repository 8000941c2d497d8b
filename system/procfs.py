"""Small reads from /proc and /sys, where a file may vanish or be denied at any time."""

import os
import time

_CLOCK_TICKS, PAGE_BYTES = os.sysconf("SC_CLK_TCK"), os.sysconf("SC_PAGE_SIZE")


def read_bytes(path: str, directory: int | None = None) -> bytes:
    """The whole file. Raises OSError."""
    descriptor = os.open(path, os.O_RDONLY, dir_fd=directory)
    try:
        chunks = []
        while chunk := os.read(descriptor, 65536):
            chunks.append(chunk)
        return b"".join(chunks)
    finally:
        os.close(descriptor)


def read_short(path: str, directory: int | None = None) -> bytes:
    """A file that the kernel delivers in one read, or nothing if it is gone or denied."""
    try:
        descriptor = os.open(path, os.O_RDONLY, dir_fd=directory)
    except OSError:
        return b""
    try:
        return os.read(descriptor, 4096)
    except OSError:
        return b""
    finally:
        os.close(descriptor)


def read_text(path: str, directory: int | None = None) -> str:
    """The whole file without outer white space, or nothing if it is gone or denied."""
    try:
        return decode(read_bytes(path, directory)).strip()
    except OSError:
        return ""


def read_link(path: str, directory: int | None = None) -> str | None:
    try:
        return decode(os.readlink(os.fsencode(path), dir_fd=directory))
    except OSError:
        return None


def list_directory(path: str) -> list[str]:
    try:
        return os.listdir(path)
    except OSError:
        return []


def decode(raw: bytes) -> str:
    return raw.decode(errors="replace")


def split_stat(raw: bytes) -> tuple[str, list[bytes]]:
    """The name in a `stat` file, and the fields from the state on. The name may itself hold parentheses."""
    head, _, tail = raw.rpartition(b") ")
    return decode(head.partition(b"(")[2]), tail.split()


def cpu_seconds(stat: list[bytes]) -> float:
    """From the fields that `split_stat` gives."""
    return (int(stat[11]) + int(stat[12])) / _CLOCK_TICKS if stat else 0.0


def age_seconds(stat: list[bytes]) -> float:
    """From the fields that `split_stat` gives."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) - int(stat[19]) / _CLOCK_TICKS


def resident_bytes(stat: list[bytes]) -> int:
    """From the fields that `split_stat` gives."""
    return int(stat[21]) * PAGE_BYTES


def age_s(started: int) -> float:
    """Of a process, by the start time in its `stat`."""
    return round(time.clock_gettime(time.CLOCK_BOOTTIME) - started / _CLOCK_TICKS, 1)


def io_bytes(path: str, directory: int | None = None) -> int | None:
    """What a process has read from and written to storage, by its `io` file."""
    io = read_text(path, directory)
    moved = [int(count) for name in ("read_bytes", "write_bytes") for count in status_field(io, name)]
    return sum(moved) if moved else None


def status_field(status: str, name: str) -> list[str]:
    _, found, rest = status.partition(f"\n{name}:")
    return rest.partition("\n")[0].split() if found else []
