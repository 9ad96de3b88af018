"""Dense calls of `where` and `add_mul_add`, which skip planning and join or share their rows."""

import numpy as np
import pytest

import lanewise as lw
from support import assert_same_bits

# Cut by rows, by columns, or not at all; with rows left over from joining, and too long to join.
SHAPES = [
    (17, 64),
    (300, 3),
    (20011, 3),
    (787, 65),
    (5, 13001),
    (60007,),
    (41, 1025),
    (5, 160001),
    (4001, 193),
    (3, 7, 2999),
]


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_add_mul_add(isa, dtype, threads):
    lw.set_num_threads(threads)
    rng = np.random.default_rng(0)
    for shape in SHAPES:
        x1, x2 = rng.standard_normal((2, *shape), dtype)
        mul, add = rng.standard_normal((2, shape[-1]), dtype)
        expected = (x1 + x2) * mul + add
        assert_same_bits(lw.add_mul_add(x1, x2, mul, add), expected)
        total = x1 + x2
        lw.add_mul_add(x1, x2, mul, add, out=x1, sum_out=x2)
        assert_same_bits(x1, expected)
        assert_same_bits(x2, total)


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.int64])
def test_where(isa, dtype, threads):
    lw.set_num_threads(threads)
    rng = np.random.default_rng(0)
    for shape in [*SHAPES, (70, 70, 70)]:
        x, y = rng.integers(0, 100, (2, *shape)).astype(dtype)
        for mask in (shape, shape[1:], (1, *shape[1:]), (1, 1, 1, shape[-1]), (*shape[:-1], 1)):
            cond = rng.random(mask) < 0.5
            for other in (y, 7, np.array(7, dtype), np.full((1, 1, 1, 1), 7, dtype)):
                assert_same_bits(lw.where(cond, x, other), np.where(cond, x, other))


@pytest.mark.parametrize("shape", [(501, 704), (61, 5808), (3, 120001)])
def test_more_threads_than_rows_or_vectors(shape):
    lw.set_num_threads(64)
    x1, x2 = np.random.default_rng(0).standard_normal((2, *shape))
    assert_same_bits(lw.add_mul_add(x1, x2, x1[0], x2[0]), (x1 + x2) * x1[0] + x2[0])
    assert_same_bits(lw.where(x2[0] > 0, x1, x2), np.where(x2[0] > 0, x1, x2))


def test_select_still_refuses_to_broadcast():
    x = np.ones((4, 64), np.float32)
    for cond, y in ((x[0] > 0, x), (x > 0, np.float32(0))):
        with pytest.raises(ValueError, match="shape"):
            lw.select(cond, x, y)
