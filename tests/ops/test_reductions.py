"""sum, mean, var, std, max, min, argmax, argmin, any and all."""

import math
import warnings
from fractions import Fraction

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
    Layout,
    assert_same_bits,
    assert_same_order,
    each_isa,
    guarded,
    is_float,
    laid_out,
    maybe_out,
    peak_allocation,
    random_values,
    seeds,
    shapes,
    shapes_of_all_sizes,
    thread_counts,
)

SUMS = ("sum", "mean", "var", "std")
EXTREMES = ("max", "min")
INDICES = ("argmax", "argmin")
OPS = (*SUMS, *EXTREMES, *INDICES, "any", "all")


def rounds(op, dtype):
    return op in SUMS and (op != "sum" or is_float(dtype))


def sample(op, shape, dtype, seed=0):
    """Values for which the result depends on every element, as far as `op` allows."""
    rng = np.random.default_rng(seed)
    if op in ("any", "all"):
        values = random_values(shape, dtype, seed)
        is_rare = rng.random(shape) < rng.choice([0.3, 0.02, 1 / max(values.size, 1)])
        values[values == 0] = 1
        values[is_rare == (op == "all")] = 0
        return values
    specials = not rounds(op, dtype) and (not is_float(dtype) or seed % 2 == 1)
    return random_values(shape, dtype, seed, specials=specials)


def reference(op, x, axis=None, **options):
    """NumPy's result, in float64 for floats."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        wide = x.astype(np.float64) if is_float(x.dtype) else x
        result = np.asarray(getattr(np, op)(wide, axis, **options))
        if op in EXTREMES and is_float(x.dtype):
            some_or_all = np.all if op == "max" else np.any
            zero = np.where(some_or_all(np.signbit(wide), axis, **options), -0.0, 0.0)
            result = np.where(result == 0, zero, result)
        return result


def assert_matches(result, op, x, axis=None, **options):
    exact = reference(op, x, axis, **options)
    dtype = x.dtype if is_float(x.dtype) and exact.dtype.kind == "f" else exact.dtype
    note = f"{op} of {x.dtype} {x.shape} {x.strides} over {axis} on {lw.get_isa()}"
    with np.errstate(all="ignore"):
        expected = exact.astype(dtype)
        if not rounds(op, x.dtype):
            return assert_same_bits(result, expected, note)
        assert (result.dtype, result.shape) == (dtype, exact.shape), note
        # A sum's error is relative to the sum of the magnitudes.
        size = reference(op, np.abs(x.astype(np.float64)), axis, **options)
        size = size if op in ("sum", "mean") else exact
        info = ml_dtypes.finfo(dtype)
        unit = 2.0**-43 if dtype == np.float64 else 2.0**-21  # NumPy's own sums err too.
        allowed = size * unit + np.abs(exact) * float(info.eps) + float(info.smallest_subnormal)
        if op in ("var", "std") and dtype == np.float64:
            # Both sides round their mean, so even equal numbers may deviate from it a little.
            drift = (
                8
                * info.eps
                * np.abs(reference("mean", x, axis, keepdims=options.get("keepdims", False)))
            )
            allowed = allowed + (drift**2 if op == "var" else drift)
        is_close = np.abs(np.asarray(result, np.float64) - exact) <= allowed
        is_same = (result == expected) | (np.isnan(result) & np.isnan(expected))
    assert (is_close | is_same).all(), note
    return None


def axes_for(op, rank):
    one = st.integers(-rank, rank - 1) if rank else st.nothing()
    if op in INDICES:
        return one | st.none()
    return one | st.lists(one, max_size=rank, unique_by=lambda a: a % rank).map(tuple) | st.none()


@pytest.mark.parametrize("op", OPS)
@given(st.data(), shapes() | shapes_of_all_sizes, st.sampled_from(NUMERIC_TYPES), seeds)
def test_any_shape_layout_and_axes(op, data, shape, dtype, seed):
    x = laid_out(data, sample(op, shape, dtype, seed))
    if shape and data.draw(st.integers(0, 7)) == 7:
        x = np.broadcast_to(x[..., :1], shape)
    axis = data.draw(axes_for(op, len(shape)))
    options = {"keepdims": data.draw(st.booleans())}
    if op in ("var", "std"):
        options["ddof"] = data.draw(st.sampled_from([0, 1, 0.5]))
    try:
        like = reference(op, x, axis, **options)
    except ValueError:
        with pytest.raises(ValueError, match=rf"\[{op}\] expected an element along axis"):
            getattr(lw, op)(x, axis, **options)
        return
    lw.set_num_threads(data.draw(thread_counts))
    for _ in each_isa():
        result = getattr(lw, op)(x, axis, **options)
        assert isinstance(result, np.ndarray if like.ndim else np.generic)
        assert_matches(result, op, x, axis, **options)
    if (out := maybe_out(data, like.shape, result.dtype)) is not None:
        assert getattr(lw, op)(x, axis, **options, out=out) is out
        assert_same_bits(out, result)
        Layout.assert_gaps_untouched(out)


@pytest.mark.parametrize("dtype", NUMERIC_TYPES, ids=str)
@pytest.mark.parametrize("op", OPS)
def test_every_type_in_every_loop(op, dtype):
    for seed, shape in enumerate(
        [(70, 2), (701, 3), (70, 4), (70, 6), (70, 40), (270, 67), (2, 17_001)]
    ):
        x = sample(op, shape, dtype, seed)
        for axis in (0, 1):
            for _ in each_isa():
                assert_matches(getattr(lw, op)(x, axis), op, x, axis)


@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
@pytest.mark.parametrize(
    ("shape", "axis", "key"),
    [
        ((600_011,), None, ...),
        ((200_003, 3), 0, ...),
        ((17_001, 60), 0, ...),
        ((200_003, 4), 0, np.s_[::-1, :3]),
        ((200_003, 4), None, np.s_[:, :3]),
        ((3, 200_003), 1, ...),
        ((21, 30_011), 1, ...),
        ((601, 1030), 0, ...),
        ((701, 900), None, np.s_[::-1, 1:]),
        ((2, 110_003, 3), 1, ...),
        ((37, 19, 901), (0, 2), ...),
        ((301, 700, 3), (0, 1), np.s_[:, 5:]),
        ((150, 2, 400, 2, 3), (1, 3), ...),
    ],
    ids=str,
)
def test_threads_and_addresses_change_no_bits(shape, axis, key, dtype):
    for op in ("sum", "std", "min", "argmax", "any"):
        if op in INDICES and isinstance(axis, tuple):
            continue
        values = sample(op, shape, dtype, seed=2)
        x = values[key]
        lw.set_num_threads(1)
        alone = getattr(lw, op)(x, axis)
        if dtype != "f8" or op not in SUMS:  # Over so many rows, NumPy's float64 sums drift.
            assert_matches(alone, op, x, axis)
        rank = len(shape)
        moved = Layout(tuple(range(rank)), (1,) * rank, (0,) * rank, offset=3).of(values)[key]
        for threads in (2, 3, 7):
            lw.set_num_threads(threads)
            assert_same_bits(getattr(lw, op)(moved, axis), alone, f"{op} on {threads} threads")


@pytest.mark.parametrize("shape", [(24, 11_001), (77, 3_500), (200, 1_400), (1_031, 270)])
def test_columns_read_in_bands(isa, shape):
    x = np.random.default_rng(0).integers(-99, 99, shape).astype(np.float32)  # Sums are exact.
    for view in (guarded(x, "end"), x[::-1, 3:]):
        for op in ("sum", "mean", "max", "min"):
            assert_same_bits(getattr(lw, op)(view, 0), getattr(np, op)(view, 0), op)


@pytest.mark.parametrize("shape", [(5, 3), (77, 9), (531, 1_030), (9_001, 3), (70_001, 5)])
def test_float32_columns_summed_in_float64(isa, shape):
    x = guarded(np.random.default_rng(0).normal(1e3, 1, shape).astype(np.float32), "end")
    for view in (x, x[::-1, 1:], x[:, ::2]):
        exact = view.astype(np.float64)
        np.testing.assert_allclose(lw.sum(view, 0, dtype=np.float64), exact.sum(0), rtol=1e-14)
        lw.set_num_threads(1)
        alone = lw.var(view, 0)
        np.testing.assert_allclose(alone, exact.var(0), rtol=2**-23)
        for threads in (2, 64):
            lw.set_num_threads(threads)
            assert_same_bits(lw.var(view, 0), alone)


@pytest.mark.parametrize("dtype", ["f8", "f2", "u1", "i4", "?"])
@pytest.mark.parametrize(
    "shape",
    [(8, 9), (14, 47, 362), (100, 3_001), (9, 40_000), (300, 7, 300), (3, 5, 700, 4)],
    ids=str,
)
def test_searches_of_whole_arrays_out_of_c_order(isa, shape, dtype):
    rng = np.random.default_rng(0)
    x = np.zeros(shape, dtype, order="F")
    for rare in (0, 1, 1, np.nan if is_float(x.dtype) else 1):  # Each adds ties.
        x[tuple(rng.integers(0, extent, 3) for extent in shape)] = rare
        for view in (x, x[::-1], x[..., ::-1], x[:, 1:], x.swapaxes(1, -1)):
            for threads in (1, 3):
                lw.set_num_threads(threads)
                assert lw.argmax(view) == np.argmax(view)
    flipped = ~x if dtype == "?" else 1 - x
    assert lw.argmin(flipped) == np.argmin(flipped)


@pytest.mark.parametrize(("dtype", "channels", "mib"), [("f4", 3, 24), ("f8", 4, 8), ("u1", 2, 8)])
def test_pixels_read_in_bands(dtype, channels, mib):
    pixels = (mib << 20) // (channels * np.dtype(dtype).itemsize) + 1_001
    x = guarded(np.random.default_rng(0).integers(0, 99, (pixels, channels)).astype(dtype), "end")
    planes = x.T.copy()
    for op in ("sum", "mean", "max", "argmin"):
        expected = getattr(np, op)(planes, 0)
        for threads in (1, 3):
            lw.set_num_threads(threads)
            out = guarded(np.zeros_like(expected), "end")
            assert_same_bits(getattr(lw, op)(x, 1, out=out), expected, op)
        assert_same_bits(getattr(lw, op)(x, 1), expected, op)


def test_thread_count_on_each_isa(isa):
    x = np.sin(np.arange(300_007)).astype(np.float32)
    sums = set()
    for threads in (1, 2, 3, 7):
        lw.set_num_threads(threads)
        sums.add(lw.sum(x).tobytes())
    assert len(sums) == 1


@pytest.mark.parametrize("dtype", NUMERIC_TYPES, ids=str)
@pytest.mark.parametrize("op", ["sum", "mean"])
def test_dtype_casts_each_element_first(op, dtype):
    values = np.random.default_rng(0).uniform(0, 6, (300, 5))
    for source in NUMERIC_TYPES:
        x = values.astype(source)
        cast = x.astype(dtype)
        for axis in (0, 1, None):
            result = getattr(lw, op)(x, axis, dtype=dtype)
            if is_float(dtype):
                assert_matches(result, op, cast, axis)
            else:
                assert_same_bits(result, getattr(np, op)(cast, axis, dtype), source)


@pytest.mark.parametrize("op", OPS)
def test_memory_order_is_numpys(op):
    x = np.ones((3, 4, 5, 6), np.float32).transpose(2, 0, 3, 1)
    for axis in range(4):
        for keepdims in (False, True):
            expected = getattr(np, op)(x, axis, keepdims=keepdims)
            assert_same_order(getattr(lw, op)(x, axis, keepdims=keepdims), expected)


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_nan_at_every_place(isa, dtype):
    for length in (2, 3, 4, 37, 150):
        x = np.tile(np.arange(length), (length, 1)).astype(dtype)
        np.fill_diagonal(x, np.nan)
        x[::2, -1] = -np.nan  # A later one, with the other sign.
        for matrix, axis in ((x, 1), (x.T.copy(), 0)):
            for op in EXTREMES:
                assert np.isnan(getattr(lw, op)(matrix, axis)).all()
            for op in INDICES:
                assert getattr(lw, op)(matrix, axis).tolist() == list(range(length))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_column_searches_among_ties_and_rare_specials(isa, dtype):
    rng = np.random.default_rng(0)
    for cols in (3, 9, 17, 31, 67, 130):
        for share in (0.002, 0.02, 0.2):
            # A gap after each row keeps narrow rows from being folded.
            x = rng.choice([-0.0, 0.0, -1.0, -2.0], (43, cols + 1)).astype(dtype)[:, :cols]
            is_special = rng.random(x.shape) < share
            x[is_special] = rng.choice([np.nan, np.inf, -np.inf], is_special.sum())
            assert_same_bits(lw.argmax(x, 0), x.argmax(0))
            np.negative(x, out=x)
            assert_same_bits(lw.argmin(x, 0), x.argmin(0))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_long_row_searches_among_ties_and_rare_specials(isa, dtype):
    rng = np.random.default_rng(0)
    for cols in (131, 777, 5_000):
        for specials in ([np.nan], [np.inf, -np.inf], [np.nan, np.inf, -np.inf]):
            x = rng.choice([-0.0, 0.0, -1.0, -2.0], (43, cols)).astype(dtype)
            is_special = rng.random(x.shape) < np.geomspace(1e-4, 0.5, 43)[:, None]
            x[is_special] = rng.choice(specials, is_special.sum())
            assert_same_bits(lw.argmax(x, 1), x.argmax(1))
            assert_same_bits(lw.argmin(-x, 1), (-x).argmin(1))


def test_infinities(isa):
    x = np.full((37, 37), -np.inf, np.float32)
    for axis in (0, 1, None):
        assert np.all(lw.max(x, axis) == -np.inf)
        assert np.all(lw.argmax(x, axis) == 0)
        assert np.all(lw.argmin(-x, axis) == 0)
    for dtype in (np.float32, np.float64):
        long = np.ones(5000, dtype)
        long[7] = np.inf
        assert lw.sum(long) == lw.mean(long) == np.inf
        assert np.isnan(lw.var(long))
        long[4000] = -np.inf
        assert np.isnan(lw.sum(long))


@pytest.mark.parametrize("dtype", FLOAT_TYPES, ids=str)
def test_sign_of_zero(isa, dtype):
    for length in (*range(1, 71), 2100):
        one_positive = np.where(np.eye(length)[-70:], 0.0, -0.0).astype(dtype)
        for x, axis in ((one_positive, 1), (one_positive.T.copy(), 0)):
            assert not np.signbit(lw.max(x, axis)).any()
            assert np.signbit(lw.min(-x, axis)).all()
            assert np.signbit(lw.max(-np.abs(x), axis)).all()
            assert not np.signbit(lw.sum(-np.abs(x), axis)).any()
            assert not lw.argmax(x, axis).any()
            assert not lw.argmin(-x, axis).any()


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f4", "i8"])
def test_the_first_of_two_extremes_is_found_anywhere(dtype):
    x = np.zeros(3 * 250_000, dtype)
    for place in (0, 255, 256, 8191, 8192, 70_001, 400_000, x.size - 4):
        x[[place, place + 3, -1]] = 1
        for threads in (1, 3):
            lw.set_num_threads(threads)
            assert lw.argmax(x) == place
            assert lw.argmin(x == 0) == place
            assert lw.argmax(x > 1) == 0
            for shape, axis in (((-1, 3), 0), ((3, -1), 1), ((1000, -1), 0)):
                assert_same_bits(lw.argmax(x.reshape(shape), axis), x.reshape(shape).argmax(axis))
            for view in (x[::-1], x.reshape(1000, -1).T):
                assert lw.argmax(view) == view.argmax()
        x[:] = 0


def test_long_sums(isa):
    x = np.ones((4097, 3), np.float32)
    x[0] = 2**24
    np.testing.assert_allclose(lw.sum(x, 0), 16_781_312, rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((10**7,), 0), ((10**6, 3), 0), ((10**5, 70), 0), ((10**5, 2, 20), (0, 2))],
    ids=str,
)
def test_error_does_not_grow_with_length(isa, dtype, shape, axis):
    x = np.broadcast_to(np.full(shape[1:], 0.1, dtype), shape)
    result = lw.sum(x, axis)
    exact = float(Fraction(float(dtype(0.1))) * (x.size // result.size))
    np.testing.assert_allclose(result, exact, rtol=8 * np.finfo(dtype).eps)


def test_variance_beside_a_large_mean(isa):
    noise = np.random.default_rng(0).integers(-3, 4, (100_000, 3))
    for dtype, mean in ((np.float32, 1e7), (np.float64, 1e9), (np.int64, 10**9)):
        for axis in (0, 1, None):
            result = lw.var((noise + mean).astype(dtype), axis)
            rtol = 1e-7 if dtype == np.float32 else 1e-10
            np.testing.assert_allclose(result, noise.var(axis), rtol=rtol)
    assert lw.var(np.full(1000, 0.1, np.float32)) == 0


def test_half_types_do_not_overflow_on_the_way(isa):
    assert_same_bits(lw.mean(np.full(64, 60000, np.float16)), np.float16(60000))
    assert_same_bits(lw.std(np.float16([60000, -60000])), np.float16(60000))
    assert lw.sum(np.ones((4096, 3), BFLOAT16), 0).tolist() == [4096] * 3


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"])
def test_sums_of_the_largest_integers(isa, dtype):
    for value in (np.iinfo(dtype).min, np.iinfo(dtype).max):
        x = np.broadcast_to(np.full(70, value, dtype), (70_000, 70))
        total = np.full(70_000, value, dtype).sum()
        assert_same_bits(lw.sum(x, 0), np.full(70, total))
        np.testing.assert_allclose(lw.mean(x, 0), float(value), rtol=1e-15)


def test_past_two_to_the_31_elements():
    ones = np.broadcast_to(np.ones(2**16 + 1, np.uint8), (2**15, 2**16 + 1))
    assert lw.sum(ones) == ones.size
    last = np.zeros(2**16 + 2**15, np.uint8)
    last[-1] = 1
    windows = np.lib.stride_tricks.sliding_window_view(last, 2**16 + 1)
    assert lw.argmax(windows) == windows.size - 1 > 2**31


def test_any_non_zero_byte_is_true(isa):
    raw = np.tile(np.uint8([0, 2, 255, 128, 1]), (40, 14))
    for x in (raw, raw[:, 1:5], raw.T):
        for op in OPS:
            for axis in (0, 1, None):
                function = getattr(lw, op)
                expected = function(np.array(x != 0), axis)
                if rounds(op, bool):
                    np.testing.assert_allclose(function(x.view(bool), axis), expected)
                else:
                    assert_same_bits(function(x.view(bool), axis), expected)


def test_empty_axes():
    x = np.zeros((4, 0), np.float32)
    assert_same_bits(lw.sum(x, 1), np.zeros(4, np.float32))
    assert (lw.any(x, 1).tolist(), lw.all(x, 1).tolist()) == ([False] * 4, [True] * 4)
    for op in (lw.mean, lw.var, lw.std):
        assert np.isnan(op(x, 1)).all()
        assert np.isnan(op(x.astype(np.uint8)))
    for op in (*EXTREMES, *INDICES):
        assert getattr(lw, op)(x, 0).shape == (0,)
        with pytest.raises(ValueError, match=rf"\[{op}\] .* axis 1, got x of shape \(4, 0\)"):
            getattr(lw, op)(x, 1)


def test_ddof_that_leaves_no_divisor():
    assert lw.var([1, 2], ddof=2) == lw.var([1, 2], ddof=5) == math.inf
    assert np.isnan(lw.var([1], ddof=1))


def test_zero_strides_and_other_inputs():
    x = np.broadcast_to(np.float32([2, 5, 9]), (4, 3))
    assert lw.sum(x, 0).tolist() == [8, 20, 36]
    assert_same_bits(lw.sum(np.array([0.5, -8, 96], ">f4")), np.float32(88.5))
    assert_same_bits(lw.max(3), np.int64(3))
    assert_same_bits(
        lw.sum(np.ones((2,) * 16, bool), tuple(range(0, 16, 2))), np.full((2,) * 8, 256)
    )


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
@pytest.mark.parametrize("side", ["start", "end"])
def test_no_access_past_either_end(isa, dtype, side):
    for length in (*range(1, 10), 15, 17, 31, 33, 65, 70):
        for shape, axis, step in (((3, length), 0, 1), ((3, length), 1, 2), ((length, 3), 1, 1)):
            x = guarded(random_values(shape, dtype, specials=False), side, step)
            for op in ("sum", "max", "argmin"):
                expected = getattr(lw, op)(x, axis)
                out = guarded(np.zeros_like(expected), side)
                assert_same_bits(getattr(lw, op)(x, axis, out=out), expected)


def test_out_may_overlap_the_input():
    x = np.arange(20 * 70, dtype=np.float32).reshape(20, 70)
    expected = x.sum(0)
    lw.sum(x, 0, out=x[-1])
    assert_same_bits(x[-1], expected)


@pytest.mark.parametrize("op", OPS)
def test_no_temporary_of_the_inputs_size(op):
    x = np.ones((1000, 2000), np.float16)[:, ::2]
    assert peak_allocation(lambda: getattr(lw, op)(x, 0)) < x.nbytes / 20


@pytest.mark.parametrize("op", OPS)
def test_primitive_gives_what_the_function_gives(op):
    extra = {"sum": {"dtype": np.dtype("f8")}, "std": {"ddof": 1}}.get(op, {})
    for shape in ((5, 7, 3), (400, 201, 3)):
        x = sample(op, shape, np.float32)
        for options in (
            {},
            {"axis": -2, "keepdims": True},
            {"axis": 0 if op in INDICES else (0, 1)},
        ):
            primitive = lw.Primitive(op.capitalize(), options | extra)
            expected = getattr(lw, op)(x, **options, **extra)
            assert_same_bits(primitive(x), expected)
            known = lw.TensorDesc(shape, x.dtype)
            assert primitive.infer(known) == [lw.TensorDesc(expected.shape, expected.dtype)]


def test_inference_keeps_what_is_known():
    def shape_after(name, shape, **attributes):
        return lw.Primitive(name, attributes).infer(lw.TensorDesc(shape, "uint8"))[0].shape

    assert shape_after("Max", (None, 5, None), axis=-1) == (None, 5)
    assert shape_after("Mean", (None, 5, None), axis=(0, 1), keepdims=True) == (1, 1, None)
    assert shape_after("Sum", None) == ()
    assert shape_after("Sum", None, axis=0) is None
    with pytest.raises(ValueError, match="an element along axis 1"):
        shape_after("Argmin", (None, 0))
    with pytest.raises(TypeError, match="got ddof"):
        shape_after("Sum", (3,), ddof=1)


X = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("op", "x", "options", "error", "message"),
    [
        ("sum", X, {"axis": 2}, np.exceptions.AxisError, "rank 2, got axis 2"),
        ("max", X, {"axis": (0, -3)}, np.exceptions.AxisError, "got axis -3"),
        ("mean", X, {"axis": (1, -1)}, ValueError, r"none repeated, got \(1, -1\)"),
        ("any", X, {"axis": 1.0}, TypeError, "an integer for axis, got float"),
        ("all", X, {"axis": [0]}, TypeError, "an integer for axis, got list"),
        ("argmax", X, {"axis": (0,)}, TypeError, "an integer for axis, got tuple"),
        ("sum", X, {"dtype": "c8"}, TypeError, "for dtype, got complex64"),
        ("sum", X, {"dtype": "nonsense"}, TypeError, "a data type for dtype, got 'nonsense'"),
        ("var", X, {"ddof": "1"}, TypeError, "a real number for ddof, got str"),
        ("min", X.astype("c8"), {}, TypeError, "got complex64"),
        ("sum", np.ma.array(X), {}, TypeError, "masked"),
        ("sum", X, {"out": np.zeros(())}, TypeError, "out of type float32, got float64"),
        ("std", X, {"axis": 0, "out": X[:, 0].copy()}, ValueError, r"shape \(3,\), got \(2,\)"),
        ("sum", X, {"axis": 0, "out": np.broadcast_to(X[0], 3)}, ValueError, "writable"),
        (
            "sum",
            X,
            {"axis": 0, "out": np.ndarray(3, np.float32, bytearray(4), strides=(0,))},
            ValueError,
            "overlap itself",
        ),
    ],
)
def test_bad_arguments(op, x, options, error, message):
    with pytest.raises(error, match=rf"\[{op}\] .*{message}"):
        getattr(lw, op)(x, **options)
