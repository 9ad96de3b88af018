"""Rewrites a function's code so that the extension sees each instruction that could use an array.

Such an instruction becomes ``operands @ hook``, or gets a hook before it. The hook defers the work,
or first does what was deferred. Code that is not known to be harmless never finds work pending.

Hooks would slow down a loop on scalars severalfold. So each loop is also kept as it was, and goes
on in that copy once it has shown that it has nothing to fuse.
"""

from __future__ import annotations

import dis
import inspect
import operator
import sys
import weakref
from enum import IntEnum
from types import CodeType
from typing import Any

from lanewise import _native
from lanewise._fuse.bytecode import Instruction, Piece, decode, encode

_VERSION = sys.version_info[:2]
IS_SUPPORTED = sys.implementation.name == "cpython" and _VERSION <= (3, 15)
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Action(IntEnum):
    """What a hook does. The first eight take an instruction's place, but for SET_ATTRIBUTE."""

    OPERATOR = 0
    GET_ITEM = 1
    SET_ITEM = 2
    GET_ATTRIBUTE = 3
    SET_ATTRIBUTE = 4
    CALL = 5
    CALL_WITH_NAMES = 6
    CALL_UNPACKED = 7
    #: The others give their operand back, once it is safe to take its truth,
    TEST = 8
    #: to look for something in it,
    SEARCH = 9
    #: to use all that it holds,
    READ = 10
    #: to start a loop over it or unpack it,
    ITERATE = 11
    #: to take its next item,
    LOOP = 12
    #: to use it in a `with`,
    ENTER = 13
    #: or to do anything at all.
    FLUSH = 14
    #: This starts an iteration, and tells whether the rest of the loop should run plain.
    REPEAT = 15
    #: As GET_ATTRIBUTE, for one that is called at once.
    GET_METHOD = 16


# In the order of BINARY_OP's argument, with Python 3.10's name for each.
_BINARY = """add:ADD and:AND floordiv:FLOOR_DIVIDE lshift:LSHIFT matmul:MATRIX_MULTIPLY mul:MULTIPLY
    mod:MODULO or:OR pow:POWER rshift:RSHIFT sub:SUBTRACT truediv:TRUE_DIVIDE xor:XOR"""
_NAMES, _OLD_NAMES = zip(*(pair.split(":") for pair in _BINARY.split()), strict=True)
_OPERATORS = [getattr(operator, f"__{prefix}{name}__") for prefix in ("", "i") for name in _NAMES]
_OLD_OPERATORS = [f"{prefix}_{name}" for prefix in ("BINARY", "INPLACE") for name in _OLD_NAMES]
_COMPARISONS = (operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge)
_UNARY = {
    "UNARY_NEGATIVE": operator.neg,
    "UNARY_POSITIVE": operator.pos,
    "UNARY_INVERT": operator.invert,
}
_IN_PLACE_FORMS = {
    operator.add: operator.iadd,
    operator.mul: operator.imul,
    operator.sub: operator.isub,
    operator.truediv: operator.itruediv,
}
_POSITIVE_INTRINSIC, _LIST_TO_TUPLE_INTRINSIC = 5, 6

# These move references or jump, and run no code but finalizers.
_HARMLESS = frozenset(
    """BUILD_CONST_KEY_MAP BUILD_LIST BUILD_SLICE BUILD_STRING BUILD_TUPLE CHECK_EXC_MATCH COPY
    COPY_FREE_VARS DELETE_DEREF DELETE_FAST DELETE_GLOBAL DUP_TOP DUP_TOP_TWO END_FOR IS_OP
    JUMP_ABSOLUTE JUMP_BACKWARD JUMP_BACKWARD_NO_INTERRUPT JUMP_FORWARD JUMP_IF_NOT_EXC_MATCH
    LIST_APPEND LIST_TO_TUPLE LOAD_ASSERTION_ERROR LOAD_CLOSURE LOAD_COMMON_CONSTANT LOAD_CONST
    LOAD_DEREF LOAD_FAST LOAD_FAST_AND_CLEAR LOAD_FAST_BORROW LOAD_FAST_BORROW_LOAD_FAST_BORROW
    LOAD_FAST_CHECK LOAD_FAST_LOAD_FAST LOAD_GLOBAL LOAD_SMALL_INT MAKE_CELL MAKE_FUNCTION
    MATCH_MAPPING MATCH_SEQUENCE NOP NOT_TAKEN POP_BLOCK POP_EXCEPT POP_ITER
    POP_JUMP_BACKWARD_IF_NONE POP_JUMP_BACKWARD_IF_NOT_NONE POP_JUMP_FORWARD_IF_NONE
    POP_JUMP_FORWARD_IF_NOT_NONE POP_JUMP_IF_NONE POP_JUMP_IF_NOT_NONE POP_TOP PUSH_EXC_INFO
    PUSH_NULL RAISE_VARARGS RERAISE RESUME RETURN_CONST RETURN_VALUE ROT_FOUR ROT_N ROT_THREE
    ROT_TWO SET_FUNCTION_ATTRIBUTE SETUP_FINALLY STORE_DEREF STORE_FAST STORE_FAST_LOAD_FAST
    STORE_FAST_STORE_FAST STORE_GLOBAL SWAP""".split()  # noqa: SIM905
)
_LITERALS = ("LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT")
_TESTS = """UNARY_NOT JUMP_IF_FALSE_OR_POP JUMP_IF_TRUE_OR_POP POP_JUMP_IF_FALSE POP_JUMP_IF_TRUE
    POP_JUMP_FORWARD_IF_FALSE POP_JUMP_FORWARD_IF_TRUE POP_JUMP_BACKWARD_IF_FALSE
    POP_JUMP_BACKWARD_IF_TRUE""".split()  # noqa: SIM905
_UNPACKS = "GET_ITER UNPACK_SEQUENCE UNPACK_EX LIST_EXTEND DICT_MERGE DICT_UPDATE"
# For an instruction that stays: a hook, a phrase for messages, and the depth of its operand.
_GUARDS = {
    **dict.fromkeys(["TO_BOOL"] if _VERSION >= (3, 13) else _TESTS, (Action.TEST, "bool()", 1)),
    **dict.fromkeys(_UNPACKS.split(), (Action.ITERATE, "a loop", 1)),
    **dict.fromkeys(("BEFORE_WITH", "SETUP_WITH"), (Action.ENTER, "a `with` block", 1)),
    **dict.fromkeys(("FORMAT_SIMPLE", "CONVERT_VALUE"), (Action.READ, "formatting", 1)),
    "MAP_ADD": (Action.READ, "a key", 2),
    "FORMAT_WITH_SPEC": (Action.READ, "formatting", 2),
    "FOR_ITER": (Action.LOOP, "a loop", 2 if _VERSION >= (3, 15) else 1),
}


def _find(source: str, *names: str) -> Instruction:
    """Return an instruction as this version of Python writes it, with its caches."""
    return next(x for x in decode(compile(source, "", "eval")).values() if x.name in names)


_APPLY = _find("a @ b", "BINARY_OP", "BINARY_MATRIX_MULTIPLY")
_SWAP = Instruction("SWAP", 2) if _VERSION >= (3, 11) else Instruction("ROT_TWO")
_POP = Instruction("POP_TOP")
_TO_BOOL = _find("not a", "TO_BOOL", "UNARY_NOT")
_JUMP_UNLESS = _find("b if a else c", "POP_JUMP_IF_FALSE", "POP_JUMP_FORWARD_IF_FALSE")


class _SpecialMethod:
    """A hook for LOAD_SPECIAL, which binds `__enter__` or `__exit__`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __rmatmul__(self, operands: tuple[Any]) -> Any:
        kind = type(operands[0])
        for base in kind.__mro__:
            if self._name in vars(base):
                method = vars(base)[self._name]
                return method.__get__(*operands, kind) if hasattr(method, "__get__") else method
        with operands[0]:  # Python raises its own error.
            return None


class _Rewriter:
    def __init__(self, code: CodeType) -> None:
        self.code = code
        self.instructions = decode(code)
        self.constants = list(code.co_consts)
        self._no_self = self._load(_native.NO_SELF)
        self._none = self._load(None)
        #: A bit for each slot of the stack, from the top, that holds a constant of the source.
        self._literals = 0
        self._has_names = False

    def _load(self, value: object) -> Instruction:
        self.constants.append(value)
        return Instruction("LOAD_CONST", len(self.constants) - 1)

    def _hook(self, action: Action, count: int, detail: object = None) -> list[Instruction]:
        """Replace `count` values on the stack by what a hook makes of them."""
        hook = _native.new_hook(action, self._literals % (1 << min(count, 64)), detail)
        return [Instruction("BUILD_TUPLE", count), self._load(hook), _APPLY]

    def _guard(self, action: Action, phrase: str, depth: int = 1) -> list[Instruction]:
        hook = self._hook(action, 1, phrase)
        return [[self._none, *hook, _POP], hook, [_SWAP, *hook, _SWAP]][depth]

    def _operator(self, function: Any, count: int = 2) -> list[Instruction]:
        commutes = function in (operator.add, operator.mul)
        detail = (function, _IN_PLACE_FORMS.get(function), commutes)
        return self._hook(Action.OPERATOR, count, detail)

    def _arithmetic(self, name: str, argument: int) -> list[Instruction] | None:
        if name == "BINARY_SUBSCR" or (name == "BINARY_OP" and argument == len(_OPERATORS)):
            return self._hook(Action.GET_ITEM, 2)
        if name == "BINARY_OP" or name in _OLD_OPERATORS:
            number = argument if name == "BINARY_OP" else _OLD_OPERATORS.index(name)
            return self._operator(_OPERATORS[number])
        if name in _UNARY or (name, argument) == ("CALL_INTRINSIC_1", _POSITIVE_INTRINSIC):
            return self._operator(_UNARY.get(name, operator.pos), 1)
        if name == "COMPARE_OP":
            shift = 5 if _VERSION >= (3, 13) else 4 if _VERSION == (3, 12) else 0
            compare = self._operator(_COMPARISONS[argument >> shift])
            gives_bool = _VERSION >= (3, 13) and argument & 16
            return (
                [*compare, *self._guard(*_GUARDS["TO_BOOL"]), _TO_BOOL] if gives_bool else compare
            )
        if name == "STORE_SUBSCR":
            return [*self._hook(Action.SET_ITEM, 3), _POP]
        if name in ("BINARY_SLICE", "STORE_SLICE"):
            self._literals = self._literals >> 2 << 1
            subscript = self._arithmetic(name.replace("SLICE", "SUBSCR"), 0)
            return [Instruction("BUILD_SLICE", 2), *(subscript or ())]
        return None

    def _call(self, instruction: Instruction, following: str) -> list[Instruction] | None:
        """Calls, and what prepares for one. No tuple can hold a null, so NO_SELF stands for it."""
        name, argument = instruction[:2]
        if name == "PUSH_NULL" and following != "FOR_ITER":
            return [self._no_self]
        if name == "LOAD_GLOBAL" and _VERSION >= (3, 11) and argument & 1:
            load = instruction._replace(argument=argument - 1)
            return [load, self._no_self] if _VERSION >= (3, 13) else [self._no_self, load]
        if name in ("LOAD_ATTR", "LOAD_METHOD"):
            index, is_method = divmod(argument, 2 if _VERSION >= (3, 12) else 1)
            if is_method or name == "LOAD_METHOD":
                return [*self._hook(Action.GET_METHOD, 1, self.code.co_names[index]), self._no_self]
            return self._hook(Action.GET_ATTRIBUTE, 1, self.code.co_names[index])
        if name == "LOAD_SUPER_ATTR" and argument & 1:
            return [instruction._replace(argument=argument - 1), self._no_self]
        if name == "LOAD_SPECIAL":
            # WITH_EXCEPT_START calls the pair itself, so it must be a callable and an argument.
            special = self._load(_SpecialMethod(("__enter__", "__exit__")[argument]))
            bind = [Instruction("BUILD_TUPLE", 1), special, _APPLY]
            return [*self._guard(*_GUARDS["BEFORE_WITH"]), *bind, self._no_self, _SWAP]
        if name in ("PRECALL", "KW_NAMES"):
            self._has_names |= name == "KW_NAMES"
            return [Instruction("LOAD_CONST", argument)] if name == "KW_NAMES" else []
        if name == "CALL_FUNCTION_EX":
            return self._hook(Action.CALL_UNPACKED, 1 - _stack_effect(instruction))
        if name in ("CALL", "CALL_KW", "CALL_METHOD", "CALL_FUNCTION", "CALL_FUNCTION_KW"):
            has_names = self._has_names or name.endswith("KW")
            self._literals <<= self._has_names
            self._has_names = False
            count = argument + has_names + (1 if "FUNCTION" in name else 2)
            return self._hook(Action.CALL_WITH_NAMES if has_names else Action.CALL, count)
        return None

    def _guards(self, instruction: Instruction) -> list[Instruction]:
        name, argument = instruction[:2]
        if name in _GUARDS:
            return self._guard(*_GUARDS[name])
        if name == "FORMAT_VALUE":
            return self._guard(Action.READ, "formatting", 2 if argument & 4 else 1)
        if name == "CONTAINS_OP":
            return self._guard(Action.SEARCH, "`in`") + self._guard(Action.READ, "`in`", 2)
        if name == "STORE_ATTR":
            return self._guard(Action.SET_ATTRIBUTE, self.code.co_names[argument])
        is_harmless = (name, argument) == ("CALL_INTRINSIC_1", _LIST_TO_TUPLE_INTRINSIC)
        if name == "BUILD_MAP":  # Hashing any other key may run any code.
            is_harmless = all(self._literals >> (2 * pair + 1) & 1 for pair in range(argument))
        if is_harmless or name in _HARMLESS or name in _TESTS:
            return []
        return self._guard(Action.FLUSH, "this statement", 0)

    def _loops(self) -> dict[int, int]:
        """Return the offset of each loop's first instruction, and of its last jump back there."""
        loops = {}
        for offset, (name, _, _, first) in self.instructions.items():
            if first is not None and first <= offset and "NO_INTERRUPT" not in name:
                # A handler of exceptions may jump back from the end of the function.
                head = self.instructions[first]
                if head.name != "FOR_ITER" or offset < head.target:
                    loops[first] = offset
        return loops

    def _plain_loop(self, first: int, last: int) -> list[Piece]:
        """Return what comes before a loop: a test, and a copy that leaves to instrumented code.

        The two kinds of code prepare for a call differently. But no call is half prepared where a
        loop starts or ends, unless the loop is a comprehension, which leaves that call alone.
        """
        labels: dict[int, Any] = {x: (first, x) for x in self.instructions if first <= x <= last}
        skip = _JUMP_UNLESS._replace(target=(first, "instrumented"))
        pieces = [Piece(first, first, [self._none, *self._hook(Action.REPEAT, 1), skip], {})]
        for offset, label in labels.items():
            instruction = self.instructions[offset]
            # Either kind may have to end a `with` block that the other began.
            kept = self._call(instruction, "") if instruction.name == "LOAD_SPECIAL" else None
            pieces.append(Piece(label, offset, kept or [instruction], labels))
        if self.instructions[last].name.startswith("POP_JUMP"):
            after = min(x for x in self.instructions if x > last)
            leave = Instruction("JUMP_FORWARD", target=after)
            pieces.append(Piece((first, "end"), last, [leave], {}))
        return pieces

    def run(self) -> CodeType | None:
        targets = {instruction.target for instruction in self.instructions.values()}
        following = [*(instruction.name for instruction in self.instructions.values()), ""][1:]
        loops, pieces = self._loops(), []
        for (offset, instruction), after in zip(self.instructions.items(), following, strict=True):
            if offset in targets:
                self._literals = 0
            if offset in loops:
                pieces += self._plain_loop(offset, loops[offset])
            literals = self._literals
            new = self._arithmetic(*instruction[:2]) or self._call(instruction, after)
            if new is None:
                new = [*self._guards(instruction), instruction]
            label = (offset, "instrumented") if offset in loops else offset
            pieces.append(Piece(label, offset, new, {}))
            self._literals = literals
            self._track_literals(instruction)
        return encode(self.code, pieces, self.constants, stack=4)

    def _track_literals(self, instruction: Instruction) -> None:
        """Take an instruction to change only the top slot, unless it moves slots about."""
        if instruction.name in _LITERALS:
            self._literals = self._literals << 1 | 1
        elif self._literals and instruction.name not in ("PRECALL", "KW_NAMES"):
            is_call = instruction.name == "CALL"  # Python 3.11 counts its arguments at PRECALL.
            effect = -instruction.argument - 1 if is_call else _stack_effect(instruction)
            moved = self._literals << effect if effect > 0 else self._literals >> -effect
            moves_slots = instruction.name.startswith(("SWAP", "ROT", "UNPACK", "STORE_FAST_"))
            self._literals = moved & ~1 if instruction.target is None and not moves_slots else 0


def _stack_effect(instruction: Instruction) -> int:
    opcode = dis.opmap[instruction.name]
    has_argument = opcode in getattr(dis, "hasarg", range(dis.HAVE_ARGUMENT, 256))
    return dis.stack_effect(opcode, instruction.argument if has_argument else None)


#: By the address of the original code, for as long as that lives. The extension looks here first.
INSTRUMENTED: dict[int, CodeType | None] = {}
_watchers: dict[int, weakref.ref[CodeType]] = {}


def instrument(code: CodeType) -> CodeType | None:
    """Return the code to run in place of this, or None if it must run as it is."""
    address = id(code)
    if address in INSTRUMENTED:
        return INSTRUMENTED[address]
    twin = None if code.co_flags & _SUSPENDS or not IS_SUPPORTED else _Rewriter(code).run()

    def forget(_: object, tables: Any = (INSTRUMENTED, _watchers)) -> None:
        for table in tables:
            table.pop(address, None)

    _watchers[address] = weakref.ref(code, forget)
    INSTRUMENTED[address] = twin
    return twin
