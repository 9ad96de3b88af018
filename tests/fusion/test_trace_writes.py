import numpy as np
import pytest

import lanewise as lw
from fusion.traced_like_numpy import check, each, floats

X = floats(4, 6)
CAPTURED = np.zeros((4, 6), np.float32)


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
    y[x < 0] *= 0.5
    y[x[:, 0] > 0] += np.arange(6, dtype="f")
    y[:, x[0] > 0] -= 1
    y[x[:, 1] > 0, 2] = x.max()
    y[X > 0.5] = 7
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


@each(
    views_see_writes_and_earlier_values_do_not,
    overlapping,
    casts_and_broadcasts,
    out_arguments,
    masks,
    masked_on_both_sides,
    integer_subscripts,
    another_type,
    split_axes,
    made_in_the_body,
    constants_made_in_the_body,
)
@pytest.mark.parametrize("order", "CF")
def test_writes(function, order):
    check(function, X.copy(order))


def test_an_empty_array_made_in_the_body():
    def function(x):
        out = np.zeros((len(x), 2), np.float32)
        out[:, 0] = x[:, 1]
        out += x[:, :2]
        return out

    check(function, X[:0])


def test_a_write_to_overlapping_windows_is_refused():
    def function(x):
        windows = np.lib.stride_tricks.sliding_window_view(x + 1, 2, 1, writeable=True)
        windows += 1
        return windows

    with pytest.raises(TypeError, match="overlap"):
        lw.fuse(function)(X)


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
def test_aliasing_that_depends_on_layout_is_right_or_refused(function):
    fused = lw.fuse(function)
    np.testing.assert_array_equal(fused(X), function(X))
    with pytest.raises(TypeError, match=r"line .*\] = \d.*may or may not share"):
        fused(np.asfortranarray(X))


def test_an_uncertain_alias_may_be_written_if_its_twin_is_dropped():
    def function(x):
        flat = (x.T * 2).reshape(-1)
        flat += 1
        return flat

    check(function, X)


@each(
    lambda x: x.__iadd__(1),
    lambda x: x[1:].T.__setitem__(0, 1),
    lambda x: x.__setitem__(x > 0, 1),
    lambda x: x.reshape(-1).fill(0),
    lambda x: np.asarray(x).sort(),
    lambda x: x.view(np.int32).fill(0),
    lambda x: np.einsum("ij->ji", x).fill(0),
    lambda x: lw.relu(x, out=x),
    lambda x: np.add(x, 1, out=CAPTURED),
    lambda x: np.cumsum(x, 0, None, CAPTURED),
    lambda x: CAPTURED.__setitem__(..., x),
    lambda x: CAPTURED.__setitem__((0, 0), x.max()),
)
def test_a_write_to_an_argument_or_a_capture_is_refused(function):
    with pytest.raises(TypeError, match=f"line {function.__code__.co_firstlineno}"):
        lw.fuse(function)(X.copy())
    assert not CAPTURED.any()


def test_a_write_that_untraced_code_would_miss_is_refused():
    def function(x):
        out = np.zeros(6, np.float32)
        alias = out.flat
        out[:] = x[0]
        return x + alias[0]

    with pytest.raises(TypeError, match="holds a view"):
        lw.fuse(function)(X)


def test_a_masked_write_through_a_half_view_keeps_the_other_bits():
    def clear_low_halves(x):
        y = x.copy()
        halves = y.view(np.float16)
        halves[halves <= -3] = 0
        return y

    check(clear_low_halves, np.arange(2**16, dtype=np.uint16).view(np.uint32))
