"""Kernels pair elements by position, so operands with labels must pair them in the same way."""

import sys
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lanewise import _native
from lanewise._types import MAX_RANK


class _Axis(NamedTuple):
    """What an operand says of one of its axes. Either may be None."""

    name: Hashable
    labels: Any


def _axes_of(value: Any, depth: int = MAX_RANK) -> list[_Axis]:
    """Return the innermost axes of an operand, as far out as any is labelled."""
    pandas, xarray = sys.modules.get("pandas"), sys.modules.get("xarray")
    if pandas is None:  # xarray imports it too.
        return []
    if isinstance(value, pandas.Series | pandas.DataFrame):
        return [_Axis(None, labels) for labels in value.axes]
    if xarray is not None and isinstance(value, xarray.DataArray | xarray.Variable):
        indexes = getattr(value, "indexes", {})
        return [_Axis(name, indexes.get(name)) for name in value.dims]
    if isinstance(value, list | tuple) and value and depth > 0:
        # `as_ndarray` sees to it that the items agree with one another.
        return _axes_of(value[0], depth - 1)
    return []


def _merge(op: str, known: dict[int, _Axis], placed: Iterable[tuple[int, _Axis]]) -> None:
    for position, axis in placed:
        name, labels = known.get(position, axis)
        if name is not None and axis.name is not None and name != axis.name:
            raise TypeError(
                f"[{op}] expected operands whose dimensions line up, got {name!r} against "
                f"{axis.name!r}: use xarray.apply_ufunc, or pass their values"
            )
        if labels is not None and axis.labels is not None and not labels.equals(axis.labels):
            raise TypeError(
                f"[{op}] expected operands with the same labels, got ones that differ along axis "
                f"{position}: align them first, or pass their values"
            )
        known[position] = _Axis(
            axis.name if name is None else name, axis.labels if labels is None else labels
        )


def check_labels(
    op: str, whole: Sequence[Any], along: Sequence[Any] = (), axes: Sequence[int] = ()
) -> None:
    """Raise TypeError if operands disagree on the name or the labels of an axis.

    Those in `whole` broadcast against each other. Those in `along` lie along `axes` of the first.
    """
    if "pandas" not in sys.modules:
        return
    known: dict[int, _Axis] = {}
    for value in whole:
        own = _axes_of(value)
        _merge(op, known, enumerate(own, -len(own)))
    for own in filter(None, map(_axes_of, along)):
        rank = np.ndim(whole[0])
        positions = sorted((axis - rank if axis >= 0 else axis for axis in axes), reverse=True)
        _merge(op, known, zip(positions, reversed(own), strict=False))


def check_product_labels(op: str, *inputs: Any) -> None:
    """Raise TypeError unless the labels that a product pairs are known to agree."""
    labelled = [axes for axes in map(_axes_of, inputs) if axes]
    if len(labelled) < 2:
        return
    if op != "MatMul":
        raise TypeError(f"[{op}] expected labels on one operand at most: pass the others' values")
    left, right = labelled
    known: dict[int, _Axis] = {}
    _merge(op, known, [*enumerate(left[:-2], -len(left)), (-1, left[-1])])
    summed = right[-2:-1] if np.ndim(inputs[1]) > 1 else right
    _merge(op, known, [*enumerate(right[:-2], -len(right)), *enumerate(summed, -1)])


def check_labels_by_shape(op: str, inputs: Iterable[Any]) -> None:
    """For an operator that pairs its inputs in an unknown way. Those of one shape go together."""
    labelled = [value for value in inputs if type(value) is not np.ndarray and _axes_of(value)]
    for shape in {np.shape(value) for value in labelled}:
        check_labels(op, [value for value in labelled if np.shape(value) == shape])


def check_input_labels(op: str, primitive: _native.Primitive, inputs: Sequence[Any]) -> None:
    """Apply `check_labels` to the inputs of a primitive."""
    if sum(bool(_axes_of(value)) for value in inputs) < 2 or op in ("Take", "Reshape"):
        return
    if primitive.is_custom_prim():
        check_labels_by_shape(op, inputs)
    elif op in ("MatMul", "Conv", "ConvTranspose", "Attention"):
        check_product_labels(op, *inputs)
    elif op == "Select" and np.ndim(inputs[0]) == 1:
        check_labels(op, inputs[1:], inputs[:1], [0])
    elif op in ("AddMulAdd", "LayerNorm", "RmsNorm"):
        count, axis = 2 if op == "AddMulAdd" else 1, primitive.attrs().get("axis")
        given = [-1] if axis is None else np.ravel(axis).tolist()
        # Inference reports an attribute of the wrong kind.
        check_labels(op, inputs[:count], inputs[count:], [n for n in given if type(n) is int])
    else:
        check_labels(op, inputs)
