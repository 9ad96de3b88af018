"""Single nodes of ONNX Runtime's own domain, and the quantized ones that it writes with them."""

from itertools import product

import numpy as np

from models.building import floats, ints
from models.operators.operator_cases import case, normal, options, whole

BATCH, LENGTH, HEADS, SIZE = 2, 5, 4, 16
WIDTH = HEADS * SIZE
TOKENS = normal(BATCH, LENGTH, WIDTH)
COS, SIN = (function(normal(20, SIZE // 2)) for function in (np.cos, np.sin))


def own(kind, *inputs, **attributes):
    return case(kind, 21, *inputs, domain="com.microsoft", **attributes)


def paddings(keys):
    lengths = np.int32([keys, keys - 2])
    yield from (None, lengths, np.int32(np.arange(keys) < lengths[:, None]))


def attention():
    weights, bias = normal(WIDTH, 3 * WIDTH) / 8, normal(3 * WIDTH)
    for given, padding in product(
        options(unidirectional=[0, 1], num_heads=[HEADS]), paddings(LENGTH)
    ):
        yield own("Attention", TOKENS, weights, bias, padding, **given)
        yield own("MultiHeadAttention", TOKENS, TOKENS / 2, -TOKENS, bias, padding, **given)
    scores = normal(1, HEADS, LENGTH, LENGTH)
    yield own("Attention", TOKENS, weights, bias, np.int32([5, 4, 1, 0]), num_heads=HEADS)
    yield own("Attention", TOKENS, weights, bias, None, None, scores, num_heads=HEADS, scale=0.1)
    yield own("Attention", TOKENS, weights, bias, num_heads=HEADS, qkv_hidden_sizes=[48, 48, 96])
    past = normal(2, BATCH, HEADS, 3, SIZE)
    decoding = {"num_heads": HEADS, "unidirectional": 1}
    yield own("Attention", TOKENS, weights, bias, None, past, outputs=2, **decoding)
    for x in (TOKENS, TOKENS[:, :1]):
        yield own(
            "MultiHeadAttention", x, x / 2, -x, bias, None, None, *past, outputs=3, **decoding
        )
    yield own("MultiHeadAttention", TOKENS, *past, num_heads=HEADS)
    yield own("MultiHeadAttention", TOKENS, TOKENS, TOKENS, None, None, scores, num_heads=HEADS)


def grouped_attention():
    shared = 2
    choices = [{}, {"local_window_size": 3}, {"softcap": 2.0}, {"scale": 0.5}, {"do_rotary": 1}]
    choices.append({"do_rotary": 1, "rotary_interleaved": 1})
    for (length, pasts), given in product(
        [(5, [0, 0]), (1, [6, 6]), (1, [6, 3]), (3, [6])], choices
    ):
        batch, total = len(pasts), max(pasts) + length
        x = normal(batch, length, (HEADS + 2 * shared) * SIZE)
        parts = np.split(x, [WIDTH, WIDTH + shared * SIZE], -1)
        past = normal(2, batch, shared, max(pasts), SIZE)
        rest = [*past, np.int32(pasts) + length - 1, np.int32(total)]
        rest += [COS, SIN] if "do_rotary" in given else []
        sizes = {"num_heads": HEADS, "kv_num_heads": shared, "outputs": 3}
        yield own("GroupQueryAttention", *parts, *rest, **sizes, **given)
        yield own("GroupQueryAttention", x, None, None, *rest, **sizes, **given)
        if "do_rotary" in given:
            positions = whole(0, 15, batch, length)
            yield own("GroupQueryAttention", *parts, *rest, positions, **sizes, **given)


def rotary_embedding():
    for positions, turns in product([ints([3]), whole(0, 20, BATCH, LENGTH)], [0, 1]):
        for x in (TOKENS, TOKENS.reshape(BATCH, HEADS, LENGTH, SIZE)):
            yield own("RotaryEmbedding", x, positions, COS, SIN, interleaved=turns)
        part = {"rotary_embedding_dim": 8, "num_heads": HEADS, "interleaved": turns}
        yield own("RotaryEmbedding", TOKENS, positions, COS[:, :4], SIN[:, :4], **part)


def fused_layers():
    gamma, beta, bias = normal(3, WIDTH)
    for skip in (TOKENS[::-1], TOKENS[0]):
        yield own("SkipLayerNormalization", TOKENS, skip, gamma, beta, bias, epsilon=0.1)
        yield own("SkipSimplifiedLayerNormalization", TOKENS, skip, gamma, epsilon=0.1)
    yield case("SimplifiedLayerNormalization", 21, TOKENS, gamma, epsilon=0.1)
    ids, segments = (whole(0, high, BATCH, LENGTH, dtype="i4") for high in (9, 2))
    tables = [normal(count, WIDTH) for count in (9, 7, 2)]
    mask = [*paddings(LENGTH)][2]
    yield own("EmbedLayerNormalization", ids, segments, *tables, gamma, beta, mask, outputs=2)
    yield from (own(kind, TOKENS, bias) for kind in ("FastGelu", "BiasGelu"))
    yield from (own(kind, TOKENS) for kind in ("FastGelu", "QuickGelu", "Gelu"))


def quantized():
    # Small weights keep the reference from saturating, and odd scales keep its results off ties.
    a, image = whole(0, 256, 5, 24, dtype="u1"), whole(0, 256, 2, 4, 6, 7, dtype="u1")
    b, scales = whole(-60, 60, 24, 9, dtype="i1"), floats(np.arange(1, 10) / 997)
    first, second, third = (
        [floats(s), np.uint8(z)] for s, z in [(0.0213, 120), (0.0171, 3), (0.0537, 99)]
    )
    zeros, filters = np.zeros(9, "i1"), whole(-60, 60, 9, 4, 3, 3, dtype="i1")
    yield case("QLinearMatMul", 10, a, *first, b, scales, zeros, *third)
    bias = whole(-999, 999, 9, dtype="i4")
    yield case("QLinearConv", 10, image, *first, filters, scales, zeros, *third, bias, pads=[1] * 4)
    for result in ([], third):
        yield own("QGemm", a, *first, b.T.copy(), scales, zeros, bias, *result, transB=1, alpha=0.5)
    yield own("MatMulIntegerToFloat", a, b, first[0], scales, first[1], zeros, normal(9))
    yield own("DynamicQuantizeMatMul", normal(5, 24), b, scales, zeros, normal(9))
    yield from (
        own(kind, a, *first, a[0], *second, *third) for kind in ("QLinearAdd", "QLinearMul")
    )
    for kind in ("QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool"):
        yield own(kind, image, *first, *second)
    yield own("QLinearAveragePool", image, *first, *third, kernel_shape=[3, 3], pads=[1] * 4)
    yield own("QLinearConcat", *third, a, *first, a, *second, axis=1)
    yield own("QLinearWhere", a > 99, a, *first, a[::-1], *second, *third)
    softmax = own("QLinearSoftmax", a, *first, floats(1 / 256), np.uint8(0), axis=-1)
    yield softmax._replace(attributes=softmax.attributes | {"opset": 13})
    table = whole(0, 256, 6, 32, dtype="u1")
    for bits, points in product([4, 8], [False, True]):
        blocks = 32 * 8 // bits // 16
        given = whole(0, 256, 6, blocks * bits // 8, dtype="u1") if points else None
        yield own(
            "GatherBlockQuantized",
            table,
            [[5, -2], [0, 0]],
            normal(6, blocks),
            given,
            bits=bits,
            block_size=16,
        )


FAMILIES = [attention, grouped_attention, rotary_embedding, fused_layers, quantized]
