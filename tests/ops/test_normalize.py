"""softmax, log_softmax, layer_norm and rms_norm, against NumPy in a wider type."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lanewise as lw
from support import (
    BFLOAT16,
    FLOAT_TYPES,
    NUMERIC_TYPES,
    assert_result,
    assert_same_bits,
    assert_same_order,
    broadcasting_to,
    each_isa,
    guarded,
    is_float,
    laid_out,
    maybe_out,
    peak_allocation,
    random_values,
    seeds,
    shapes_of_all_sizes,
    thread_counts,
)

SOFTMAXES = ("softmax", "log_softmax")
NORMS = ("layer_norm", "rms_norm")
OPS = (*SOFTMAXES, *NORMS)
INF, NAN = np.inf, np.nan


def exact(op, x, axis=-1, weight=None, bias=None, eps=1e-5):
    """Return the result, and the size of the terms in it, which its error is relative to."""
    axes = sorted(np.atleast_1d(axis).astype(int) % x.ndim)
    group = [x.shape[each] for each in axes]
    last = tuple(range(-len(axes), 0))
    wide = np.longdouble if x.itemsize >= 4 and x.dtype != np.float32 else np.float64
    # With the groups last and contiguous, NumPy's sums are pairwise.
    t = np.moveaxis(x, axes, last).astype(np.float64).astype(wide, order="C")
    t = t.reshape(*t.shape[: x.ndim - len(axes)], np.prod(group, dtype=int))
    with np.errstate(all="ignore"):
        if op in SOFTMAXES:
            t = t - t.max(-1, keepdims=True, initial=-INF)
            powers = np.exp(t)
            total = powers.sum(-1, keepdims=True)
            y = powers / total if op == "softmax" else t - np.log(total)
            size = y * (1 + np.nan_to_num(abs(t), posinf=0) / 8) if op == "softmax" else 1 + abs(y)
        else:
            for _ in range(2 * (op == "layer_norm")):
                t = t - t.sum(-1, keepdims=True) / t.shape[-1]
            y = t / np.sqrt((t * t).sum(-1, keepdims=True) / t.shape[-1] + eps)
            size = abs(y) + (op == "layer_norm")
        y, size = (each.reshape(*t.shape[:-1], *group) for each in (y, size))
        if weight is not None:
            y, size = y * weight.astype(np.float64), size * abs(weight.astype(np.float64))
        if bias is not None:
            y, size = y + bias.astype(np.float64), size + abs(bias.astype(np.float64))
    return np.moveaxis(y, last, axes), np.moveaxis(size, last, axes)


def assert_close(actual, reference, note=""):
    """Within 6 epsilons of the type that is computed in, and then rounded once."""
    expected, size = reference
    assert actual.shape == expected.shape, note
    stored = ml_dtypes.finfo(actual.dtype)
    computed = np.finfo(np.float64 if actual.itemsize == 8 else np.float32)
    actual = actual.astype(np.float64)
    is_finite = np.isfinite(expected)
    assert_same_bits(actual[~is_finite], expected[~is_finite].astype(np.float64), note)
    actual, expected, size = actual[is_finite], expected[is_finite], size[is_finite]
    allowed = 6 * computed.eps * size + float(stored.eps) / 2 * abs(expected)
    allowed += 2 * float(stored.smallest_subnormal)
    assert (abs(actual - expected) / allowed).max(initial=0) <= 1, note


def call(op, x, axis=-1, **options):
    return getattr(lw, op)(x, axis=axis, **options)


def values(shape, dtype=np.float32, seed=0):
    return random_values(shape, dtype, seed, specials=False)


@pytest.mark.parametrize("op", OPS)
@given(data=st.data(), shape=shapes_of_all_sizes, seed=seeds, threads=thread_counts)
def test_any_type_axis_and_layout(op, data, shape, seed, threads):
    dtype = data.draw(st.sampled_from(FLOAT_TYPES) | st.sampled_from(NUMERIC_TYPES))
    x = laid_out(data, values(shape, dtype, seed))
    result_type = dtype if is_float(dtype) else np.exp(np.zeros(1, dtype)).dtype
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    if op in NORMS and data.draw(st.booleans()):
        axis = tuple(data.draw(st.lists(st.sampled_from(range(len(shape))), unique=True)))
    group = tuple(shape[each] for each in sorted(np.atleast_1d(axis).astype(int) % len(shape)))
    options = {}
    for name in {"layer_norm": ("weight", "bias"), "rms_norm": ("weight",)}.get(op, ()):
        if data.draw(st.booleans()):
            kind = data.draw(st.sampled_from([result_type, np.int8]))
            extents = data.draw(broadcasting_to(group))
            options[name] = laid_out(data, values(extents, kind, seed + len(name)))
    out = maybe_out(data, shape, result_type)
    reference = exact(op, x, axis, **options)

    for isa in each_isa():
        lw.set_num_threads(1)
        alone = call(op, x, axis, out=out, **options).copy()
        lw.set_num_threads(threads)
        result = call(op, x, axis, out=out, **options)
        assert result.dtype == result_type
        assert_close(result, reference, isa)
        if out is None:
            assert_same_order(result, np.empty_like(x))
        assert_result(result, alone, out, assert_same_bits, isa)


LONG = [
    ((300_007,), 0),
    ((3, 70_001), 1),
    ((70_001, 3), 0),
    ((4099, 70), 0),
    ((300, 1100), 0),
    ((333, 701), 0),
    ((9, 20_011), 1),
    ((40_000, 5), 1),
]


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize(("shape", "axis"), LONG)
def test_large_arrays_in_place_and_on_any_threads(op, shape, axis):
    for dtype in (np.float32, np.float16):
        x = np.sin(np.arange(np.prod(shape))).reshape(shape).astype(dtype)
        options = {"weight": values(shape[axis], dtype)} if op in NORMS else {}
        expected = call(op, x, axis, **options)
        assert_close(expected, exact(op, x, axis, **options))
        for threads in (1, 2, 3, 7):
            lw.set_num_threads(threads)
            moved = np.empty(x.size + threads, dtype)[threads:].reshape(shape)
            moved[...] = x
            assert call(op, moved, axis, out=moved, **options) is moved
            assert_same_bits(moved, expected, threads)


@pytest.mark.parametrize("op", NORMS)
@pytest.mark.parametrize("axis", [(0, 2, 3), (1, 2, 3), (3, 0), (0, 1), (-2, -1)])
@pytest.mark.parametrize("dtype", [np.float32, BFLOAT16])
def test_groups_of_several_long_axes(op, axis, dtype):
    x = values((17, 3, 45, 91), dtype)
    weight = values([x.shape[each] for each in sorted(np.mod(axis, 4))], dtype, 1)
    assert_close(call(op, x, axis, weight=weight), exact(op, x, axis, weight))


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("side", ["start", "end"])
def test_nothing_is_touched_past_either_end(op, side):
    for length in range(1, 71):
        for shape, axis in (((2, length), 1), ((5, length), 0)):
            x = guarded(values(shape), side)
            options = {"weight": guarded(values(shape[axis]), side)} if op in NORMS else {}
            out, reference = guarded(x, side), exact(op, x, axis, **options)
            for isa in each_isa():
                assert_close(call(op, x, axis, out=out, **options), reference, isa)


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("dtype", FLOAT_TYPES)
@pytest.mark.parametrize("special", [NAN, INF, -INF])
def test_a_special_value_at_each_position_affects_its_group_alone(op, dtype, special):
    for length in (3, 37):
        x = values((length + 2, length), dtype)
        x[range(length), range(length)] = special
        x[length] = special
        for isa in each_isa():
            assert_close(call(op, x), exact(op, x), isa)
            assert_close(call(op, x.T.copy(), 0), exact(op, x.T, 0), isa)


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("special", [NAN, INF, -INF])
def test_special_values_in_a_long_group(op, special):
    x = values(70_001)
    x[:40_000] = special
    assert_close(call(op, x), exact(op, x))


@pytest.mark.parametrize("repeats", [1, 8, 32])
def test_the_range_of_exp(isa, repeats):
    x = np.tile(np.float32([[900, 900, 700], [-INF, 5, 5], [3e38, -3e38, 3e38]]), repeats)
    expected = np.tile(np.float32([[0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]]), repeats) / repeats
    assert_same_bits(lw.softmax(x), expected)
    assert_same_bits(lw.log_softmax(np.float32([0, -1e4, -INF])), np.float32([0, -1e4, -INF]))


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e6), (np.float64, 1e14)])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_large_mean_costs_no_accuracy(isa, dtype, offset, axis):
    x = values((301, 77), dtype) + dtype(offset)
    assert_close(lw.layer_norm(x, axis=axis), exact("layer_norm", x, axis))
    assert not lw.layer_norm(np.full_like(x, offset / 3), axis=axis).any()


@pytest.mark.parametrize(("shape", "axis"), [((2**20,), 0), ((2**15, 16), 0)])
def test_long_sums_do_not_drift(isa, shape, axis):
    result = lw.rms_norm(np.full(shape, 0.1, np.float32), axis=axis, eps=0)
    assert abs(result - 1).max() < 3e-7


def test_half_types_do_not_overflow(isa):
    x = np.tile(np.float16([60000, -60000]), 32)
    assert_same_bits(lw.rms_norm(x), np.sign(x))
    assert_same_bits(lw.layer_norm(x), np.sign(x))


@pytest.mark.parametrize("op", OPS)
def test_unusual_inputs(op):
    row = values(40)
    for x in (np.broadcast_to(row, (20, 40)), np.tile(row, (20, 1)).astype(">f4")):
        for axis in (0, 1):
            assert_close(call(op, x, axis), exact(op, x, axis))
    for axis in (0, 1):
        assert call(op, np.zeros((4, 0)), axis).shape == (4, 0)
    x = values((2,) * 16)[(slice(None, None, -1), slice(None)) * 8]
    axis = 7 if op in SOFTMAXES else tuple(range(1, 16))
    assert_close(call(op, x, axis), exact(op, x, axis))


def test_weights_promote_and_python_scalars_are_weak():
    x = values((3, 8), np.float16)
    assert lw.layer_norm(x, np.ones(8, np.float32)).dtype == np.float32
    assert lw.layer_norm(x, None, np.ones(8, BFLOAT16)).dtype == np.float32
    assert lw.rms_norm(x, np.ones(8, np.int32)).dtype == np.float64
    assert_same_bits(lw.layer_norm(x, 2, 0.5), lw.layer_norm(x, np.float16(2), np.float16(0.5)))


def test_an_output_that_overlaps_an_input():
    x = values((41, 40))
    expected = lw.layer_norm(x[:-1], x[3], x[5])
    assert_same_bits(lw.layer_norm(x[:-1], x[3], x[5], out=x[1:]), expected)


@pytest.mark.parametrize("op", OPS)
def test_there_is_no_large_temporary(op):
    x = np.ones((2000, 1000), np.int16)[::-1].T
    out = np.empty(x.shape, np.float32)
    assert peak_allocation(lambda: call(op, x, out=out)) < 2**16


X = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("op", "options", "error", "message"),
    [
        ("softmax", {"axis": 2}, np.exceptions.AxisError, "rank 2, got axis 2"),
        ("softmax", {"x": X[0, 0]}, np.exceptions.AxisError, "rank 0, got axis -1"),
        ("softmax", {"axis": (0, 1)}, TypeError, "an integer for axis"),
        ("log_softmax", {"x": X.astype(complex)}, TypeError, "got complex128"),
        ("log_softmax", {"out": np.ones((2, 3))}, TypeError, "out of type float32"),
        ("softmax", {"out": X.T.copy()}, ValueError, r"out of shape \(2, 3\)"),
        ("layer_norm", {"axis": (1, -1)}, ValueError, "none repeated"),
        ("layer_norm", {"axis": None}, TypeError, "an integer for axis"),
        ("layer_norm", {"weight": X[:, 0]}, ValueError, r"weight to .* \(3,\), got \(2,\)"),
        ("layer_norm", {"bias": X}, ValueError, r"bias to .* \(3,\), got \(2, 3\)"),
        ("rms_norm", {"weight": ["a"]}, TypeError, "weight of a bool, integer or float type"),
        ("rms_norm", {"eps": -1}, ValueError, "eps to be finite and not negative, got -1"),
        ("rms_norm", {"eps": NAN}, ValueError, "eps to be finite"),
        ("rms_norm", {"eps": "small"}, TypeError, "a real number for eps, got str"),
    ],
)
def test_bad_arguments(op, options, error, message):
    out = np.zeros_like(X)
    with pytest.raises(error, match=rf"\[{op}\] expected .*{message}"):
        getattr(lw, op)(**{"x": X, "out": out} | options)
    assert not out.any()


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("length", [63, 64, 71, 167, 512, 543, 1057])
def test_rows_that_overlap_do_not_affect_one_another(isa, op, dtype, length):
    x = values((19, length), dtype)
    x[1] += np.linspace(0, 50, length)  # Its first elements say little of its mean.
    x[2, :32] += 1e4
    x[3] = 1e6 / 3
    x[4] += 1e6
    x[5, -1], x[7, 0], x[8, 50], x[9], x[18, -2] = NAN, INF, -INF, -INF, NAN
    names = {"layer_norm": ("weight", "bias"), "rms_norm": ("weight",)}.get(op, ())
    for chosen in {names, names[:1], names[1:]}:
        options = {name: guarded(values(length, dtype, len(name)), "end") for name in chosen}
        together = call(op, guarded(x, "end"), out=guarded(x, "start"), **options)
        assert_close(together, exact(op, x, **options))
        assert_same_bits(np.stack([call(op, row, **options) for row in x]), together)
        in_place = guarded(x, "start")
        assert_same_bits(call(op, in_place, out=in_place, **options), together)
