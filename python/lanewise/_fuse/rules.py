"""What the extension may assume about the functions and types that instrumented code meets.

Anything that is not listed may use any array, so pending work is done before it runs.
"""

from __future__ import annotations

import builtins
import math
import operator
import time
from collections import OrderedDict, defaultdict, deque
from contextvars import ContextVar
from enum import IntEnum
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from lanewise import _native
from lanewise._model import Model
from lanewise._ops.activation import Activation
from lanewise._primitive import Primitive
from lanewise._quantization import Quantization


class Kind(IntEnum):
    #: It uses no array but its arguments, and has a handler.
    TRACED = 0
    #: The same, and it only makes views, so it reads no element.
    VIEW = 1
    #: It uses no array but its arguments, and NumPy always runs it.
    STEP = 2
    #: It looks only at the class of its arguments.
    TYPE_QUESTION = 3
    #: Given arrays or containers, it looks only at their shapes and types.
    SHAPE_QUESTION = 4
    #: It only moves references about.
    KEEPS = 5
    #: It loops over its arguments, and does not look at their items.
    ITERATES = 6
    #: It uses no array unless it is given one.
    INERT = 7
    GET_ATTRIBUTE = 8
    SUM = 9
    #: It hashes and compares its second argument, and moves references about.
    LOOKS_UP = 10
    #: It moves the references that dicts hold. It would hash the keys of anything else.
    MERGES = 11


class Work(IntEnum):
    """How the size of a call on real arrays is estimated, to tell whether it is worth deferring."""

    #: As the arguments broadcast together.
    BROADCAST = 0
    #: The first argument is a shape.
    SHAPE = 1
    #: As the product of the arguments' sizes.
    PRODUCT = 2
    #: The second argument indexes the first.
    GATHER = 3
    #: It is deferred only if it has a lazy operand.
    NONE = 4


class Rule(NamedTuple):
    kind: Kind
    work: Work = Work.BROADCAST
    #: It writes to no positional argument before this one.
    first_output: int = 1


#: `dispatch.traces` adds the functions that have handlers.
RULES: dict[Any, Rule] = {}


def named(owner: Any, names: str) -> list[Any]:
    """Return those of some dotted attributes that this version of a module or a class has."""
    found = []
    for name in names.split():
        value = owner
        for part in name.split("."):
            value = getattr(value, part, None)
        if value is not None:
            found.append(value)
    return found


def _add(rule: Rule, *functions: Any) -> None:
    RULES.update(dict.fromkeys(functions, rule))


_STEPS = """angle arange argpartition argsort block choose convolve corrcoef correlate cov cumprod
    cumsum cumulative_prod cumulative_sum delete diag digitize ediff1d eye gradient hanning
    histogram i0 identity indices inner insert interp isin kron lexsort linspace nanargmax nanargmin
    nancumprod nancumsum nanprod packbits partition prod resize searchsorted sinc sort
    trace trapezoid unpackbits unravel_index unwrap vander vdot lib.stride_tricks.as_strided
    linalg.cholesky linalg.cross linalg.det linalg.eigh linalg.eigvalsh linalg.inv linalg.matmul
    linalg.matrix_norm linalg.matrix_power linalg.multi_dot linalg.pinv linalg.qr linalg.slogdet
    linalg.solve linalg.svd linalg.vecdot linalg.vector_norm"""
_STEPS_THAT_WRITE = """fill_diagonal put put_along_axis median nanmedian percentile nanpercentile
    quantile nanquantile ndarray.__deepcopy__ ndarray.put ndarray.sort ufunc.at"""
_SHAPE_QUESTIONS = """can_cast common_type diag_indices_from iscomplexobj isrealobj iterable ndim
    result_type shape size tril_indices_from triu_indices_from ndarray.__array_namespace__"""
_INERT_IN_NUMPY = """broadcast_shapes dtype errstate finfo iinfo isdtype issubdtype promote_types
    lib.array_utils.normalize_axis_index lib.array_utils.normalize_axis_tuple"""

_add(Rule(Kind.STEP), *named(np, _STEPS))
_add(
    Rule(Kind.STEP),
    *named(np.ndarray, "argpartition argsort cumprod cumsum prod searchsorted trace"),
)
_add(Rule(Kind.STEP, first_output=2), np.ufunc.accumulate, np.ufunc.reduceat)
_add(Rule(Kind.STEP, first_output=0), *named(np, _STEPS_THAT_WRITE), object.__setattr__, setattr)
_add(Rule(Kind.STEP), Primitive.__call__, Quantization, _native.axis_after_reshape)
_add(Rule(Kind.STEP), _native.axis_after_transpose, Model.__call__, Model.run)
_add(Rule(Kind.TYPE_QUESTION), isinstance, issubclass, type, callable, np.isscalar)
_add(Rule(Kind.SHAPE_QUESTION), len, hasattr, *named(np, _SHAPE_QUESTIONS))
_add(Rule(Kind.KEEPS), id, slice, super, partial, SimpleNamespace, object.__new__, object.__init__)
_add(Rule(Kind.KEEPS), *named(ContextVar, "get reset set"))
_add(Rule(Kind.KEEPS), *named(deque, "append appendleft pop popleft"))
_add(Rule(Kind.KEEPS), *named(list, "append clear copy insert pop reverse"))
_add(Rule(Kind.KEEPS), *named(dict, "clear copy items keys values"))
_add(Rule(Kind.LOOKS_UP), dict.get, dict.pop, dict.setdefault)
_add(Rule(Kind.MERGES), dict, dict.update, OrderedDict, defaultdict)
_add(Rule(Kind.ITERATES), *named(builtins, "enumerate iter list next reversed tuple zip"))
_add(Rule(Kind.ITERATES), deque, list.extend, tuple.__new__)
_add(Rule(Kind.INERT), *named(builtins, "all any bool complex float format int max min range repr"))
_add(Rule(Kind.INERT), sorted, str, operator.index, time.perf_counter, time.time)
_add(Rule(Kind.INERT), *named(np, _INERT_IN_NUMPY), *filter(callable, vars(math).values()))
_add(Rule(Kind.GET_ATTRIBUTE), getattr)
_add(Rule(Kind.SUM), sum)

#: Their instances hold no array that a fused function could write to, and run no user's code.
INERT_TYPES: tuple[type, ...] = (
    type(None),
    type(...),
    bool,
    int,
    float,
    complex,
    str,
    bytes,
    range,
)
INERT_TYPES += (np.finfo, np.iinfo, np.errstate, type(np.empty(0).flags), Quantization, Activation)

_CONTAINERS: tuple[Any, ...] = ([], (), {}, set(), frozenset(), "", range(0))
_CONTAINERS += ({}.keys(), {}.values(), {}.items())
#: Looping over their instances only hands out references.
CONTAINER_TYPES = {*map(type, (*_CONTAINERS, *map(iter, _CONTAINERS), reversed([0])))}
#: Their instances loop over what their `__reduce__` lists.
WRAPPER_TYPES = (zip, enumerate, reversed, type(iter(np.empty(0))))
