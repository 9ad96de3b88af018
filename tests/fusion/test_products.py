"""Products, convolution and their kin in a fused function, and the epilogues that follow them."""

import numpy as np
import pytest

import lanewise as lw
from support import assert_same_bits, assert_same_order
from support.products import assert_close, channels_last, normal

A, B, BIAS = normal((150, 700)), normal((700, 130), seed=1), normal(130, seed=2)
REST = normal((150, 130), seed=3)
IMAGES, FILTERS = normal((2, 8, 20, 21)), normal((8, 8, 3, 3), seed=1)
HEADS = normal((2, 3, 70, 16))


def block(x, w):
    return lw.relu(lw.conv(x, w, padding=1) + x)


def two_outputs(a, b):
    y = lw.matmul(a, b)
    return y + 1, y > 0


def updated_in_place(a, b):
    y = lw.matmul(a, b) * 2
    a += 1
    return y, a


EPILOGUES = {
    "dense": (lambda a, b, c, d: lw.gelu(lw.matmul(a, b) + c) + d, A, B, BIAS, REST),
    "half": (lambda a, b: lw.matmul(a, b) * 3 + 1, A.astype("f2"), B.astype("f2")),
    "integers": (lambda a, b: lw.matmul(a, b) >> 2, (9 * A).astype("i1"), (9 * B).astype("i1")),
    "quantized": (lambda a, b: lw.quantize(lw.matmul(a, b), lw.Quantization(0.5)).values, A, B),
    "transposed": (lambda a, b: lw.matmul(a, b).T * 2, A, B),
    "reshaped": (lambda a, b: lw.matmul(a, b).reshape(15, 10, 13, 10) - 1, A, B),
    "symmetric": (lambda a: lw.matmul(a.T, a) / 3, A),
    "two outputs": (two_outputs, A, B),
    "in place": (updated_in_place, A, B),
    "planes": (block, IMAGES, FILTERS),
    "pixels": (block, channels_last(IMAGES), FILTERS),
    "pointwise": (lambda x, w: lw.conv(x, w) * x, IMAGES, FILTERS[:, :, :1, :1]),
    "depthwise": (
        lambda x, w: lw.conv(x, w, groups=8, activation="gelu") + 1,
        IMAGES,
        FILTERS[:, :1],
    ),
    "transposed conv": (lambda x, w: -lw.conv_transpose(x, w, stride=2), IMAGES, FILTERS),
    "pool": (lambda x: lw.max_pool(x, 2) * 2, channels_last(IMAGES)),
    "attention": (lambda x: lw.attention(x, x, x, causal=True) + x, HEADS),
}


def compare(function, arguments):
    def results(f):
        result = f(*(x.copy("K") for x in arguments))
        return result if isinstance(result, tuple) else (result,)

    fused = lw.fuse(function, fallback=False)
    for result, expected in zip(results(fused), results(function), strict=True):
        assert_same_bits(result, expected)
    return fused.explain(*arguments)


@pytest.mark.parametrize("name", EPILOGUES)
@pytest.mark.parametrize("threads", [1, 3])
def test_an_epilogue_keeps_the_bits_and_stores_no_temporary(isa, name, threads):
    lw.set_num_threads(threads)
    function, *arguments = EPILOGUES[name]
    explained = compare(function, arguments)
    assert "epilogue(" in explained
    assert "no temporaries" in explained


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (lambda a, b: (y := lw.matmul(a, b)) - y.max(), (A, B)),
        (lambda a, b: lw.matmul(a, b)[::-1] + 1, (A, B)),
        (lambda a, b: lw.matmul(a, b)[:, :1] * a, (A, B)),
        (lambda a, b: lw.matmul(a, b) + lw.matmul(a * 2, b), (A, B)),
        (lambda a: np.add(lw.matmul(a, a), 1, out=a), (A[:, :150].copy(),)),
        (lambda x: lw.top_k(lw.resize(x * 2, (9, 30), axes=(2, 3)), 4), (IMAGES,)),
        (lambda x: lw.avg_pool(x + 1, x.shape[2:], padding=np.int64(1)), (IMAGES,)),
    ],
)
def test_other_uses_are_steps_of_one_plan(function, arguments):
    assert "plans" not in compare(function, arguments).splitlines()[0]


def test_a_fused_convolution_keeps_the_layout():
    x = channels_last(IMAGES)
    assert_same_order(lw.fuse(block, fallback=False)(x, FILTERS), x)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, h: a @ b,
        lambda a, b, h: np.dot(h, h.mT),
        lambda a, b, h: np.dot(h, h[0, 0].T),
        lambda a, b, h: np.tensordot(a, b, 1),
        lambda a, b, h: np.tensordot(h, h, ([0, 3], [0, -1])),
        lambda a, b, h: np.einsum("ij,jk", a, b),
        lambda a, b, h: np.einsum("kj,ji", a, b),
        lambda a, b, h: np.einsum("bhqd,bhkd->bqhk", h, h),
        lambda a, b, h: np.einsum("...d,ed->e...", h, h[0, 0], optimize=True),
    ],
)
def test_numpys_products_use_our_kernel(function):
    fused = lw.fuse(function, fallback=False)
    assert_close(fused(A, B, HEADS), function(*(x.astype("f8") for x in (A, B, HEADS))))
    assert " matmul" in fused.explain(A, B, HEADS)


@pytest.mark.parametrize("subscripts", ["ij,ij->i", "ii,ij->j", "ij,jk->i", "ij,ik->ijk", "ij,ij"])
def test_any_other_einsum_is_right(subscripts):
    a = A[:, :150].astype("f8")
    assert_close(
        np.asarray(lw.fuse(np.einsum)(subscripts, a, a)), np.asarray(np.einsum(subscripts, a, a))
    )
