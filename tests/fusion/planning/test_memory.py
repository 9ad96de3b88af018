"""Fusion is what saves memory, so tracemalloc shows whether it took place."""

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import assert_matches
from support import assert_same_order, peak_allocation

MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
#: What a pass may take on one thread, beside its results. `x` and `y` have 8 MiB each.
ALLOWANCE = 2**20


@pytest.fixture(scope="module")
def operands():
    return tuple(np.random.default_rng(0).standard_normal((2, 2051, 1023), dtype=np.float32))


def extra_memory(function, *arguments, tolerance=0):
    lw.set_num_threads(1)
    fused = lw.fuse(function)
    result = fused(*arguments)
    assert_matches(result, function(*arguments), tolerance)
    return peak_allocation(lambda: fused(*arguments)) - result.nbytes


def squared_distance(x, y):
    return ((x - y) ** 2).sum()


def row_distances(x, y):
    return np.linalg.norm(x - y, axis=1)


def column_peaks(x, y):
    return np.abs(x * y - 1).max(axis=0)


def matches(x, y):
    return ((x > 0) == (y > 0)).mean()


def masked_softmax(x, y):
    scores = np.where(y > -1, x / 8, -np.inf)
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def layer_norm(x, y):
    x = x + y
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.sqrt(x.var(axis=-1, keepdims=True) + 1e-5) * y[0] + y[1]


def built_in_norm(x, y):
    return lw.rms_norm(x + y) * y[0]


def joined(x, y):
    return np.pad(np.concatenate([x * 2, np.abs(y) + 1], axis=1), 1)


def written_in_place(x, y):
    z = x + y
    z /= 3
    z[:, ::2] *= 2
    z[z < 0] = 0
    return z


def slice_of_a_result(x, y):
    return (np.sqrt(np.abs(x)) + y)[5:9, ::-3]


@pytest.mark.parametrize(
    ("function", "tolerance"),
    [
        (squared_distance, 8),
        (row_distances, 8),
        (column_peaks, 0),
        (matches, 1),
        (masked_softmax, 8),
        (layer_norm, 16),
        (built_in_norm, 8),
        (joined, 0),
        (written_in_place, 0),
        (slice_of_a_result, 0),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_no_full_size_temporary(operands, function, tolerance):
    assert extra_memory(function, *operands, tolerance=tolerance) < ALLOWANCE


def test_an_image_takes_its_result_alone():
    def preprocess(image):
        x = image[..., ::-1].astype(np.float32) / 255
        return ((x - MEAN) / STD).transpose(2, 0, 1)

    frame = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), dtype=np.uint8)
    assert extra_memory(preprocess, frame) < ALLOWANCE
    fused, batch = lw.fuse(preprocess), np.empty((1, 3, 1080, 1920), np.float32)
    assert peak_allocation(lambda: fused(frame, out=batch[0])) < ALLOWANCE


def test_a_temporary_would_be_seen(operands):
    """A matrix product needs its whole operand."""
    extra = extra_memory(lambda x, y: (x + y) @ y[0], *operands, tolerance=64)
    assert extra >= operands[0].nbytes


def test_a_slice_computes_only_what_it_holds():
    """The whole table has 2^40 elements: no machine could store it, or finish it."""

    def table(rows, columns):
        return np.sqrt(rows[:, None] * columns + 1)

    x = np.arange(2**20, dtype=np.float32)
    corner = lw.fuse(lambda x: table(x, x)[-3:, 10:1000:7].T + table(x, x)[5].max())
    assert_matches(corner(x), table(x[-3:], x[10:1000:7]).T + table(x[5:6], x).max())


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_an_elementwise_result_keeps_numpys_memory_order(order):
    def scaled(x, gain):
        return np.maximum(x * gain, 0)

    x = np.ones((30, 31, 32), np.float32).transpose(order)
    assert_same_order(lw.fuse(scaled)(x, x[0, 0]), scaled(x, x[0, 0]))
