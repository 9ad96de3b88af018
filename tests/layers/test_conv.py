import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import lanewise as lw
from lanewise import core
from support import FLOAT_TYPES, guarded, laid_out, sliding
from support.products import assert_close, channels_last, check_everywhere, image_laid_out, normal

float_types = st.sampled_from([np.dtype("f4"), *FLOAT_TYPES])


def draw_call(data, dtype, is_transposed):
    draw = data.draw
    rank = draw(st.integers(1, 3))

    def per_axis(low, high):
        return tuple(draw(st.integers(low, high)) for _ in range(rank))

    groups = draw(st.sampled_from([1, 1, 2, 19]))
    inputs = draw(st.sampled_from([1, 1, 0, 2, 3, 17, 90] if groups < 3 else [1, 1, 2]))
    outputs = draw(st.sampled_from([1, 2, 5, 16, 70] if groups < 3 else [1, 1, 3]))
    is_pointwise = draw(st.integers(0, 5)) == 0
    window, stride, dilation = (per_axis(1, 1 if is_pointwise else n) for n in (4, 3, 3))
    padding = tuple(per_axis(0, 0 if is_pointwise else 3) for _ in range(2))
    options = {
        "stride": stride,
        "padding": tuple(zip(*padding, strict=True)),
        "dilation": dilation,
        "groups": groups,
    }
    spans = (np.array(window) - 1) * dilation + 1
    extents = np.array(per_axis(1, [0, 90, 22, 6][rank]))
    if is_transposed:
        options["output_padding"] = tuple(draw(st.integers(0, s - 1)) for s in stride)
        assume(((extents - 1) * stride + spans > np.sum(padding, 0)).all())
        filters = (inputs * groups, outputs)
    else:
        extents = np.maximum(extents, spans - np.sum(padding, 0))
        filters = (outputs * groups, inputs)
    x = image_laid_out(data, normal((draw(st.integers(1, 2)), inputs * groups, *extents), dtype))
    weight = image_laid_out(data, normal((*filters, *window), dtype, 1))
    bias = laid_out(data, normal(outputs * groups, dtype, 2)) if draw(st.booleans()) else None
    return (x, weight, bias), options


@settings(max_examples=settings().max_examples * 4)
@given(st.data(), float_types, st.sampled_from([None, "relu6", "tanh"]))
def test_conv(data, dtype, activation):
    arrays, options = draw_call(data, dtype, is_transposed=False)
    expected = sliding.conv(*arrays, **options)
    scale = np.abs(expected).max(initial=1)
    if activation:
        expected = np.tanh(expected) if activation == "tanh" else expected.clip(0, 6)

    def compare(actual, wanted, note):
        assert_close(np.append(actual, actual.dtype.type(scale)), np.append(wanted, scale), note)

    check_everywhere(
        data,
        lambda out: lw.conv(*arrays, **options, activation=activation, out=out),
        expected,
        dtype,
        compare,
    )


@settings(max_examples=settings().max_examples * 2)
@given(st.data(), float_types)
def test_conv_transpose(data, dtype):
    arrays, options = draw_call(data, dtype, is_transposed=True)
    expected = sliding.conv_transpose(*arrays, **options)
    check_everywhere(
        data, lambda out: lw.conv_transpose(*arrays, **options, out=out), expected, dtype
    )


def run_layer(x, weight, bias, padding, **options):
    shape = (len(x), len(weight), *(n + 2 * padding + 1 - weight.shape[-1] for n in x.shape[2:]))
    out = np.empty_like(x, shape=shape)
    layer = core.NEConvolutionLayer()
    tensors = (
        core.Tensor(x),
        core.Tensor(weight, constant=True),
        core.Tensor(bias),
        core.Tensor(out),
    )
    layer.configure(*tensors, padding=padding, **options)
    layer.run()
    return out


def reference(x, weight, bias, padding, groups=1):
    with np.errstate(invalid="ignore"):
        return sliding.conv(x, weight, bias, (1, 1), [(padding, padding)] * 2, (1, 1), groups)


@pytest.mark.parametrize("layout", [np.asarray, channels_last])
@pytest.mark.parametrize(("inputs", "outputs", "side"), [(64, 70, 30), (130, 64, 7), (700, 80, 13)])
def test_winograd_is_within_its_bound(isa, layout, inputs, outputs, side):
    x, weight = (
        layout(normal((2, inputs, side, side + 1)) + 1),
        normal((outputs, inputs, 3, 3), seed=1),
    )
    bias = normal(outputs, seed=2)
    expected = reference(x, weight, bias, 1)
    fast = run_layer(x, weight, bias, 1, fast_math=True)
    exact = run_layer(x, weight, bias, 1)
    assert_close(exact, expected)
    assert np.abs(fast - expected).max() <= 2e-5 * np.abs(expected).max()
    assert not np.array_equal(fast, exact)


def test_winograd_keeps_nan_and_infinity_to_their_windows(isa):
    x, weight, bias = normal((1, 64, 24, 24)), normal((64, 64, 3, 3), seed=1), normal(64)
    x[0, 3, 5, 6], x[0, 9, 17, 0] = np.nan, np.inf
    result, expected = run_layer(x, weight, bias, 1, fast_math=True), reference(x, weight, bias, 1)
    assert np.isnan(result).sum() == 9 * 64
    np.testing.assert_allclose(result, expected, atol=2e-3)


def test_constant_weights_in_groups(isa):
    x, weight, bias = normal((1, 12, 9, 9)), normal((210, 4, 3, 3), seed=1), normal(210)
    assert_close(run_layer(x, weight, bias, 1, groups=3), reference(x, weight, bias, 1, 3))


@pytest.mark.parametrize(("channels", "multiplier"), [(37, 1), (18, 3)])
def test_constant_depthwise_weights(isa, channels, multiplier):
    x = channels_last(normal((2, channels, 9, 11)))
    weight, bias = normal((channels * multiplier, 1, 3, 3), seed=1), normal(channels * multiplier)
    result = run_layer(x, weight, bias, 1, groups=channels)
    assert_close(result, reference(x, weight, bias, 1, channels))


@pytest.mark.parametrize("side", ["start", "end"])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (2, 2), (1, 2)])
@pytest.mark.parametrize(
    ("taps", "padding"), [(3, 0), (3, 1), (3, 3), (5, 0), (5, 2), (7, 3), (7, 7)]
)
def test_depthwise_padding_is_not_read_and_layout_changes_no_bit(
    isa, side, stride, dilation, taps, padding
):
    x, weight, bias = normal((1, 21, 9, 45)), normal((21, 1, taps, taps), seed=1), normal(21)
    weight[0, 0, 0, 0] = np.inf  # Times the padding, it is NaN.
    pixels = np.moveaxis(guarded(np.moveaxis(x, 1, -1).copy(), side), -1, 1)
    options = {"stride": stride, "dilation": dilation, "padding": padding, "groups": 21}
    result = lw.conv(pixels, weight, bias, **options)
    with np.errstate(invalid="ignore"):
        expected = sliding.conv(
            x, weight, bias, [stride] * 2, [(padding,) * 2] * 2, [dilation] * 2, 21
        )
    assert_close(result, expected)
    np.testing.assert_array_equal(result, lw.conv(guarded(x, side), weight, bias, **options))


@pytest.mark.parametrize("fast_math", [False, True])
def test_last_tiles(isa, fast_math):
    for width in range(3, 31):
        rows, columns = np.ogrid[:9, :width]
        x = np.tile(np.float32(rows + columns), (1, 16, 1, 1))
        result = run_layer(
            x, np.ones((64, 16, 3, 3), "f4"), np.zeros(64, "f4"), 0, fast_math=fast_math
        )
        expected = np.broadcast_to(144 * (rows + columns + 2)[:-2, :-2], result.shape)
        np.testing.assert_allclose(result, expected, atol=2e-5 * expected.max() * fast_math)


@pytest.mark.parametrize("side", ["start", "end"])
@pytest.mark.parametrize(
    ("channels", "groups", "window", "padding"),
    [(3, 1, 3, 0), (3, 1, 3, 1), (19, 19, 3, 0), (5, 5, 2, 0), (19, 1, 1, 0)],
)
def test_nothing_outside_a_buffer_is_touched(isa, side, channels, groups, window, padding):
    x, weight = (
        normal((1, channels, 7, 21)),
        normal((groups * 5 if groups == 1 else groups, channels // groups, window, window), seed=1),
    )
    bias = normal(len(weight))
    expected = reference(x, weight, bias, padding, groups)
    for order in ((0, 1, 2, 3), (0, 2, 3, 1)):
        given, out = (
            guarded(a.astype("f4").transpose(order).copy(), side).transpose(np.argsort(order))
            for a in (x, 0 * expected)
        )
        lw.conv(
            given,
            guarded(weight, side),
            guarded(bias, side),
            padding=padding,
            groups=groups,
            out=out,
        )
        assert_close(out, expected)


def test_results_follow_the_layout_of_x():
    x, weight = normal((2, 3, 8, 8)), normal((5, 3, 3, 3))
    assert lw.conv(x, weight).flags.c_contiguous
    assert lw.conv(channels_last(x), weight).transpose(0, 2, 3, 1).flags.c_contiguous


def test_same_padding_with_dilation(isa):
    x, weight = [[[1.0, 2, 3, 4, 5]]], [[[1.0, 10]]]
    assert lw.conv(x, weight, dilation=3, padding="same").tolist() == [[[30, 41, 52, 3, 4]]]
    assert lw.conv(x, weight, dilation=3, padding="same_lower").tolist() == [[[20, 30, 41, 52, 3]]]


def test_a_depth_multiplier(isa):
    x = np.ones((1, 2, 3, 3)) * np.reshape([1, 10], (2, 1, 1))
    weight = np.ones((6, 1, 3, 3)) * np.arange(1, 7).reshape(6, 1, 1, 1)
    assert lw.conv(x, weight, groups=2).ravel().tolist() == [9, 18, 27, 360, 450, 540]


def test_halves_are_summed_in_float32(isa):
    x, weight = np.full((1, 16, 8, 8), 2000, "f2"), np.full((16, 16, 3, 3), 1 / 256, "f2")
    assert (lw.conv(x, weight) == 1125).all()


def test_a_transposed_convolution_with_every_option(isa):
    options = {"stride": 2, "dilation": 3, "output_padding": 1, "padding": [(1, 0)]}
    result = lw.conv_transpose([[[1.0, 2, 3]]], [[[1.0, 10]]], **options)
    assert result.tolist() == [[[0, 2, 10, 3, 20, 0, 30, 0]]]


def test_wide_steps_take_little_memory():
    far = 2**30
    result = lw.conv(np.ones((1, 2, 1, 1)), np.ones((5, 2, 3, 3)), padding=far, dilation=far)
    assert result.ravel().tolist() == [2] * 5
    result = lw.conv(np.ones((1, 1, 1, 1)), np.ones((1, 1, 1, 1)), padding=far, stride=far)
    assert result.ravel().tolist() == [0, 0, 0, 0, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("x", "weight", "options", "cause"),
    [
        ((1, 1, 2, 6), (1, 1, 3, 3), {}, "no larger than the padded input"),
        ((1, 3, 6, 6), (4, 2, 3, 3), {}, "2 channels in x"),
        ((1, 4, 6, 6), (3, 2, 3, 3), {"groups": 2}, "divide"),
        ((1, 4, 6, 6), (4, 4, 3, 3), {"groups": 0}, "at least one group"),
        ((4, 6), (4, 6), {}, "spatial"),
        ((1, 1, 6, 6), (1, 1, 3), {}, "as many axes"),
        ((1, 1, 6), (1, 1, 0), {}, "an element"),
        ((1, 1, 6), (1, 1, 3), {"stride": 0}, "stride from 1"),
        ((1, 1, 6), (1, 1, 3), {"padding": -1}, "padding from 0"),
        ((1, 1, 6), (1, 1, 3), {"padding": (1, 2)}, "each of 1 spatial"),
        ((1, 1, 6), (1, 1, 3), {"padding": "full"}, "same"),
        ((1, 1, 6), (1, 1, 3), {"dilation": 2**40}, "dilation from 1"),
        ((1, 1, 6), (2, 1, 3), {"bias": np.ones(3)}, "a bias for each of 2"),
    ],
)
def test_bad_calls_name_their_cause(x, weight, options, cause):
    with pytest.raises(ValueError, match=cause):
        lw.conv(np.ones(x), np.ones(weight), **options)
