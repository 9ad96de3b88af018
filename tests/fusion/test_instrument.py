"""Instrumented code means what the original does, on this version of Python."""

import argparse
import ast
import dis
import fractions
import inspect
import json
import sys
import traceback
import types

import numpy as np
import pytest

from fusion.comparing import eager_to_fuse
from lanewise._fuse.instrument import instrument

PRELUDE = """
import contextlib

class Base:
    def scale(self, x, by=2):
        return x * by

class Child(Base):
    def scale(self, x):
        return super().scale(x + 1, by=3) + super(Child, self).scale(x)

    @classmethod
    def make(cls):
        return cls()

    @staticmethod
    def negate(x):
        return -x
"""
#: Each is the body of `f(x)`, where y is a lazy array.
BODIES = [
    "return Child.make().scale(y), Child().negate(y), Child.negate(+y)",
    "a, *b, c = y; return a, b, c, [*y, *y], (*y,), {*y}",
    "return max(*y, key=abs, **{}), dict(a=y, **{'b': y * 2}), {**{'c': y}}",
    "return 1 < y[0] < 3, not y[0], y[0] and y[1], y[0] or y[1], 2 in y, 9 not in y",
    "return f'{y!r:>40}{y[0]:{3}.{1}f}{y!s}{y[1]}'",
    "z = y.copy(); z[1:] += 1; z[::2] = 0; z[0] **= 2; return z, z[:-1], z[y[0] > 0]",
    "return [y * i for i in range(3) if i], {i: y + i for i in (1, 2)}, list(y * i for i in y)",
    "for i in range(9):\n if y[0] + i > 4: break\n y += 1\nelse:\n y = 0\nreturn y",
    "while y[0] < 9:\n y = y * 2\n if y[0] == 4: continue\n y = y + 1\nreturn y",
    "try:\n try:\n  y += 1; y[9]\n finally:\n  y *= 2\nexcept IndexError as e:\n return y, str(e)",
    "with contextlib.suppress(KeyError), contextlib.nullcontext(y) as z:\n z += 1; {}[0]\nreturn y",
    "with y: pass",
    # Loops that go on in their plain copies, and leave them in every way.
    "n = 0\nfor i in range(99):\n for j in range(99):\n  n += max(i, j, key=abs)\nreturn y * n",
    "n = 0\nwhile n < 200:\n n += 1\n if n % 3: continue\n if n > 150: break\nreturn y * n",
    "n = 0\nwhile n < 200 or n % 7:\n n += 1\nelse:\n n *= 2\nreturn y * n",
    "for i in range(200):\n try:\n  1 // (i % 90)\n except ArithmeticError:\n  y += i\nreturn y",
    "try:\n for i in range(200):\n  n = abs(1 // (150 - i))\nfinally:\n y += i",
    "for i in range(200):\n with contextlib.suppress(KeyError):\n  try:\n   n = 1 // (i % 90)\n"
    "  except ArithmeticError:\n   pass\n  if i < 190: continue\n  return abs(y * i)",
    "with contextlib.nullcontext():\n for i in range(200):\n  if i > 190: return y.clip(max=i)",
    "return y.clip(max=sum([abs(i) for i in range(200) if i % 2 for j in range(3)]))",
    "for i in range(200):\n n = abs(sum([1 // (150 - i) for j in range(3)]))",
    "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\nreturn y * fib(12)",
    "match [y * 2, {'k': y}]:\n case [a, {'k': b}] if a[0] > b[0]:\n  return a + b",
    "match y:\n case np.ndarray(shape=(n,)):\n  return n",
    "def g(z=y * 2, *, w=y): return z + w + y\ny = y + 1\nreturn g()",
    "class C:\n z = y * 2\nreturn C.z",
    "import math\nfrom numpy import sqrt\nreturn sqrt(y) * math.pi",
    "z = [y, y]; del z[0]; del y; return z, sorted(locals())",
    "assert y[0] < 0, y * 2",
    "raise ValueError(y) from None",
    "y.no_such_name",
    "y(1)",
    "len(y, 2)",
    "return dict(**{1: y})",
    "return y" + "".join(f" + {i}.5" for i in range(300)),
    "for i in range(2):\n" + " y = y + 1\n" * 300 + "return y",
    "y = y + 1\n" * 7000 + "return y",
]
if sys.version_info >= (3, 11):
    BODIES += [
        "try:\n raise ExceptionGroup('', [KeyError()])\nexcept* KeyError:\n y += 1\nreturn y"
    ]
if sys.version_info >= (3, 12):
    BODIES += ["def g[T](z: T) -> T: return z * 2\ntype A = int\nreturn g(y)"]
if sys.version_info >= (3, 14):
    BODIES += ["return t'{y * 2}'.values, all(v > 0 for v in y), tuple(v for v in y)"]


def outcome(function):
    try:
        return repr(function(np.float32([1, 3, 4])))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        return type(error), str(error), [x.lineno for x in frames if x.filename == "<body>"]


@pytest.mark.parametrize("body", BODIES, ids=lambda body: body[:40])
def test_each_kind_of_statement(body):
    scope = {"np": np, "__name__": "bodies"}
    lines = f"y = x + 1\n{body}".replace("\n", "\n ")
    exec(compile(f"{PRELUDE}\ndef f(x):\n {lines}", "<body>", "exec"), scope)
    assert outcome(eager_to_fuse(scope["f"])) == outcome(scope["f"])


def functions_in(code):
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from functions_in(constant)
            if constant.co_flags & inspect.CO_OPTIMIZED:
                yield constant


@pytest.mark.parametrize("module", [argparse, ast, fractions, json.decoder, np.ma.core])
def test_real_code_keeps_its_lines_and_jumps(module):
    code = compile(inspect.getsource(module), module.__file__, "exec")
    twins = [(x, twin) for x in functions_in(code) if (twin := instrument(x)) is not None]
    assert len(twins) > 5
    for original, twin in twins:
        lines = [{line for _, _, line in x.co_lines()} for x in (original, twin)]
        assert lines[0] == lines[1], original
        offsets = {x.offset for x in dis.get_instructions(twin)}
        assert set(dis.findlabels(twin.co_code)) <= offsets, original
