"""Less usual spellings, for which NumPy has rules of their own."""

import zlib
from collections.abc import Iterable

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import strict
from fusion.traced_like_numpy import check, check_interrupted, each, floats, integers

X, N = floats(5, 5), integers(5, high=5, dtype=np.int64)


def _in_fortran_order(x, n):
    columns = np.zeros((5, 3), order="F")
    columns[:, 1] = x[0]
    columns.T.reshape(-1)[:2] = n[:2]
    return columns


def _with_the_target_by_keyword(x, n):
    y = x.copy()
    np.fill_diagonal(a=y, val=0)
    np.put_along_axis(arr=y, indices=n[:, None], values=1, axis=1)
    return y


def _assigning_a_mixed_tuple(x, n):
    m = n.copy()
    m[:3] = n[0], 2**60 + 1, 0.5
    return m


def _telling_scalars_from_arrays(x, n):
    return [
        (hasattr(a, "__len__"), hasattr(a, "__iter__"), isinstance(a, Iterable))
        for a in (x, x.max())
    ]


@each(
    lambda x, n: (np.concatenate([x, 0.1], axis=None), np.append(x, np.float64(0.1))),
    lambda x, n: np.concatenate([n.astype(np.uint8), 1], axis=None),
    lambda x, n: np.array([n[0], 2**60 + 1, 0.5], np.int64),
    lambda x, n: np.atleast_2d([n[0], n[1]]),
    lambda x, n: np.maximum.reduce([x, x.T], 0),
    lambda x, n: np.add([n, n], 1, out=np.zeros((2, 5))),
    lambda x, n: np.power(n, n - n.max(), out=np.zeros_like(n), where=n == n.max()),
    lambda x, n: np.quantile(x + 1, 0.5, overwrite_input=True),
    lambda x, n: (x[np.triu_indices_from(x, 1)], x[np.diag_indices_from(x)]),
    _in_fortran_order,
    _with_the_target_by_keyword,
    _assigning_a_mixed_tuple,
    _telling_scalars_from_arrays,
)
def test_gives_numpys_result(function):
    check(function, X, N, steps="concatenate power quantile fill_diagonal put_along_axis")


@each(
    lambda x: (x[x > 0].std(), np.var(x[x > 0], ddof=1), x[x > 0].sum(dtype=np.float64)),
    lambda x: (lw.sigmoid(x[x > 0]).sum(), lw.multiply(2, x[x > 0]).sum()),
    lambda x: x[x > 0].astype(np.float64, copy=False).sum(),
    lambda x: (x[x[..., 0] > 0].mean(axis=0), x[x[..., 0] > 0].std(0)),
    lambda x: (x[:, x[0, :, 0] > 0].sum(1), x[:, x[0, :, 0] > 0].sum((1, -1))),
    lambda x: (x[:, x[0] > 0].sum(-1), x[..., x[0, 0] > 0].sum((0, 2))),
)
def test_reduces_a_selection(function):
    check_interrupted(function, floats(4, 9, 8), ulps=16)


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (lambda x, n: np.mean(x, where=x), TypeError),
        (lambda x, n: np.copyto(x + 1, x, where=n), TypeError),
        (lambda x, n: np.array([n[0], 300], np.uint8), OverflowError),
    ],
)
def test_raises_what_numpy_raises(function, kind):
    for run in (function, strict(function)):
        with pytest.raises(kind):
            run(X, N)


@each(
    lambda x, n: [1, 2] * n.max(),
    lambda x, n: (x + 1).resize(2, 3),
    lambda x, n: x[n > 1].sum(axis=1),
    lambda x, n: lw.add(x[n >= 0], 1, out=np.zeros_like(x)),
    lambda x, n: np.frombuffer(x, np.uint8),
    lambda x, n: zlib.crc32(x),
)
def test_interrupts_fusion_at_its_line(function):
    with pytest.raises(TypeError, match=rf"fusion at .* line {function.__code__.co_firstlineno}\b"):
        strict(function)(X, N)
    check_interrupted(function, X, N, ulps=4)
