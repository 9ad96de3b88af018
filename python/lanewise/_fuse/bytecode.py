"""Reads a code object as a list of instructions, and writes one in which some have been replaced.

This is for CPython 3.10 to 3.15. `dis` reads more slowly, and cannot write.
"""

from __future__ import annotations

import dis
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

_JUMPS = frozenset((*dis.hasjrel, *dis.hasjabs))
#: Each jump gets one EXTENDED_ARG, so that its size does not depend on how far it goes.
_LONGEST_CODE = 1 << 16


class Instruction(NamedTuple):
    name: str
    argument: int = 0
    #: The words after it, in which the interpreter caches what it has seen.
    caches: int = 0
    #: Where it jumps to, as an offset in the original code. Offsets count words of two bytes.
    target: int | None = None


def decode(code: CodeType) -> dict[int, Instruction]:
    """Return each instruction by its offset, which is that of its EXTENDED_ARG if it has one."""
    opcodes, arguments = code.co_code[::2], code.co_code[1::2]
    instructions = {}
    start = offset = argument = 0
    while offset < len(opcodes):
        opcode, argument = opcodes[offset], argument << 8 | arguments[offset]
        offset = end = offset + 1
        if opcode == dis.EXTENDED_ARG:
            continue
        while end < len(opcodes) and opcodes[end] == 0:
            end += 1
        name, target = dis.opname[opcode], None
        if opcode in _JUMPS:
            distance = -argument if "BACKWARD" in name else argument
            target = argument if opcode in dis.hasjabs else end + distance
        instructions[start] = Instruction(name, argument, end - offset, target)
        start, offset, argument = end, end, 0
    return instructions


def encode(
    code: CodeType, replacements: dict[int, list[Instruction]], constants: list[Any], stack: int
) -> CodeType | None:
    """Return code that has a list in place of each instruction, or None if that is too long.

    Each list keeps its original's position in the source, and its exception handler.
    """
    words = bytearray()
    moved, jumps = {}, []
    for offset, instructions in replacements.items():
        moved[offset] = len(words) // 2
        for name, argument, caches, target in instructions:
            if target is not None:
                jumps.append((len(words), name, caches, target))
                words += bytes((dis.EXTENDED_ARG, 0))
            elif argument > 0xFF:
                for byte in (argument >> 8).to_bytes(3, "big").lstrip(b"\0"):
                    words += bytes((dis.EXTENDED_ARG, byte))
            words += bytes((dis.opmap[name], argument & 0xFF)) + bytes(2 * caches)
    moved[len(code.co_code) // 2] = len(words) // 2
    if len(words) // 2 >= _LONGEST_CODE:
        return None
    for place, name, caches, target in jumps:
        start = 0 if dis.opmap[name] in dis.hasjabs else place // 2 + 2 + caches
        words[place + 1], words[place + 3] = divmod(abs(moved[target] - start), 256)

    starts = list(moved.values())
    sizes = [end - start for start, end in zip(starts, starts[1:], strict=False)]  # noqa: RUF007
    spans = list(zip(replacements, sizes, strict=True))
    fields: dict[str, Any] = {"co_code": bytes(words), "co_consts": tuple(constants)}
    if sys.version_info >= (3, 11):
        fields["co_linetable"] = bytes(_locations(code, spans))
        fields["co_exceptiontable"] = bytes(_handlers(code.co_exceptiontable, moved))
    else:
        fields["co_linetable"] = bytes(_lines(code, spans))
    return code.replace(co_stacksize=code.co_stacksize + stack, **fields)


def _lines(code: CodeType, spans: list[tuple[int, int]]) -> Iterator[int]:
    """The line table of Python 3.10: pairs of a length in bytes and a step of the line."""
    lines = [line for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    current = code.co_firstlineno
    for offset, size in spans:
        line = lines[offset]
        while line is not None and line != current:
            step = max(-127, min(line - current, 127))
            current += step
            yield from (0, step & 0xFF)
        if size:
            yield from (2 * size, 0x80 if line is None else 0)


def _varint(number: int) -> Iterator[int]:
    while number >= 64:
        yield 64 | number & 63
        number >>= 6
    yield number


def _locations(code: Any, spans: list[tuple[int, int]]) -> Iterator[int]:
    """The location table of later versions, in its long form. An entry covers up to 8 words."""
    positions = list(code.co_positions())
    current = code.co_firstlineno
    for offset, size in spans:
        line, last_line, *columns = positions[offset]
        if line is None:
            yield from (0xF8 | min(left, 8) - 1 for left in range(size, 0, -8))
            continue
        rest = [*_varint((last_line or line) - line)]
        for column in columns:
            rest += _varint(0 if column is None else column + 1)
        for left in range(size, 0, -8):
            yield 0xF0 | min(left, 8) - 1
            yield from _varint(abs(line - current) << 1 | (line < current))
            yield from rest
            current = line


def _handlers(table: bytes, moved: dict[int, int]) -> Iterator[int]:
    """The exception table: a start, a length, a target and a depth, six bits to a byte."""
    numbers = [0]
    for byte in table:
        numbers[-1] = numbers[-1] << 6 | byte & 63
        if not byte & 64:
            numbers.append(0)
    for start, length, target, depth in zip(*[iter(numbers)] * 4, strict=False):
        mark = 128
        for number in (moved[start], moved[start + length] - moved[start], moved[target], depth):
            for shift in range((number.bit_length() - 1) // 6 * 6, 0, -6):
                yield mark | 64 | number >> shift & 63
                mark = 0
            yield mark | number & 63
            mark = 0
