"""NumPy's functions that come down to one matrix product."""

from __future__ import annotations

import math
import operator
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from lanewise._fuse.dispatch import traces
from lanewise._fuse.values import lift


def _contract(
    a: Any, left: Sequence[Hashable], b: Any, right: Sequence[Hashable], result: Sequence[Hashable]
) -> Any:
    """Multiply two arrays whose axes have labels, and sum over those that the result lacks."""
    extents = dict(zip(left, a.shape, strict=True))
    if any(extents.setdefault(label, n) != n for label, n in zip(right, b.shape, strict=True)):
        return NotImplemented
    batch = [label for label in result if label in left and label in right]
    rows = [label for label in left if label not in right]
    cols = [label for label in right if label not in left]
    summed = [label for label in left if label in right and label not in result]
    order = [*batch, *rows, *cols]
    has_repeats = any(len(set(labels)) < len(labels) for labels in (left, right, result))
    # Without a sum it is an elementwise product, and without rows or columns a reduction.
    if has_repeats or set(order) != set(result) or not summed or (batch and not rows + cols):
        return NotImplemented

    def as_matrices(x: Any, labels: Sequence[Hashable], *sides: list[Hashable]) -> Any:
        moved = x.transpose([labels.index(label) for label in (*batch, *sides[0], *sides[1])])
        sizes = [math.prod(extents[label] for label in side) for side in sides]
        return moved.reshape(*moved.shape[: len(batch)], *sizes)

    product = as_matrices(a, left, rows, summed) @ as_matrices(b, right, summed, cols)
    shaped = product.reshape([extents[label] for label in order])
    return shaped.transpose([order.index(label) for label in result])


@traces(np.dot, first_output=2)
def _dot(a: Any, b: Any) -> Any:
    left, right = lift(a), lift(b)
    if left.ndim == 0 or right.ndim == 0:
        return left * right
    return left @ right if right.ndim <= 2 else _tensordot(left, right, (-1, -2))


@traces(np.tensordot, first_output=3)
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = lift(a), lift(b)
    if not isinstance(axes, list | tuple):
        axes = range(-operator.index(axes), 0), range(axes)
    own, other = (normalize_axis_tuple(n, x.ndim) for n, x in zip(axes, (a, b), strict=True))
    shared = dict(zip(other, own, strict=True))
    left = range(a.ndim)
    right = [shared.get(axis, a.ndim + axis) for axis in range(b.ndim)]
    return _contract(a, left, b, right, [label for label in (*left, *right) if label not in own])


def _labels(term: str, rank: int) -> list[Hashable]:
    """The axes under an ellipsis are numbered from its end."""
    before, dots, after = term.partition("...")
    return [*before, *range(len(before) + len(after) - rank if dots else 0, 0), *after]


@traces(np.einsum, first_output=3)
def _einsum(*operands: Any, optimize: Any = False) -> Any:
    if len(operands) != 3 or type(operands[0]) is not str or type(optimize) is not bool:
        return NotImplemented
    inputs, arrow, output = operands[0].replace(" ", "").partition("->")
    terms = inputs.split(",")
    letters = "".join(term.replace("...", "", 1) for term in terms)
    if len(terms) != 2 or not (letters.isascii() and letters.isalpha()):
        return NotImplemented
    a, b = lift(operands[1]), lift(operands[2])
    left, right = _labels(terms[0], a.ndim), _labels(terms[1], b.ndim)
    if not arrow:
        output = "..." + "".join(sorted(c for c in letters if letters.count(c) == 1))
    unnamed = len({label for label in (*left, *right) if isinstance(label, int)})
    if (len(left), len(right)) != (a.ndim, b.ndim) or (unnamed and "..." not in output):
        return NotImplemented
    result = _contract(a, left, b, right, _labels(output, len(output) - 3 + unnamed))
    return result if result is NotImplemented or result.ndim else result[()]
