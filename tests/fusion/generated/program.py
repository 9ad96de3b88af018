"""A random function and its data, as text that a person can read and run."""

import functools
import re
import textwrap
from dataclasses import dataclass

import numpy as np

from support import Layout, is_float, random_values

_PRELUDE = """\
import numpy as np
from ml_dtypes import bfloat16

import lanewise as lw
from fusion.generated.program import Layout, data
"""


@functools.lru_cache(maxsize=16)
def _values(shape, dtype, kind, seed):
    if kind != "quarters" or not is_float(dtype):
        return random_values(shape, dtype, seed, specials=kind == "wild")
    return np.asarray(np.random.default_rng(seed).integers(-12, 13, shape) / 4).astype(dtype)


def data(shape, dtype, kind, seed, layout=None):
    """Return a read-only array of "quarters", whose sums are exact, or "tame" or "wild" values."""
    values = _values(shape, np.dtype(dtype), kind, seed)
    array = layout.of(values) if layout else values.copy()
    array.flags.writeable = False
    return array


def dtype_source(dtype):
    name = np.dtype(dtype).name
    return name if name in ("bool", "bfloat16") else f"np.{name}"


def names_in(text):
    """Arguments are a0, a1, ...; captured arrays C0, C1, ...; variables v0, v1, ..."""
    return re.findall(r"\b[aCv]\d+\b", text)


@dataclass(frozen=True)
class Statement:
    #: The variable that it makes or writes to.
    target: str
    source: str
    #: The same with `ref`, the Oracle, where our rules are not simply NumPy's.
    reference: str = ""
    #: `source` is whole lines, and not an expression to assign.
    is_script: bool = False
    #: Its bits are free within a bound, so it is returned and the oracle goes on from those bits.
    is_approximate: bool = False

    def __str__(self):
        return self.source if self.is_script else f"{self.target} = {self.source}"


@dataclass(frozen=True)
class Program:
    #: The expression for each argument and captured array.
    arrays: dict[str, str]
    statements: tuple[Statement, ...]
    results: tuple[str, ...]
    #: For the choices that are made in checking it.
    seed: int

    @property
    def parameters(self):
        return [name for name in self.arrays if name.startswith("a")]

    def __str__(self):
        parameters = ", ".join(self.parameters)
        results = ", ".join(self.results)
        body = "\n".join([*map(str, self.statements), f"return {results}"])
        arrays = "".join(f"{name} = {text}\n" for name, text in self.arrays.items())
        return f"{_PRELUDE}\n{arrays}\n\ndef f({parameters}):\n{textwrap.indent(body, '    ')}\n"

    def load(self):
        """Return a new scope with `f` and the arrays."""
        scope = {"__name__": "random_function"}
        exec(compile(str(self), "<random function>", "exec"), scope)
        return scope


__all__ = ["Layout", "Program", "Statement", "data", "dtype_source", "names_in"]
