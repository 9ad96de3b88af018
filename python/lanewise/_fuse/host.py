"""Calls that stay NumPy's, as steps between fused passes."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from lanewise._fuse.array import TracedArray, TracedScalar
from lanewise._fuse.recording import name_of, recording, refusal
from lanewise._fuse.selection import Shape
from lanewise._fuse.storage import numeric
from lanewise._fuse.values import (
    assign,
    is_live,
    lift,
    map_nested,
    new_array,
    note_widening,
    plain,
    writable,
)
from lanewise._types import Array

# Functions without side effects, whose results' shapes and types do not depend on values.
_FUNCTIONS = """all amax amin angle any append argpartition argsort around
    average convolve corrcoef correlate cov cross cumprod cumsum cumulative_prod cumulative_sum diag
    diff digitize dot ediff1d einsum gradient histogram i0 inner interp isclose isin kron lexsort
    linspace max mean median min nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmedian
    nanmin nanpercentile nanprod nanquantile nanstd nansum nanvar packbits pad partition percentile
    polyval prod quantile round searchsorted sinc sort std sum tensordot trace trapezoid unpackbits
    unwrap vander var vdot choose block resize unravel_index
    linalg.cholesky linalg.cross linalg.det linalg.eigh linalg.eigvalsh linalg.inv linalg.matmul
    linalg.matrix_norm linalg.matrix_power linalg.multi_dot linalg.norm linalg.pinv linalg.qr
    linalg.slogdet linalg.solve linalg.svd linalg.vecdot linalg.vector_norm"""
_NAMES = frozenset(f"numpy.{name}" for name in _FUNCTIONS.split())


class _Input(NamedTuple):
    """Stands for a live argument."""

    place: int
    is_scalar: bool


def can_call(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether NumPy may run the call as a step."""
    options = [*args[2 if function in (np.isin, np.linspace, np.searchsorted) else 1 :]]
    options += kwargs.values()
    if function is np.histogram and any(isinstance(x, str) for x in options):
        return False  # A rule for the number of bins.
    # A live integer could be an axis or a count.
    integers = [x for x in options if isinstance(x, TracedArray) and x.dtype.kind in "iu"]
    return name_of(function) in _NAMES and not any(x.is_live and x.ndim == 0 for x in integers)


def _sample(array: TracedArray, function: Any) -> Array:
    """Return values that few functions refuse: indices in range, weights, invertible matrices."""
    sample = np.asarray(array.dtype.kind not in "iu" or function is np.average, array.dtype)
    if array.ndim >= 2 and array.shape[-1] == array.shape[-2] and "linalg" in name_of(function):
        sample = np.eye(array.shape[-1], dtype=array.dtype)
    return np.broadcast_to(sample, array.shape)


def _frozen(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return copy.copy(value)
    frozen = plain(value).copy("K")
    frozen.flags.writeable = False
    return frozen


def _bind(function: Any, arguments: Any) -> Callable[[Any], Any]:
    def run(inputs: Any) -> Any:
        def fill(value: Any) -> Any:
            if type(value) is not _Input:
                return value
            return inputs[value.place][()] if value.is_scalar else inputs[value.place]

        args, kwargs = map_nested(fill, arguments)
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return run


def _split(function: Any, args: Any, kwargs: Any) -> tuple[Callable[[Any], Any], list[TracedArray]]:
    """Return the call as a function of its live arguments, which holds none of them, and those."""
    live: list[TracedArray] = []

    def take_out(value: Any) -> Any:
        if not is_live(value):
            return _frozen(value)
        live.append(lift(value))
        return _Input(len(live) - 1, isinstance(value, TracedScalar))

    return _bind(function, map_nested(take_out, (tuple(args), kwargs))), live


def _parts(result: Any) -> Any:
    return result if isinstance(result, tuple | list) else (result,)


def _copying(run: Callable[[Any], Any], name: str) -> Callable[[Any, Any], None]:
    def step(inputs: tuple[Array, ...], outputs: tuple[Array, ...]) -> None:
        for result, output in zip(_parts(run(inputs)), outputs, strict=True):
            part = np.asarray(result)
            if (part.shape, part.dtype) != (output.shape, output.dtype):
                raise refusal(name, "the shape or type of its result depends on values")
            output[...] = part

    return step


def record(
    step: Callable[[Any, Any], None],
    name: str,
    inputs: list[TracedArray],
    outputs: list[tuple[Shape, np.dtype[Any]]],
) -> list[TracedArray]:
    """Add a step that fills its outputs from its inputs."""
    ids = recording().graph.host_call(step, name, [array.read() for array in inputs], outputs)
    return [new_array(value, is_ordered=False) for value in ids]


def call(function: Any, args: Any, kwargs: dict[str, Any], name: str = "") -> Any:
    """Record a call. One run on sample values tells the shapes and types of its results."""
    name = name or name_of(function)
    # This option only permits a write, and a step's inputs are read-only.
    kwargs = {key: value for key, value in kwargs.items() if key != "overwrite_input"}
    run, live = _split(function, args, kwargs)
    samples = [_sample(array, function) for array in live]
    try:
        example = run(samples)
    except (ArithmeticError, np.linalg.LinAlgError) as error:
        raise refusal(name, f"it fails on sample values: {error}") from error
    except ValueError as error:
        if "read-only" not in str(error) and "not acceptable" not in str(error):
            raise
        raise refusal(name, "it writes to an argument; pass `out` by keyword") from error
    parts = [np.asarray(part) for part in _parts(example)]
    outputs = [(part.shape, numeric(part.dtype, name)) for part in parts]
    results = record(_copying(run, name), name, live, outputs)
    note_widening(name, live, parts[0].dtype)
    for i, part in enumerate(_parts(example)):
        if not isinstance(part, np.ndarray):
            results[i] = TracedScalar(results[i].storage)
        for array, sample in zip(live, samples, strict=True):
            if np.may_share_memory(part, sample):  # As from einsum.
                results[i].storage.may_alias(array.storage)
    if not isinstance(example, tuple | list):
        return results[0]
    return getattr(type(example), "_make", type(example))(results)


def modify(function: Any, target: Any, args: Any, kwargs: dict[str, Any], name: str) -> None:
    """Record ``function(target, *args, **kwargs)``, which changes the target in place."""
    array = writable(target, name)

    def on_copy(before: Array, *args: Any, **kwargs: Any) -> Array:
        after = before.copy()
        function(after, *args, **kwargs)
        return after

    assign(array, call(on_copy, (array, *args), kwargs, name), name)
