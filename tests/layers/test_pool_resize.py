import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lanewise as lw
from support import (
    FLOAT_TYPES,
    assert_same_bits,
    each_isa,
    guarded,
    laid_out,
    random_bits,
    shapes,
    sliding,
)
from support.products import assert_close, channels_last, check_everywhere, image_laid_out, normal


def draw_pool(data, dtype, widest_dilation):
    draw = data.draw
    rank = draw(st.integers(1, 3))

    def per_axis(low, high):
        return tuple(draw(st.integers(low, high)) for _ in range(rank))

    size, dilation = per_axis(1, 4), per_axis(1, widest_dilation)
    padding = [(draw(st.integers(0, k - 1)), draw(st.integers(0, k - 1))) for k in size]
    extents = np.maximum(per_axis(1, [0, 700, 50, 9][rank]), np.multiply(size, dilation))
    shape = (draw(st.integers(1, 2)), draw(st.sampled_from([1, 3, 16, 37])), *extents)
    x = random_bits(shape, dtype) if dtype.kind in "iu" else normal(shape, dtype)
    options = {"stride": per_axis(1, 4), "padding": padding, "ceil_mode": draw(st.booleans())}
    return image_laid_out(data, x), size, dilation, options


@settings(max_examples=settings().max_examples * 2)
@given(st.data(), st.sampled_from([*FLOAT_TYPES, *map(np.dtype, ("u1", "i2", "i4"))]))
def test_max_pool(data, dtype):
    x, size, dilation, options = draw_pool(data, dtype, 2)
    expected = sliding.pool(x, size, dilation=dilation, **options).astype(dtype)
    check_everywhere(
        data,
        lambda out: lw.max_pool(x, size, dilation=dilation, **options, out=out),
        expected,
        dtype,
        assert_same_bits,
    )


@settings(max_examples=settings().max_examples * 2)
@given(st.data(), st.sampled_from(FLOAT_TYPES), st.booleans())
def test_avg_pool(data, dtype, counts_padding):
    x, size, dilation, options = draw_pool(data, dtype, 1)
    options["count_include_pad"] = counts_padding
    expected = sliding.pool(x, size, dilation=dilation, **options)
    check_everywhere(data, lambda out: lw.avg_pool(x, size, **options, out=out), expected, dtype)


def test_a_last_window_past_the_padding(isa):
    x, options = [[[3.0, 6, 9, 12]]], {"stride": 2, "padding": 1, "ceil_mode": True}
    assert lw.avg_pool(x, 3, **options).tolist() == [[[3, 9, 6]]]
    assert lw.avg_pool(x, 3, **options, count_include_pad=False).tolist() == [[[4.5, 9, 12]]]


def test_max_pool_passes_nan_on(isa):
    x = np.float32([[[np.nan, 1, 2, np.nan, -np.inf, -np.inf]]])
    assert_same_bits(lw.max_pool(x, 2), np.float32([[[np.nan, np.nan, -np.inf]]]))


def within_a_half(actual, expected, note):
    limits = np.iinfo(actual.dtype)
    error = np.abs(actual - expected.clip(limits.min, limits.max))
    assert error.max(initial=0) <= 0.5 + 1e-6 * limits.max, note


def assert_interpolated(actual, expected, note):
    if actual.dtype != np.float64:
        return assert_close(actual, expected, note)
    # A position far along an axis has itself lost some bits.
    return np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-11, err_msg=note)


@settings(max_examples=settings().max_examples * 4)
@given(
    st.data(),
    shapes(min_rank=1, max_rank=4, max_size=100_000, empty=False).filter(lambda s: max(s) < 2000),
    st.sampled_from([*FLOAT_TYPES, *map(np.dtype, ("u1", "u1", "i2"))]),
    st.sampled_from(["nearest", "linear", "cubic"]),
)
def test_resize(data, shape, dtype, mode):
    draw = data.draw
    axes = draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, max_size=3, unique=True))
    size = [draw(st.integers(1, 2 * shape[axis] + 3)) for axis in axes]
    flags = {
        name: mode != "nearest" and draw(st.booleans()) for name in ("antialias", "align_corners")
    }
    x = laid_out(data, random_bits(shape, dtype) if dtype.kind in "iu" else normal(shape, dtype))
    expected = sliding.resize(x, size, axes, mode, **flags)
    check_everywhere(
        data,
        lambda out: lw.resize(x, size, axes=axes, mode=mode, **flags, out=out),
        expected,
        dtype,
        within_a_half if dtype.kind in "iu" else assert_interpolated,
    )


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("size", [(97, 131), (50, 100), (700, 1500)])
@pytest.mark.parametrize("side", ["start", "end"])
def test_a_photograph_in_tiles(mode, size, side):
    x = guarded(random_bits((360, 1001, 3), "u1"), side)
    out = guarded(np.zeros((*size, 3), "u1"), side)
    expected = sliding.resize(x, size, (0, 1), mode, mode == "cubic", False)
    for isa in each_isa():
        out[:] = 0
        lw.resize(x, size, axes=(0, 1), mode=mode, antialias=mode == "cubic", out=out)
        within_a_half(out, expected, isa)


@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize("channels", [2, 3, 4])
@pytest.mark.parametrize("size", [(1, 1), (7, 9), (10, 70), (31, 203)])
@pytest.mark.parametrize("side", ["start", "end"])
def test_an_image_of_pixels_has_the_bits_of_its_planes(isa, dtype, channels, size, side):
    x = guarded(random_bits((13, 100, channels), "u1").astype(dtype), side)
    planes = lw.resize(np.moveaxis(x, 2, 0).copy(), size, axes=(1, 2), mode="cubic")
    dense = guarded(np.zeros((*size, channels), dtype), side)
    for out in (dense, np.asfortranarray(dense)):
        lw.resize(x, size, axes=(0, 1), mode="cubic", out=out)
        np.testing.assert_array_equal(out, np.moveaxis(planes, 0, 2))


@pytest.mark.parametrize("dtype", ["u1", "f4"])
@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("channels", [2, 3, 4])
def test_thumbnails_have_the_bits_of_one_axis_after_the_other(isa, dtype, mode, channels):
    x = guarded(random_bits((2, 40, 200, channels), "u1").astype(dtype))
    options = {"mode": mode, "align_corners": True}
    rows = lw.resize(x.astype("f4"), 7, axes=1, **options)
    expected = lw.resize(rows, 20, axes=2, **options)
    expected = expected.round().clip(0, 255).astype(dtype) if dtype == "u1" else expected
    assert_same_bits(lw.resize(x, (7, 20), axes=(1, 2), **options), expected)


@pytest.mark.parametrize("threads", [1, 7])
@pytest.mark.parametrize("shape", [(1, 19, 120, 131), (70, 40, 30, 30), (1, 40, 9000)])
def test_the_edges_of_large_images(isa, threads, shape):
    lw.set_num_threads(threads)
    x, rank = channels_last(normal(shape)), len(shape) - 2
    expected = sliding.pool(x, [3] * rank, [1] * rank, [(1, 1)] * rank, [1] * rank, False, False)
    assert_close(lw.avg_pool(x, 3, stride=1, padding=1, count_include_pad=False), expected)


def test_a_large_window_may_cover_the_input_from_every_pixel():
    x = normal((1, 1, 150, 150))
    y = lw.max_pool(x, 299, stride=149, padding=149)
    assert y.tolist() == np.full((1, 1, 2, 2), x.max()).tolist()


def test_nearest_breaks_ties_upward():
    assert lw.resize(np.arange(14), 3, axes=0, mode="nearest").tolist() == [2, 7, 11]


IMAGE = np.ones((1, 1, 4, 4))


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: lw.max_pool(IMAGE, 5), ValueError, "no larger"),
        (lambda: lw.max_pool(IMAGE, 0), ValueError, "size from 1"),
        (lambda: lw.max_pool(IMAGE, 2, padding=2), ValueError, "narrower than the window"),
        (lambda: lw.max_pool(IMAGE, 2**20, padding=2**19), ValueError, "2\\^24"),
        (lambda: lw.avg_pool(IMAGE, 257, padding=128), ValueError, "8 for each pixel"),
        (lambda: lw.max_pool(IMAGE, 2.5), TypeError, "size"),
        (lambda: lw.max_pool(IMAGE.astype("i8"), 2), TypeError, "32 bits"),
        (lambda: lw.avg_pool(IMAGE.astype("u1"), 2), TypeError, "floats"),
        (lambda: lw.resize(IMAGE, 0, axes=2), ValueError, "from 1"),
        (lambda: lw.resize(IMAGE, (2, 2), axes=2), ValueError, "one size"),
        (lambda: lw.resize(IMAGE, 2, axes=(3, -1)), ValueError, "none repeated"),
        (lambda: lw.resize(IMAGE, 2, axes=4), ValueError, "axis"),
        (lambda: lw.resize(IMAGE, 2, axes=2, mode="area"), ValueError, "cubic"),
        (lambda: lw.resize(IMAGE, 2, axes=2, mode="nearest", antialias=True), ValueError, "linear"),
        (lambda: lw.resize(IMAGE.astype("i8"), 2, axes=2), TypeError, "16 bits"),
    ],
)
def test_bad_calls_name_their_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()
