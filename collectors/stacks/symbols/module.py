"""One executable or shared library: its functions, their names and their unwind rules."""

import struct
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

from ....model.stacks.names import basename
from ....system.demangle import demangle
from .debug_files import mini_debug_info, separate_debug_file
from .elf import Elf
from .libdw import CallFrame, Dwarf
from .table import Symbol, SymbolTable

# Version 1, with a 4-byte count and a table of 4-byte offsets: what every linker writes.
_FRAME_INDEX_HEADER = b"\x01\x1b\x03\x3b"


class Module:
    """Addresses here are link-time ones. Everything is loaded on first use."""

    def __init__(self, elf: Elf, path: str, roots: Sequence[str]) -> None:
        self.elf, self.path, self._roots = elf, path, roots
        self._owned: list[Elf | Dwarf] = [elf]
        self.lacks_names = False
        """Whether some frame went without a name because the file is stripped."""

    def close(self) -> None:
        for resource in reversed(self._owned):
            resource.close()

    def call_frame(self, address: int, registers: tuple[int, ...]) -> CallFrame | None:
        found = self._dwarf.call_frame(address, registers)
        if found is None and (self._debug_file or self.elf).section(".debug_frame"):
            return self._debug_dwarf.call_frame(address, registers, debug_frame=True)
        return found

    def function_name(self, address: int) -> str:
        if symbol := self.symbol(address):
            return demangle(symbol.name)
        bounds = self.function_bounds(address)
        if bounds and (symbol := self.symbol(bounds[0])) and not symbol.size:
            return demangle(symbol.name)  # Written in assembly, without a size.
        self.lacks_names = self._debug_file is None and self.elf.section(".symtab") is None
        return f"{basename(self.path)}+{bounds[0] if bounds else address:#x}"

    def source_line(self, address: int) -> str | None:
        return self._debug_dwarf.source_line(address)

    def symbol(self, address: int) -> Symbol | None:
        return next((symbol for table in self.symbol_tables if (symbol := table.find(address))), None)

    def exported_names(self, start: int) -> set[bytes]:
        exported = self.elf.section(".dynsym")
        return SymbolTable(self.elf, exported).names_at(start) if exported else set()

    def function_bounds(self, address: int) -> tuple[int, int] | None:
        """From the unwind tables, which a stripped file keeps."""
        base, table = self._frame_index
        position = bisect_right(table[::2], address - base) - 1
        if position >= 0:
            start, entry = base + table[2 * position], base + table[2 * position + 1]
            relative_start, size = struct.unpack("<iI", self.elf.read_at(entry + 8, 8).ljust(8, b"\0"))
            if entry + 8 + relative_start == start and address < start + size:
                return start, start + size
        symbol = self.symbol(address)
        return (symbol.start, symbol.start + symbol.size) if symbol and symbol.size else None

    @cached_property
    def symbol_tables(self) -> list[SymbolTable]:
        for elf in (self.elf, None if self.elf.section(".symtab") else self._debug_file):
            if elf and (full := elf.section(".symtab")):
                return [SymbolTable(elf, full)]
        # MiniDebugInfo holds only what .dynsym lacks.
        mini = self._own(mini_debug_info(self.elf))
        partial = ((self.elf, self.elf.section(".dynsym")), (mini, mini and mini.section(".symtab")))
        return [SymbolTable(elf, section) for elf, section in partial if elf and section]

    @cached_property
    def _frame_index(self) -> tuple[int, memoryview]:
        segment = self.elf.frame_index
        raw = self.elf.read(segment.offset, segment.file_size) if segment else b""
        if not segment or not raw.startswith(_FRAME_INDEX_HEADER):
            return 0, memoryview(b"").cast("i")
        count = min(int.from_bytes(raw[8:12], "little"), (len(raw) - 12) // 8)
        return segment.address, memoryview(raw)[12 : 12 + 8 * count].cast("i")

    @cached_property
    def _debug_file(self) -> Elf | None:
        if self.elf.section(".debug_info") and self.elf.section(".symtab"):
            return None
        return self._own(separate_debug_file(self.elf, self.path, self._roots))

    @cached_property
    def _dwarf(self) -> Dwarf:
        return self._open_dwarf(self.elf)

    @cached_property
    def _debug_dwarf(self) -> Dwarf:
        return self._open_dwarf(self._debug_file) if self._debug_file else self._dwarf

    def _open_dwarf(self, elf: Elf) -> Dwarf:
        self._owned.append(dwarf := Dwarf(elf.descriptor))
        return dwarf

    def _own(self, elf: Elf | None) -> Elf | None:
        if elf:
            self._owned.append(elf)
        return elf
