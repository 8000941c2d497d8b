"""From a thread's registers and stack memory to its frames."""

from typing import NamedTuple

from ....model.stacks.sweep import Stack
from ...process.memory import ReadWord
from ..symbols.address_space import AddressSpace
from ..symbols.libdw import CallFrame, Expression
from .expressions import BREGX, CALL_FRAME_CFA, PLUS_UCONST, evaluate, saved_value, signed

RBP, RSP, RIP = 6, 7, 16
DEEPEST = 4096
_MOST_CACHED_STACKS = 4096
_FROM_RSP, _FROM_RBP, _GENERAL, _OUTERMOST, _NO_RULE = range(5)

Walk = tuple[tuple[int, ...], bool]
"""Frame addresses, and whether they reach the outermost frame. An address is negative unless it is a return address."""


class _Rule(NamedTuple):
    kind: int
    cfa_offset: int = 0
    rbp_offset: int = 0
    """Where rbp is saved, from the CFA. 0 if it is not."""
    frame: CallFrame | None = None


class Unwinder:
    def __init__(self, space: AddressSpace) -> None:
        self._space = space
        self._rules: dict[int, _Rule] = {}
        self._heights: dict[int, int | None] = {}
        self._stacks: dict[Walk, Stack] = {}

    def forget(self) -> None:
        self._rules.clear()
        self._heights.clear()
        self._stacks.clear()

    def walk(self, registers: dict[int, int], word: ReadWord) -> Walk:
        """`registers` go by their DWARF numbers, and only rip and rsp are required."""
        key, sp, rbp = -registers[RIP], registers[RSP], registers.get(RBP)
        keys: list[int] = []
        rules = self._rules
        for _ in range(DEEPEST):
            kind, cfa_offset, rbp_offset, frame = rules.get(key) or self._learn(key)
            if kind <= _FROM_RBP:
                keys.append(key)
                if kind == _FROM_RSP:
                    cfa = sp + cfa_offset
                elif rbp is not None:
                    cfa = rbp + cfa_offset
                elif cfa_offset == 16 and (height := self._height(key)):
                    cfa = sp + height
                else:
                    break
                if rbp_offset:
                    # An epilogue pops rbp without telling the table, and the slot is then free for reuse.
                    rbp = word(cfa + rbp_offset) if cfa + rbp_offset >= sp else None
                caller = word(cfa - 8)
                if not caller or cfa <= sp:
                    break
                key, sp = caller, cfa
            elif frame is not None:
                keys.append(-abs(key) if frame.is_signal else key)
                known = {**(registers if key < 0 else {}), RIP: abs(key), RSP: sp}
                registers = _caller_registers(frame, known if rbp is None else {**known, RBP: rbp}, word)
                if not registers.get(RIP) or (registers[RSP] <= sp and not frame.is_signal and key > 0):
                    break
                key = -registers[RIP] if frame.is_signal else registers[RIP]
                sp, rbp = registers[RSP], registers.get(RBP)
            else:
                if not keys or self._space.is_code(abs(key)):
                    keys.append(key)
                return tuple(keys), kind == _OUTERMOST
        return tuple(keys), False

    def name(self, walk: Walk) -> Stack:
        if (stack := self._stacks.get(walk)) is None:
            if len(self._stacks) >= _MOST_CACHED_STACKS:
                self._stacks.clear()
            frames = tuple(self._space.frame(abs(key), is_return=key > 0) for key in walk[0])
            stack = self._stacks[walk] = Stack(frames, walk[1])
        return stack

    def _learn(self, key: int) -> _Rule:
        located = self._space.locate(abs(key) - (key > 0))
        frame = located and located[0].call_frame(located[1], (RBP, RIP))
        rule = _compile(frame) if frame else _Rule(_NO_RULE)
        if located:  # Anything else may be garbage from a torn copy, of which there is no end.
            self._rules[key] = rule
        return rule

    def _height(self, key: int) -> int | None:
        if key not in self._heights:
            from .height import frame_height  # The decoder is slow to import, and many targets never need it.

            is_return = key > 0
            located = self._space.locate(abs(key) - is_return)
            self._heights[key] = located and frame_height(located[0], located[1] + is_return, is_return=is_return)
        return self._heights[key]


def _compile(frame: CallFrame) -> _Rule:
    if frame.registers[RIP] == ():
        return _Rule(_OUTERMOST)
    rbp_rule = frame.registers[RBP]
    rbp_offset = 0 if rbp_rule is None else _offset_from_cfa(rbp_rule)
    if len(frame.cfa) == 1 and not frame.is_signal and _offset_from_cfa(frame.registers[RIP]) == -8:
        atom, register, offset = frame.cfa[0]
        if atom == BREGX and register in (RSP, RBP) and rbp_offset is not None:
            return _Rule(_FROM_RSP if register == RSP else _FROM_RBP, signed(offset), rbp_offset)
    return _Rule(_GENERAL, frame=frame)


def _offset_from_cfa(location: Expression | None) -> int | None:
    if location and [atom for atom, _, _ in location] == [CALL_FRAME_CFA, PLUS_UCONST]:
        return signed(location[1][1])
    return None


def _caller_registers(frame: CallFrame, registers: dict[int, int], word: ReadWord) -> dict[int, int]:
    cfa = evaluate(frame.cfa, registers, word, None)
    if cfa is None:
        return {}
    caller = {RSP: cfa}
    for register, location in frame.registers.items():
        if location:
            value = saved_value(location, registers, word, cfa)
        else:
            value = registers.get(RBP) if register == RBP and location is None else None
        if value is not None:
            caller[register] = value
    return caller
