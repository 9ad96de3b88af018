"""A cache that grows at each token, and weights that are stored in fewer bits than they seem."""

import numpy as np
import pytest

import lanewise as lw
from models.building import assert_close, floats, ints, model, node
from support import BFLOAT16, each_isa

WIDTH, LAYERS = 12, 3


def layer(k):
    return [
        node("MatMul", f"x{k} w{k}", f"new{k}"),
        node("Concat", f"past{k} new{k}", f"present{k}", axis=0),
        node("Transpose", f"present{k}", f"keys{k}"),
        node("MatMul", f"x{k} keys{k}", f"scores{k}"),
        node("Mul", f"scores{k} scale{k}", f"scaled{k}"),
        node("Add", f"scaled{k} penalty", f"masked{k}"),
        node("Softmax", f"masked{k}", f"weights{k}"),
        node("MatMul", f"weights{k} present{k}", f"mixed{k}"),
        node("Add", f"mixed{k} x{k}", f"x{k + 1}"),
    ]


def test_a_decoder_whose_positions_and_mask_follow_its_cache():
    random, layers = np.random.default_rng(0), range(LAYERS)
    # Two layers are alike, and the third differs in one number.
    scales, weights = [0.25, 0.25, 0.125], floats(random.normal(size=(LAYERS, WIDTH, WIDTH)) / 4)
    table = floats(random.normal(size=(40, WIDTH)))
    constants = {"table": table, "zero": ints(0), "one": ints(1)}
    for k in layers:
        constants |= {f"w{k}": weights[k], f"scale{k}": floats(scales[k])}
    nodes = [
        node("Shape", "past0", "shape"),
        node("Gather", "shape zero", "start"),
        node("Size", "mask", "end"),
        node("Range", "start end one", "positions"),
        node("Gather", "table positions", "places"),
        node("Add", "x places", "x0"),
        node("Log", "mask", "penalty"),
        *(each for k in layers for each in layer(k)),
    ]
    pasts, presents = (" ".join(f"{name}{k}" for k in layers) for name in ("past", "present"))
    decoder = model(nodes, f"x mask {pasts}", f"x{LAYERS} {presents}", constants)

    caches = [np.zeros((0, WIDTH), "f4")] * LAYERS
    for count in (5, 1, 1, 1, 3, 1, 1, 20, 1):
        start, x = len(caches[0]), floats(random.normal(size=(count, WIDTH)))
        mask = floats(np.arange(start + count) % 3 != 1)
        result, *grown = decoder(x, mask, *caches)
        x = x + table[start : start + count]
        for k in layers:
            assert_close(grown[k], np.concatenate([caches[k], x @ weights[k]]))
            shares = np.exp(x @ grown[k].T * scales[k]) * mask
            x = x + shares / shares.sum(1, keepdims=True) @ grown[k]
        assert_close(result, x)
        caches = grown


@pytest.mark.parametrize("stored", ["f2", BFLOAT16, "exact", "one inexact"], ids=str)
@pytest.mark.parametrize("transposes", [0, 1])
def test_narrow_weights_lose_nothing(stored, transposes):
    lw.set_num_threads(3)
    random = np.random.default_rng(0)
    w = floats(random.integers(-9, 9, (203, 203)))
    if stored == "one inexact":
        w[-1, -1] = 257
    is_float32 = stored in ("exact", "one inexact")
    nodes = [node("Cast", "w", "wide", to=1), node("Gemm", "x wide", transB=transposes)]
    product = model(nodes, constants={"w": w if is_float32 else w.astype(stored)})
    for rows in (1, 3, 50):
        x = floats(random.integers(-999, 999, (rows, 203)))
        for _ in each_isa():
            assert_close(product(x), x @ (w.T if transposes else w), tolerance=0)
