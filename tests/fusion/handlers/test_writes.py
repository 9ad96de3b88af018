import operator

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import LARGE, strict
from fusion.traced_like_numpy import check, check_interrupted, each, floats

X = floats(4, 6)


def views_see_writes_and_earlier_values_do_not(x):
    y = x * 2
    row, before, element = y[1], y + 0, y[1, 1]
    y[:, ::2] += 1
    row *= 3
    y.T[0] = 5
    return y, row, before, element


def overlapping(x):
    y = x.copy()
    y[1:] = y[:-1]
    y[:, ::-1] += y
    y[0], y[1] = y[1], y[0]
    return y


def casts_and_broadcasts(x):
    y = x.astype(np.int16)
    y[0] = 2.7
    y[1] = x[None, 2] * 10
    y[2, :2] = [x.max(), 3]
    y[3, 3] = x.min()
    y[4:] = 1
    return y


def out_arguments(x):
    y = np.empty_like(x)
    assert np.multiply(x, 2, out=y) is y
    np.clip(y, -1, 1, out=y)
    np.negative(y[0], y[1])
    np.max(x, axis=0, out=y[2])
    np.copyto(y, 9, where=x > 1)
    lw.add(y[0], 1, out=y[3])
    y[:, 0].fill(4)
    return y


def masks(x):
    y = x.copy()
    y[y > 1] = 1
    y[x[:, 0] > 0] = np.arange(6, dtype="f")
    y[:, x[0] > 0] = -1
    y[x[:, 1] > 0, 2] = x.max()
    y[X > 0.5] = 7
    return y


def updates_through_masks(x):
    y = x.copy()
    y[x < 0] *= 0.5
    y[x[:, 0] > 0] += np.arange(6, dtype="f")
    y[:, x[0] > 0] -= 1
    y[x.max() > 0] += 1
    y[0, x.min() > 0] = 0
    return y


def masked_on_both_sides(x):
    y, low = np.empty_like(x), x < 0
    y[low] = np.clip(x[low] / 12, -0.1, 0)
    y[~low] = np.sqrt(x[~low]) + y.shape[0]
    size = abs(x).max(1)
    y[size > 1.5] /= size[size > 1.5][:, None]
    return y, (x > 1)[low].any(), x.astype(int)[low].sum(), x.astype(int)[low].mean()


def integer_subscripts(x):
    y = x.copy()
    y[:, [0, 2]] -= 1
    y[[3, 0, 1]] = x[:3]
    y[[1, 1]] = x[:2]
    y[np.arange(4), x.argmax(1)] = 0
    y[x[:, 0].argmin()] = 2
    row = y[x[:, 1].argmax()]
    y += 1
    row[:2] *= 3
    np.add.at(y, [0, 0], 1)
    np.fill_diagonal(y, 3)
    y[0].sort()
    return y


def another_type(x):
    y = x + 0
    bits = y.view(np.uint32)
    bits &= 0x7FFF0000
    y[0] = 1
    return y, bits


def split_axes(x):
    y = x + 1
    y.reshape(4, 3, 2)[..., 0] = 0
    return y


def made_in_the_body(x):
    out = np.zeros((4, 3), np.float32)
    column = out[:, 2]
    out[:, 1] = 1
    before = out * 2
    out[:, 0] = x[:, 0]
    column += x[:, 1]
    pose = np.eye(4)
    pose[:3, 3] = x[0, :3]
    blank = np.empty((2, 6))
    blank[0], blank[1] = x[0], 2
    total = np.full(6, 0.5)
    for row in x:
        total += row
    return out, column, before, pose, blank, total


def constants_made_in_the_body(x):
    table = (np.arange(6) / 5) ** 2
    weights = np.ones(6)
    scaled = x * weights
    weights[0] = int(table.sum()) + len(weights.tolist())
    if weights[0] > 1 and isinstance(weights, np.ndarray):
        scaled = scaled + np.convolve(weights, [1, 1], "same")
    return scaled, table[x.argmax(1)], np.linspace(0, 1, 3)


@each(overlapping, out_arguments, masks, another_type, split_axes, made_in_the_body)
@pytest.mark.parametrize("order", "CF")
def test_writes_that_fuse(function, order):
    check(function, X.copy(order))


@each(
    views_see_writes_and_earlier_values_do_not,
    casts_and_broadcasts,
    updates_through_masks,
    masked_on_both_sides,
    integer_subscripts,
    constants_made_in_the_body,
)
@pytest.mark.parametrize("order", "CF")
def test_writes_among_numpys_steps(function, order):
    check_interrupted(function, X.copy(order))


def test_an_empty_array_made_in_the_body():
    def function(x):
        out = np.zeros((len(x), 2), np.float32)
        out[:, 0] = x[:, 1]
        out += x[:, :2]
        return out

    check_interrupted(function, X[:0])


def test_a_write_to_overlapping_windows_is_numpys():
    def function(x):
        windows = np.lib.stride_tricks.sliding_window_view(x + 1, 2, 1, writeable=True)
        windows += 1
        return windows

    check(function, X, steps="iadd")


def through_a_reshape(x):
    y = x * 2
    y.reshape(-1)[::5] = 0
    return y


def through_a_copy(x):
    y = x * 2
    np.ascontiguousarray(y.T)[0] = 0
    y.T.ravel()[0] = 1
    return y


@each(through_a_reshape, through_a_copy)
@pytest.mark.parametrize("order", "CF")
def test_a_reshape_is_a_view_for_the_layouts_for_which_it_is_numpys(function, order):
    check(function, X.copy(order), steps="assignment")


@each(
    lambda x, y: operator.iadd(x, y),
    lambda x, y: operator.setitem(x[1:].T, 0, 1),
    lambda x, y: operator.setitem(x, x > 0, 1),
    lambda x, y: x.reshape(-1).fill(0),
    lambda x, y: np.asarray(x).sort(),
    lambda x, y: x.view(np.int32).fill(0),
    lambda x, y: np.einsum("ij->ji", x).fill(0),
    lambda x, y: lw.relu(x, out=x),
    lambda x, y: np.add(x[::-1], 1, out=x),
    lambda x, y: np.cumsum(x, 0, None, y),
    lambda x, y: np.multiply(x[:, ::2], x[:, 1::2], y[:, 1::2]),
    lambda x, y: np.subtract(x, x.max(1, keepdims=True), x),
    lambda x, y: np.copyto(y, x, where=x > 0),
    lambda x, y: np.nan_to_num(np.divide(x, y > 0, x), copy=False),
)
@pytest.mark.parametrize("shape", [(4, 6), (LARGE // 250, 250)])
@pytest.mark.parametrize("order", "CF")
def test_a_write_to_an_argument_happens_in_place(function, shape, order):
    def around(x, y):
        before = x + y
        function(x, y)
        return before, x - y

    wanted, got = ([floats(*shape, seed=s).copy(order) for s in (1, 2)] for _ in range(2))
    with np.errstate(all="ignore"):
        np.testing.assert_equal(strict(around)(*got), around(*wanted))
    np.testing.assert_equal(got, wanted)


def test_a_write_is_seen_through_an_iterator_that_was_made_before_it():
    def function(x):
        out = np.zeros(6, np.float32)
        alias = out.flat
        out[:] = x[0]
        return x + alias[0]

    check_interrupted(function, X)


def test_a_masked_write_through_a_half_view_keeps_the_other_bits():
    def clear_low_halves(x):
        y = x.copy()
        halves = y.view(np.float16)
        halves[halves <= -3] = 0
        return y

    check(clear_low_halves, np.arange(2**16, dtype=np.uint16).view(np.uint32), steps="view")
