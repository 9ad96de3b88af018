import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lanewise as lw
from support import (
    FLOAT_TYPES,
    NUMERIC_TYPES,
    assert_same_bytes,
    broadcasting_to,
    each_isa,
    guarded,
    laid_out,
    random_values,
    shapes,
    sliding,
)
from support.products import assert_close, check_everywhere, normal

lengths = st.integers(0, 20) | st.sampled_from([64, 65, 133, 300])
sizes = st.sampled_from([1, 5, 16, 64])
# Decoding has one query and many keys.
both_lengths = st.tuples(lengths, lengths) | st.tuples(st.just(1), lengths | st.just(900))


@settings(max_examples=settings().max_examples * 5)
@given(st.data(), both_lengths, sizes, sizes, st.sampled_from(FLOAT_TYPES), st.booleans())
def test_attention(data, both, size, value_size, dtype, causal):
    draw, (queries, keys) = data.draw, both
    batch, shared = draw(
        st.sampled_from([((), ()), ((3,), (3,)), ((2, 4), (2, 2)), ((2, 2), (1, 1))])
    )
    given_shapes = [(*batch, queries, size), (*shared, keys, size), (*shared, keys, value_size)]
    q, k, v = (
        laid_out(data, normal(shape, dtype, seed)) for seed, shape in enumerate(given_shapes)
    )
    scores = normal(draw(broadcasting_to((*batch, queries, keys))), dtype, 3)
    mask = draw(st.sampled_from([None, scores, np.asarray(scores > 0)]))
    options = {"scale": draw(st.sampled_from([None, 0.1, -0.2])), "causal": causal}
    expected = sliding.attention(q, k, v, mask, **options)
    check_everywhere(
        data, lambda out: lw.attention(q, k, v, mask, **options, out=out), expected, dtype
    )


@pytest.mark.parametrize(
    ("heads", "k_heads", "v_heads"), [(9, 3, 3), (12, 2, 3), (70, 1, 1), (4, 4, 1)]
)
def test_one_query_of_grouped_heads_is_the_last_of_many(isa, heads, k_heads, v_heads):
    q, mask = normal((2, heads, 2, 8)), normal((heads, 2, 150), seed=3)
    k, v = normal((2, k_heads, 150, 8), seed=1), normal((2, v_heads, 150, 5), seed=2)
    alone = lw.attention(q[:, :, 1:], k, v, mask[:, 1:], causal=True)
    assert_close(alone, sliding.attention(q, k, v, mask, None, True)[:, :, 1:])


def test_a_query_with_every_key_masked_gives_zeros(isa):
    q, k, v = np.zeros((2, 1)), np.zeros((3, 1)), np.array([[2.0], [4], [9]])
    mask = np.array([[True, True, False], [False, False, False]])
    for given_mask in (mask, np.where(mask, 0, -np.inf)):
        assert lw.attention(q, k, v, given_mask).tolist() == [[3], [0]]
        lone = lw.attention(q[:, None], k, v, given_mask[:, None])
        assert lone.tolist() == [[[3]], [[0]]]


def test_causal_lines_up_the_last_query_with_the_last_key(isa):
    v = np.array([[2.0], [4], [6], [8], [100]])[:4]
    assert lw.attention(np.zeros((2, 1)), np.zeros((4, 1)), v, causal=True).tolist() == [[4], [5]]


@pytest.mark.parametrize("shape", [(5, 8), (5, 1, 8)])
def test_huge_scores_and_nan(isa, shape):
    q, k, v = normal((5, 8)) * 1e4, normal((400, 8), seed=1), normal((400, 3), seed=2)
    q[2, 0] = np.nan
    result = lw.attention(q.reshape(shape), k, v).reshape(5, 3)
    assert np.isnan(result[2]).all()
    assert_close(np.delete(result, 2, 0), np.delete(v[(q @ k.T).argmax(1)], 2, 0))


@pytest.mark.parametrize("side", ["start", "end"])
def test_nothing_outside_a_buffer_is_touched(isa, side):
    q, k, v = (guarded(normal(shape), side) for shape in ((7, 5), (11, 5), (11, 3)))
    mask = guarded(normal((7, 11)) > 0, side)
    out = guarded(np.zeros((7, 3), "f4"), side)
    assert_close(
        lw.attention(q, k, v, mask, out=out), sliding.attention(q, k, v, mask, None, False)
    )
    row = guarded(np.arange(77, dtype="f4"), side)
    assert lw.top_k(row, 2)[1].tolist() == [76, 75]


@settings(max_examples=settings().max_examples * 3)
@given(st.data(), shapes(min_rank=1), st.sampled_from(NUMERIC_TYPES), st.booleans())
def test_top_k(data, shape, dtype, specials):
    x = laid_out(data, random_values(shape, dtype, specials=specials))
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    k = min(data.draw(st.integers(0, 9) | st.integers(60, 300)), shape[axis])
    # A stable ascending sort of the reversed row puts NaN last, and ties in falling order.
    with np.errstate(invalid="ignore"):
        keys = np.flip(x if dtype.kind in "biu" else x.astype("f8"), axis)
    order = shape[axis] - 1 - np.flip(np.argsort(keys, axis, kind="stable"), axis)
    expected = np.take(order, np.arange(k), axis)
    for isa in each_isa():
        values, indices = lw.top_k(x, k, axis=axis)
        assert_same_bytes(indices, expected, isa)
        assert_same_bytes(values, np.take_along_axis(x, expected, axis), isa)


@pytest.mark.parametrize("k", [3, 500])
def test_top_k_of_long_ordered_rows_into_out(isa, k):
    x = np.stack([np.arange(9000.0), np.zeros(9000), np.full(9000, np.nan)])
    out = np.empty((3, k)), np.empty((3, k), np.int64)
    assert lw.top_k(x, k, out=out)[1] is out[1]
    assert out[1].tolist() == [list(range(8999, 8999 - k, -1)), list(range(k)), list(range(k))]


X = np.ones((4, 3, 2))


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: lw.attention(X, X[..., :1], X), ValueError, "one size"),
        (lambda: lw.attention(X, X, X[:, :2]), ValueError, "one length"),
        (lambda: lw.attention(X, X[:3], X[:3]), ValueError, "divide the 4"),
        (lambda: lw.attention(X, X, X, np.ones((3, 2))), ValueError, "mask that broadcasts"),
        (lambda: lw.attention(X, X, X, np.ones(3, int)), TypeError, "bools or floats"),
        (lambda: lw.attention(X, X, X, scale=np.inf), ValueError, "finite"),
        (lambda: lw.attention(X[0, 0], X, X), ValueError, "length, size"),
        (lambda: lw.top_k(X, 3), ValueError, "at most 2"),
        (lambda: lw.top_k(X, -1), ValueError, "at least 0"),
        (lambda: lw.top_k(X, 1, out=X[..., :1].copy()), ValueError, "2 array"),
    ],
)
def test_bad_calls_name_their_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()
