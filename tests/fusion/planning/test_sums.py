"""Sums that are taken as their terms are computed."""

import re

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import strict

CASES = [
    ((64,), None),
    ((257,), None),
    ((16384 + 5,), None),
    ((301, 251), None),
    ((120, 170, 3), None),
    ((700, 64), 1),
    ((9, 40, 300), 2),
    ((9, 40, 300), (0, 2)),
    ((5, 70001), 1),
    ((3, 50, 8, 8), (2, 3)),
]


def integers(shape, seed):
    """Small enough that no sum of their products rounds."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(np.float32)


def is_summed_as_computed(fused, *arguments):
    return re.search(r", sum\)?$", fused.explain(*arguments), re.MULTILINE) is not None


@pytest.mark.parametrize(("shape", "axis"), CASES)
@pytest.mark.parametrize("reduce", [np.sum, np.mean])
def test_every_element_counts_once(isa, reduce, shape, axis):
    # The 1 shows a lane that is past the end of a row.
    def function(x, y):
        return reduce((x - y) ** 2 + 1, axis=axis), reduce(np.sign(x) * y, axis=axis, keepdims=True)

    x, y, fused = integers(shape, 1), integers(shape, 2), strict(function)
    assert is_summed_as_computed(fused, x, y)
    for other in y, y[..., ::-1], y[..., :1], y[:1], np.asfortranarray(y):
        for found, expected in zip(fused(x, other), function(x, other), strict=True):
            np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("term", [np.sign, lambda x: x.astype(np.int8).astype(np.float32)])
def test_a_term_with_a_sign_or_casts(isa, term):
    x = integers((40, 320), 3)
    np.testing.assert_array_equal(strict(lambda x: term(x).sum(1))(x), term(x).sum(1), strict=True)


@pytest.mark.parametrize(("length", "as_computed"), [(64, True), (1023, True), (1025, False)])
def test_only_short_sums_of_float64_go_without_compensation(isa, length, as_computed):
    def function(x):
        return (x * x + 1).sum(1), (x * 3).mean(1)

    x, fused = integers((40, length), 3).astype(np.float64), strict(function)
    assert is_summed_as_computed(fused, x) == as_computed
    np.testing.assert_array_equal(fused(x), function(x), strict=True)


def test_a_term_from_a_table(isa):
    codes = np.random.default_rng(4).integers(0, 256, (40, 320), np.uint8)

    def function(codes):
        return np.rint(np.log1p(codes.astype(np.float32))).sum(1)

    np.testing.assert_array_equal(strict(function)(codes), function(codes), strict=True)


def test_a_long_sum_does_not_drift(isa):
    x = np.full(3_000_001, 0.1, np.float32)
    exact = float(x[0] * x[0]) * x.size
    assert abs(strict(lambda x: (x * x).sum())(x) - exact) <= 4 * np.spacing(np.float32(exact))


def test_a_sum_in_float64_widens_each_element(isa):
    x = np.tile(np.float32([2**24, 1]), 256)
    assert strict(lambda x: (x * 2).sum(dtype=np.float64))(x) == 512 * (2**24 + 1)


def test_nan_and_infinity_stay_in_their_rows(isa):
    x = integers((5, 259), 5)
    x[0, 258], x[1, 3], x[2, [0, 200]], x[3, 257] = np.nan, np.inf, [np.inf, -np.inf], -np.inf
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(strict(lambda x: (x * 2).sum(1))(x), (x * 2).sum(1))


def test_the_address_changes_no_bit(isa):
    x = np.random.default_rng(7).standard_normal(40_000, np.float32)
    fused, room, results = strict(lambda x: (x * x - 1).sum()), np.empty(40_016, np.float32), set()
    for start in range(16):
        room[start : start + x.size] = x
        results.add(fused(room[start : start + x.size]).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("axis", [None, 1])
def test_the_thread_count_changes_no_bit(axis):
    x = np.random.default_rng(6).standard_normal((1500, 777), np.float32)
    fused, results = strict(lambda x: (x * x - 1).sum(axis)), set()
    for count in 1, 2, 5:
        lw.set_num_threads(count)
        results.add(fused(x).tobytes())
    assert len(results) == 1
