"""Symbols that were stripped from a binary: separate debug files, MiniDebugInfo, and the package to install."""

import os
import zlib
from collections.abc import Iterator, Sequence

from ....system.procfs import list_directory, read_text
from .elf import Elf

_DEBUG_ROOT = "/usr/lib/debug"
_LARGEST_MINI_DEBUG_INFO = 128 << 20


def separate_debug_file(elf: Elf, path: str, roots: Sequence[str]) -> Elf | None:
    """Looks under each root (the target's and ours), and accepts only a file made from this very build."""
    link = elf.contents(elf.section(".gnu_debuglink"))
    for candidate in _candidates(elf, path, os.fsdecode(link.partition(b"\0")[0])):
        for root in roots:
            if debug := Elf.open(root + candidate):
                if _same_build(elf, debug, link) and debug.section(".symtab"):
                    return debug
                debug.close()
    return None


def _candidates(elf: Elf, path: str, link_name: str) -> Iterator[str]:
    if elf.build_id:
        digits = elf.build_id[0].hex()
        yield f"{_DEBUG_ROOT}/.build-id/{digits[:2]}/{digits[2:]}.debug"
    if link_name:
        folder = os.path.dirname(path)
        yield from (f"{place}/{link_name}" for place in (folder, f"{folder}/.debug", _DEBUG_ROOT + folder))


def _same_build(elf: Elf, debug: Elf, link: bytes) -> bool:
    if elf.build_id:
        return debug.build_id is not None and debug.build_id[0] == elf.build_id[0]
    checksum = offset = 0
    while chunk := debug.read(offset, 1 << 20):
        checksum, offset = zlib.crc32(chunk, checksum), offset + len(chunk)
    return checksum == int.from_bytes(link[-4:], "little")


def mini_debug_info(elf: Elf) -> Elf | None:
    packed = elf.contents(elf.section(".gnu_debugdata"))
    if not packed:
        return None
    import lzma

    try:
        return Elf.from_bytes(lzma.LZMADecompressor().decompress(packed, _LARGEST_MINI_DEBUG_INFO))
    except lzma.LZMAError:
        return None


def debug_package_advice(path: str, root: str) -> str:
    name = os.path.basename(path)
    lists = f"{root}/var/lib/dpkg/info"
    for entry in list_directory(lists):
        is_server_package = entry.endswith(".list") and entry.startswith(("mysql", "mariadb", "percona"))
        if is_server_package and path in read_text(f"{lists}/{entry}").splitlines():
            remedy = f"Install {entry.removesuffix('.list').partition(':')[0]}-dbgsym"
            break
    else:
        if os.path.isdir(f"{root}/var/lib/rpm"):
            remedy = f"Run `dnf debuginfo-install` on the package that owns {path}"
        else:
            remedy = f"Put its debug file under {_DEBUG_ROOT}"
    return f"{name} is stripped, so some frames have no name. {remedy} to name them."
