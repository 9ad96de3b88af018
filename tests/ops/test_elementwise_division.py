"""Integer `//` and `%` by one divisor for all elements, which multiply by its reciprocal."""

import numpy as np
import pytest

import lanewise as lw
from support import assert_same_bits, each_isa, random_bits

each_function = pytest.mark.parametrize("name", ["floor_divide", "remainder"])


def near_powers_of_two(dtype):
    info = np.iinfo(dtype)
    sizes = {(1 << bit) + step for bit in range(info.bits + 1) for step in (-1, 0, 1)}
    values = {sign * size for size in sizes for sign in (1, -1)}
    return np.array(sorted(value for value in values if info.min <= value <= info.max), dtype)


def check(name, x, divisor):
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(x, divisor)
    for _ in each_isa():
        assert_same_bits(getattr(lw, name)(x, divisor), expected)


@each_function
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_every_pair_of_bytes(name, dtype):
    values = np.arange(256).astype(dtype)
    for divisor in values:
        check(name, values, divisor)


@each_function
@pytest.mark.parametrize("dtype", [np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64])
def test_edges_and_multiples(name, dtype):
    edges = near_powers_of_two(dtype)
    noise = random_bits(101, dtype)
    shifted = noise >> (np.arange(101) % np.iinfo(dtype).bits).astype(dtype)
    for divisor in np.concatenate([edges, shifted]):
        with np.errstate(all="ignore"):
            multiples = np.concatenate([noise, edges[:1], edges[-1:]]) // divisor * divisor
        check(
            name, np.concatenate([edges, noise, multiples - 1, multiples, multiples + 1]), divisor
        )


@each_function
def test_in_place_and_by_row(name):
    x = random_bits((5, 1003), np.int32)
    divisors = np.int32([[3], [0], [-1], [1], [-7]])
    check(name, x, divisors)
    expected = getattr(np, name)(x, 7)
    assert_same_bits(getattr(lw, name)(x, 7, out=x), expected)
