"""Nested results, `out=`, and what a result shares with the arguments."""

import collections
import dataclasses
import types

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanewise as lw
from fusion.comparing import LARGE, strict
from support import assert_same_bits, peak_allocation

X = np.arange(1, 7, dtype=np.float32).reshape(2, 3)
Pair = collections.namedtuple("Pair", "a b")


@dataclasses.dataclass(frozen=True, slots=True)
class Stats:
    total: object
    label: str


@pytest.fixture(params=[strict, lw.fuse], ids=["fused", "small"])
def fuse(request):
    """Results and `out=` must mean the same whoever computes them."""
    return request.param


def test_nests_go_in_and_come_out():
    def shuffle(batch):
        pair, extra = batch["pair"], batch["extra"]
        return {
            "pair": Pair(pair.b[0] + 1, [pair.a * extra["k"], None]),
            "ordered": collections.OrderedDict(z=extra["k"], a=pair.b[1] * 2),
            "default": collections.defaultdict(list, x=pair.a - 1),
            "plain": (pair.a.shape, pair.a.dtype, "text", {1}, slice(2), np.float32, []),
            "records": [Stats(pair.a.sum(), "sum"), types.SimpleNamespace(top=pair.a.max())],
        }

    f = strict(shuffle)
    for x in (X, X * 3):
        batch = {"pair": Pair(x, [x + 1, x[0]]), "extra": collections.OrderedDict(k=2)}
        assert repr(f(batch)) == repr(shuffle(batch))


def test_a_returned_argument_is_itself_and_a_view_of_one_is_a_view(fuse):
    x = X.copy()
    same, captured, view, flat, new = fuse(lambda x: (x, X, x[1:], x.reshape(-1), x + 0))(x)
    assert (same is x, captured is X, view.base is x, flat.base is x) == (True,) * 4
    view[...] = 0
    assert_array_equal(x, [[1, 2, 3], [0, 0, 0]])
    assert_array_equal(new, X)


def test_new_arrays_own_their_memory_and_their_views_share_it(fuse):
    def function(x):
        y = x * 2
        return y, y, y[1], y.T, y.copy()

    y, again, row, transposed, copy = fuse(function)(X)
    assert (again is y, row.base is y, transposed.base is y, y.base) == (True, True, True, None)
    assert not np.shares_memory(copy, y)
    copy.resize((4, 3), refcheck=False)
    assert_array_equal(copy, np.vstack([2 * X, 0 * X]))


@pytest.mark.parametrize("columns", [3, LARGE])
def test_a_returned_transpose_of_a_new_array_is_contiguous(fuse, columns):
    def function(x):
        return (x * 2).T, {"sorted": [np.sort(x, 0).T]}, x.T

    x = np.arange(2.0 * columns).reshape(2, -1)
    doubled, nest, view = fuse(function)(x)
    assert (doubled.flags.c_contiguous, nest["sorted"][0].flags.c_contiguous) == (True, True)
    assert_array_equal([doubled, nest["sorted"][0]], [2 * x.T, x.T])
    assert np.shares_memory(view, x)


def test_functions_without_array_arguments_or_results():
    assert lw.fuse(lambda x: x.shape[0])(X) == 2
    assert lw.fuse(lambda x: None)(X) is None
    assert_array_equal(lw.fuse(lambda n: np.arange(n) * 2)(3), [0, 2, 4])


def test_a_0d_result_is_a_scalar_where_numpy_gives_one(fuse):
    def function(x, s):
        return (
            x.sum(),
            x[0, 0],
            x[0, 0, ...],
            s,
            s * 2,
            np.asarray(s),
            np.float32(3),
            x.any() is np.True_,
        )

    s = np.int16(4)
    assert repr(fuse(function)(X, s)) == repr(function(X, s))


def test_quantized_arrays_go_in_and_come_out():
    result_q = lw.Quantization([0.25, 1], axis=0)
    f = strict(lambda qx: lw.quantize(lw.dequantize(qx) + 1, result_q))
    for scale in (0.5, 0.5, 2):
        qx = lw.quantize(X, lw.Quantization(scale))
        expected, result = lw.quantize(lw.dequantize(qx) + 1, result_q), f(qx)
        assert result.quantization == result_q
        assert_same_bits(result.values, expected.values)


def test_a_quantized_result_takes_a_quantized_out(fuse):
    q = lw.Quantization(0.5)
    f = fuse(lambda x: lw.quantize(x + 1, q))
    out = lw.QuantizedArray(np.zeros((2, 3), np.int8), q)
    assert f(X, out=out) is out
    assert_array_equal(out.values, 2 * (X + 1))
    with pytest.raises(TypeError, match="QuantizedArray"):
        f(X, out=out.values)
    with pytest.raises(ValueError, match="quantization"):
        f(X, out=lw.QuantizedArray(out.values, lw.Quantization(1)))


def test_out_is_written_in_place_with_any_strides(fuse):
    f = fuse(lambda x: x * 2 + 1)
    for index in (np.s_[:2, :3], np.s_[::-2, ::2], np.s_[1:3, 5:2:-1]):
        whole, expected = np.zeros((2, 4, 6), np.float32)
        out, expected[index] = whole[index], X * 2 + 1
        assert f(X, out=out) is out
        assert f(X, out=(out,)) is out
        assert_array_equal(whole, expected)
    assert_array_equal(f(X, out=None), X * 2 + 1)


def test_out_for_a_scalar_is_a_0d_array(fuse):
    out = np.zeros((), np.float32)
    assert fuse(lambda x: x.sum())(X, out=out) is out
    assert out == 21


def test_out_may_be_an_input(fuse):
    x = np.array([2, 3, 4])
    assert fuse(lambda x: x * x + x)(x, out=x) is x
    assert_array_equal(x, [6, 12, 20])


@pytest.mark.parametrize("size", [4, 300])
def test_out_acts_as_if_all_inputs_were_read_first(fuse, size):
    functions = [lambda x: x + 1, lambda x: x.T - x, lambda x: x[::-1] * 2, lambda x: x - x.max(0)]
    for function in functions:
        for index in (np.s_[:-1], np.s_[1:], np.s_[:0:-1]):
            whole = np.arange((size + 1) * size, dtype=np.float32).reshape(-1, size)
            expected = function(whole[:-1])
            assert_array_equal(fuse(function)(whole[:-1], out=whole[index]), expected)


def test_results_may_swap_places_with_the_inputs(fuse):
    a, b = X.copy(), X * 2
    fuse(lambda a, b: (b, a))(a, b, out=(a, b))
    assert_array_equal([a, b], [X * 2, X])
    _, fresh = fuse(lambda a, b: (b, a))(a, b, out=(a, None))
    assert_array_equal([a, fresh], [X, X * 2])


def test_writing_to_out_or_over_an_input_allocates_nothing():
    f = lw.fuse(lambda x: x * x + x)
    x, out = np.ones((2, 1 << 18), np.float32)
    f(x)
    assert peak_allocation(lambda: f(x, out=out)) < x.nbytes / 8
    assert peak_allocation(lambda: f(x, out=x)) < x.nbytes / 8
    assert peak_allocation(lambda: f(x, out=x[::-1])) >= x.nbytes


def test_out_nests_as_the_results_do(fuse):
    f = fuse(lambda x: (x + 1, "label", {"a": x + 2, "b": x + 3}, Stats(x + 4, "s")))
    first, b, total = np.zeros((3, 2, 3), np.float32)
    result = f(X, out=[first, None, {"b": b}, Stats(total, None)])
    assert (result[0] is first, result[2]["b"] is b, result[3].total is total) == (True,) * 3
    assert (result[1], result[3].label) == ("label", "s")
    assert_array_equal([first, result[2]["a"], b, total], [X + 1, X + 2, X + 3, X + 4])


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("second", "error", "message"),
    [
        (lambda first: np.zeros((2, 3)), TypeError, "of type float32, got float64"),
        (lambda first: np.zeros((2, 3), ">f4"), TypeError, "of type float32"),
        (lambda first: np.zeros((3, 2), "f4"), ValueError, r"of shape \(2, 3\), got \(3, 2\)"),
        (lambda first: np.zeros((1, 2, 3), "f4"), ValueError, "of shape"),
        (lambda first: read_only(X.copy()), ValueError, "writable"),
        (lambda first: np.ndarray((2, 3), "f4", X.copy(), 0, (0, 4)), ValueError, "overlap itself"),
        (lambda first: first[::-1], ValueError, "not to overlap"),
        (lambda first: np.ma.zeros((2, 3), "f4"), TypeError, "mask"),
        (lambda first: X.tolist(), TypeError, "NumPy array"),
    ],
)
def test_a_bad_out_is_refused_before_anything_is_written(fuse, second, error, message):
    first = np.zeros_like(X)
    with pytest.raises(error, match=message):
        fuse(lambda x: (x + 1, x + 2))(X, out=(first, second(first)))
    assert not first.any()


def test_an_out_of_another_structure_is_refused(fuse):
    f = fuse(lambda x: (x + 1, {"a": x}, 3))
    out = np.zeros_like(X)
    for bad, error, message in [
        (out, TypeError, "a tuple for out"),
        ((out, None), ValueError, "3 item"),
        ((out, X.copy(), None), TypeError, "a dict for out"),
        ((out, {"b": X.copy()}, None), ValueError, "keys among"),
        ((out, None, X.copy()), TypeError, "no array"),
    ]:
        with pytest.raises(error, match=message):
            f(X, out=bad)
    assert not out.any()


def test_a_failure_that_depends_on_values_leaves_out_alone():
    f = lw.fuse(lambda table, indices: table[indices] + 1)
    indices, out = np.zeros(100_000, np.int64), np.zeros(100_000, np.float32)
    indices[-1] = 3
    with pytest.raises(IndexError):
        f(X[0], indices, out=out)
    assert not out.any()
    indices[-1] = 2
    assert_array_equal(f(X[0], indices, out=out), X[0][indices] + 1)


def test_a_parameter_named_out_is_the_functions_own():
    assert_array_equal(lw.fuse(lambda x, out: x + out)(X, out=X), 2 * X)
    assert_array_equal(lw.fuse(lambda x, *, out=1: x + out)(X, out=5), X + 5)
