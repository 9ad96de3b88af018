"""The maths functions' error bounds: on every 16-bit input, and a seeded sample of the rest."""

import functools
import math
from dataclasses import replace

import numpy as np
import pytest

import lanewise as lw
from support import FLOAT_TYPES, accuracy, assert_same_bits, each_isa, random_bits
from support.elementwise import ARITY, REFERENCES, Expected, Reference

each_float_type = pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)


@functools.cache
def sample(dtype):
    if dtype.itemsize == 2:
        return np.arange(2**16, dtype=np.uint16).view(dtype)
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    count = 20_000 if dtype == np.float32 else 3000
    # Where a result crosses zero, overflows or becomes subnormal, or an argument is reduced.
    extremes = np.float64([info.max, info.tiny, info.smallest_subnormal])
    marks = [1, 0.5, 2, 3, 0.5**0.5, *np.log(extremes), *np.log2(extremes)]
    marks += [*(np.arange(1, 9) * np.pi / 4), *(rng.integers(1, 10**6, 20) * np.pi / 2)]
    nearby = 1 + rng.uniform(-1, 1, count) * 2.0 ** rng.integers(-info.nmant, -1, count)
    parts = [
        rng.uniform(0, 1, count),
        rng.uniform(0, 10, count),
        rng.uniform(0, -np.log(extremes[2]) + 5, count),
        2 ** rng.uniform(-30, 30, count),
        rng.choice(marks, count) * nearby,
        marks,
    ]
    values = np.concatenate(parts)
    values *= rng.choice([-1, 1], values.size)
    return np.concatenate([values.astype(dtype), random_bits(count, dtype)])


def check(function, reference, *arguments):
    expected = Expected(reference, *arguments)
    for isa in each_isa():
        expected.check(function(*arguments), isa)


@each_float_type
@pytest.mark.parametrize("name", [n for n in ARITY if ARITY[n] == 1 and n != "invert"])
def test_one_argument(name, dtype):
    check(getattr(lw, name), REFERENCES[name], sample(dtype))


@each_float_type
@pytest.mark.parametrize("name", ["power", "arctan2", "divide", "floor_divide", "remainder"])
def test_two_arguments(name, dtype):
    x1, x2 = (np.random.default_rng(i).choice(sample(dtype), 20_000) for i in (1, 2))
    check(getattr(lw, name), REFERENCES[name], x1, x2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_powers_over_the_whole_range_of_results(dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    base = (2 ** (rng.uniform(-1, 1, 20_000) * 2 ** rng.uniform(-20, 6, 20_000))).astype(dtype)
    base = base[base != 1]
    exponent = rng.uniform(info.minexp - info.nmant - 2, info.maxexp + 2, base.size) / np.log2(base)
    check(lw.power, REFERENCES["power"], base, exponent.astype(dtype))
    check(lw.power, REFERENCES["power"], -base, exponent.round().astype(dtype))


@pytest.mark.parametrize("dtype", FLOAT_TYPES[2:], ids=str)
@pytest.mark.parametrize("exponent", [-3, -2, -1, -0.5, 0, 0.5, 1, 2, 3, 4, 5, 2.4])
def test_powers_that_may_have_a_short_cut(dtype, exponent):
    x = np.concatenate([sample(dtype)[::7], np.array([0, -0.0, np.inf, -np.inf, np.nan], dtype)])
    # An array of exponents keeps NumPy from its own short cuts.
    expected = Expected(REFERENCES["power"], x, np.full_like(x, exponent))
    for isa in each_isa():
        expected.check(lw.power(x, exponent), isa)


@each_float_type
def test_options(dtype):
    x, gelu, elu = sample(dtype), REFERENCES["gelu"], REFERENCES["elu"]
    check(lambda x: lw.gelu(x, approximate="tanh"), replace(gelu, values=accuracy.gelu_tanh), x)
    check(lambda x: lw.elu(x, alpha=1.75), replace(elu, values=lambda x: accuracy.elu(x, 1.75)), x)
    leaky = Reference(lambda x: np.where(x > 0, x, x * -2.3), np.sqrt)
    check(lambda x: lw.leaky_relu(x, slope=-2.3), leaky, x)


@each_float_type
def test_ndtr_keeps_its_relative_error_down_to_underflow(dtype):
    tail = np.random.default_rng(0).uniform(-39, 0, 10_000).astype(dtype)
    reference = Reference(accuracy.ndtr, np.sqrt, ulps=4)
    check(lw.Primitive("Ndtr"), reference, np.concatenate([sample(dtype), tail]))


@each_float_type
def test_ndtr_of_special_values(dtype, isa):
    x = np.array([-np.inf, -100, -0.0, 0, 100, np.inf, np.nan], dtype)
    assert_same_bits(lw.Primitive("Ndtr")(x), np.array([0, 0, 0.5, 0.5, 1, 1, np.nan], dtype))


def test_exp_gives_the_same_bits_beside_unusual_arguments(isa):
    ties = (np.arange(-125, 125) + 0.5) * np.log(2)
    x = np.float32([*ties, -87, 87, 0, 1e-40, *np.random.default_rng(0).uniform(-87, 87, 20_000)])
    beside_nan = np.stack([x, np.full_like(x, np.nan)], axis=1)
    assert_same_bits(lw.exp(x), lw.exp(beside_nan)[:, 0])


def test_the_reference_erf_agrees_with_the_c_library():
    x = np.linspace(-8, 8, 1001)
    accuracy.assert_close(np.vectorize(math.erf)(x), accuracy.erf(accuracy.widened(x, "f8")), 2)


def test_the_reference_ndtr_agrees_with_the_c_library():
    z = np.linspace(-6, 26, 1001)
    x = -accuracy.widened(z, "f8") * np.sqrt(np.longdouble(2))
    accuracy.assert_close(np.vectorize(math.erfc)(z) / 2, accuracy.ndtr(x), 4)


@pytest.mark.parametrize(
    ("actual", "exact"),
    [(1 + 2**-21, 1), (0, 1e-44), (np.nan, 1), (1, np.nan), (3.4028235e38, np.inf), (np.inf, 3e38)],
)
def test_the_check_of_bounds_can_fail(actual, exact):
    with pytest.raises(AssertionError, match="ULP"):
        accuracy.assert_close(np.float32([actual]), np.float64([exact]), ulps=3)
