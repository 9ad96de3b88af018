import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lanewise as lw
from support import (
    FLOAT_TYPES,
    INTEGER_TYPES,
    assert_same_bits,
    broadcasting_to,
    guarded,
    laid_out,
    random_bits,
    shapes,
)
from support.products import assert_close, check_everywhere, normal

extents = st.integers(0, 20) | st.sampled_from([1, 1, 31, 48, 64, 65, 130, 300, 700])


@st.composite
def operand_shapes(draw):
    batch = draw(shapes(max_rank=2, max_size=6))
    m, k, n = draw(extents), draw(extents), draw(extents)
    if m * k * n > 3_000_000:
        m = 25
    a, b = (*draw(broadcasting_to(batch)), m, k), (*draw(broadcasting_to(batch)), k, n)
    return draw(st.sampled_from([(a, b)] * 4 + [((k,), b), (a, (k,)), ((k,), (k,))]))


@settings(max_examples=settings().max_examples * 4)
@given(st.data(), operand_shapes(), st.sampled_from(FLOAT_TYPES))
def test_floats(data, both, dtype):
    a, b = (laid_out(data, normal(shape, dtype, seed)) for seed, shape in enumerate(both))
    expected = np.asarray(a.astype("f8") @ b.astype("f8"))
    check_everywhere(data, lambda out: lw.matmul(a, b, out=out), expected, dtype)


@given(st.data(), operand_shapes(), st.sampled_from(INTEGER_TYPES), st.sampled_from(INTEGER_TYPES))
def test_integers_wrap(data, both, left, right):
    if np.result_type(left, right).kind == "f":
        right = left
    a, b = (
        laid_out(data, random_bits(both[0], left)),
        laid_out(data, random_bits(both[1], right, 1)),
    )
    with np.errstate(over="ignore"):
        expected = np.asarray(a @ b)
    check_everywhere(
        data, lambda out: lw.matmul(a, b, out=out), expected, expected.dtype, assert_same_bits
    )


def test_bools_and_mixed_types(isa):
    a, b = normal((40, 256)) > 1.5, normal((256, 30), seed=1) > 1.5
    assert_same_bits(lw.matmul(a, b), a @ b)
    assert lw.matmul(np.ones(256, bool), np.ones(256, bool)) is np.True_
    assert_same_bits(lw.matmul(a, b.astype("f4")), a @ b.astype("f4"))


@pytest.mark.parametrize("dtype", ["f4", "f8", "f2"])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_matrix_times_its_transpose(isa, dtype, threads):
    lw.set_num_threads(threads)
    x = normal((333, 700), dtype)
    for a in (x, x.T):
        assert_same_bits(lw.matmul(a, a.T), lw.matmul(a, a.copy("K").T))
        assert_close(lw.matmul(a, a.T), a.astype("f8") @ a.astype("f8").T)


@pytest.mark.parametrize("side", ["start", "end"])
def test_nothing_outside_a_buffer_is_touched(isa, side):
    for m, k, n in [(1, 70, 3), (1, 5, 300), (7, 3, 19), (13, 33, 65), (50, 9, 1), (3, 67, 17)]:
        a, b = normal((m, k)), normal((k, n), seed=1)
        for right in (guarded(b, side), guarded(b.T.copy(), side).T):
            out = guarded(np.full((m, n), np.nan, "f4"), side)
            assert_close(lw.matmul(guarded(a, side), right, out=out), a.astype("f8") @ b)


@pytest.mark.parametrize(("depth", "cols"), [(1, 3), (3, 5), (16, 1), (8, 8), (2, 67)])
def test_a_batch_of_small_matrices_is_not_read_past_its_end(isa, depth, cols):
    a, b = normal((2, 3, 4, depth)), guarded(normal((2, 3, depth, cols), seed=1), "end")
    assert_close(lw.matmul(a, b), a.astype("f8") @ b)


@pytest.mark.parametrize("rows", [1, 5])
def test_pairs_of_bytes_do_not_saturate(isa, rows):
    columns = np.tile(np.int8([120, -120]), (64, 1))
    result = lw.matmul(np.full((rows, 64), 250, "u1"), columns, dtype=np.int32)
    assert result.tolist() == [[1920000, -1920000]] * rows


def test_an_old_output_and_old_weights_do_not_count(isa):
    out = np.full((7, 19), np.nan)
    assert (lw.matmul(np.ones((7, 3)), np.ones((3, 19)), out=out) == 3).all()
    x, weights = np.array([1.0, 2.0]), np.eye(2)
    assert lw.matmul(x, weights).tolist() == [1, 2]
    weights[:] = [[0, 3], [3, 0]]
    assert lw.matmul(x, weights).tolist() == [6, 3]


def test_out_may_be_an_input():
    a = normal((100, 100))
    expected = lw.matmul(a, a)
    assert_same_bits(lw.matmul(a, a, out=a), expected)


@pytest.mark.parametrize(
    ("a", "b", "options", "error", "cause"),
    [
        ((2, 3), (4, 2), {}, ValueError, "as many columns"),
        ((), (3,), {}, ValueError, "scalar"),
        ((2, 2, 3), (3, 3, 2), {}, ValueError, "broadcast"),
        ((2, 3), (3, 2), {"dtype": "i4"}, TypeError, "kind"),
        ((2, 3), (3, 2), {"out": np.zeros((2, 3))}, ValueError, "out"),
        ((2, 3), (3, 2), {"out": np.zeros((2, 2), "f4")}, TypeError, "out"),
    ],
)
def test_bad_calls_name_their_cause(a, b, options, error, cause):
    with pytest.raises(error, match=cause):
        lw.matmul(np.ones(a), np.ones(b), **options)
    assert not np.any(options.get("out", 0))
