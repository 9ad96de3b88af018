"""Reads a code object as a list of instructions, and writes one in which some have been replaced.

This is for CPython 3.10 to 3.15. `dis` reads more slowly, and cannot write.
"""

from __future__ import annotations

import dis
import sys
from collections.abc import Hashable, Iterator
from itertools import groupby, pairwise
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
    #: Where it jumps to: an offset, in words of two bytes, or the label of a piece.
    target: Any = None


class Piece(NamedTuple):
    """Instructions with the source position and the exception handler of one original."""

    label: Hashable
    offset: int
    instructions: list[Instruction]
    #: The labels that stand for some offsets, in its jumps and its handler.
    labels: dict[int, Hashable]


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
    code: CodeType, pieces: list[Piece], constants: list[Any], stack: int
) -> CodeType | None:
    """Return code that is made of these pieces, or None if that is too long."""
    words = bytearray()
    starts, jumps = {}, []
    for label, _, instructions, labels in pieces:
        starts[label] = len(words) // 2
        for name, argument, caches, target in instructions:
            if target is not None:
                jumps.append((len(words), name, caches, labels.get(target, target)))
                words += bytes((dis.EXTENDED_ARG, 0))
            elif argument > 0xFF:
                for byte in (argument >> 8).to_bytes(3, "big").lstrip(b"\0"):
                    words += bytes((dis.EXTENDED_ARG, byte))
            words += bytes((dis.opmap[name], argument & 0xFF)) + bytes(2 * caches)
    if len(words) // 2 >= _LONGEST_CODE:
        return None
    for place, name, caches, target in jumps:
        start = 0 if dis.opmap[name] in dis.hasjabs else place // 2 + 2 + caches
        words[place + 1], words[place + 3] = divmod(abs(starts[target] - start), 256)

    sizes = [end - start for start, end in pairwise([*starts.values(), len(words) // 2])]
    spans = [(piece.offset, size) for piece, size in zip(pieces, sizes, strict=True)]
    fields: dict[str, Any] = {"co_code": bytes(words), "co_consts": tuple(constants)}
    if sys.version_info >= (3, 11):
        fields["co_linetable"] = bytes(_locations(code, spans))
        fields["co_exceptiontable"] = bytes(_handlers(code, pieces, sizes, starts))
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


def _handlers(
    code: Any, pieces: list[Piece], sizes: list[int], starts: dict[Hashable, int]
) -> Iterator[int]:
    """The exception table: a start, a length, a target and a depth, six bits to a byte."""
    numbers = [0]
    for byte in code.co_exceptiontable:
        numbers[-1] = numbers[-1] << 6 | byte & 63
        if not byte & 64:
            numbers.append(0)
    by_offset: dict[int, tuple[int, int]] = {}
    for start, length, target, depth in zip(*[iter(numbers)] * 4, strict=False):
        by_offset |= dict.fromkeys(range(start, start + length), (target, depth))

    def handler_of(sized: tuple[Piece, int]) -> tuple[int, ...]:
        _, offset, _, labels = sized[0]
        if offset not in by_offset:
            return ()
        target, depth = by_offset[offset]
        return starts[labels.get(target, target)], depth

    start = 0
    for handler, run in groupby(zip(pieces, sizes, strict=True), handler_of):
        length, mark = sum(size for _, size in run), 128
        for number in (start, length, *handler) if handler else ():
            for shift in range((number.bit_length() - 1) // 6 * 6, 0, -6):
                yield mark | 64 | number >> shift & 63
                mark = 0
            yield mark | number & 63
            mark = 0
        start += length
