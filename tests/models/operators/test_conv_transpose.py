"""Transposed convolutions with few filters, whose phases a model computes together."""

import numpy as np
import pytest

from models.building import assert_close, floats, model, node
from support import sliding


@pytest.mark.parametrize("seed", range(40))
def test_few_filters(isa, seed):
    random = np.random.default_rng(seed)
    rank, filters = seed % 3 + 1, int(random.integers(1, 4))
    stride = random.integers(1, 5, rank)
    taps = stride * random.integers(1, 4, rank)
    pads = random.integers(0, (taps + 1) // 2, (2, rank))
    more = random.integers(0, stride)
    x = floats(random.normal(size=(seed % 2 + 1, 9, *random.integers(1, 7, rank))))
    if seed % 5 == 0:
        x.flat[random.integers(x.size)] = np.nan
    w, b = floats(random.normal(size=(9, filters, *taps))), floats(random.normal(size=filters))
    lists = {"strides": stride, "pads": pads.ravel(), "output_padding": more}
    layer = node("ConvTranspose", "x w b", **{key: each.tolist() for key, each in lists.items()})
    expected = floats(sliding.conv_transpose(x, w, b, stride, pads.T, [1] * rank, 1, more))
    assert_close(model([layer], constants={"w": w, "b": b})(x), expected)
    assert_close(model([layer], "x w b")(x, w, b), expected)


def test_a_bias_of_the_wrong_length_is_refused():
    constants = {"w": floats(np.ones((8, 2, 4))), "b": floats([1])}
    layer = model([node("ConvTranspose", "x w b", strides=[2])], constants=constants)
    with pytest.raises(ValueError, match="a bias for each of 2 output channels"):
        layer(floats(np.ones((1, 8, 5))))
