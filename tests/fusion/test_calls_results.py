"""Nested results, `out=`, and the fallback."""

import collections
import dataclasses
import gc
import types

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanewise as lw
from fusion.counting import counted
from lanewise._fuse.trace import current_trace
from lanewise._fuse.values import new_array
from support import assert_same_bits, peak_allocation

X = np.arange(1, 7, dtype=np.float32).reshape(2, 3)
Pair = collections.namedtuple("Pair", "a b")


@dataclasses.dataclass(frozen=True, slots=True)
class Stats:
    total: object
    label: str


@pytest.fixture(params=["fused", "fallen back"])
def fuse(request):
    """`out=` must mean the same whether or not the function could be traced."""

    def fall_back(function):
        def untraceable(x, *rest):
            bool(getattr(x, "values", x).flat[0] if current_trace() is None else x)
            return function(x, *rest)

        fused = lw.fuse(untraceable, fallback=True)
        assert "plain NumPy" in fused.explain(np.ones(1))
        return fused

    return lw.fuse if request.param == "fused" else fall_back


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

    f = counted(shuffle)
    for x in (X, X * 3):
        batch = {"pair": Pair(x, [x + 1, x[0]]), "extra": collections.OrderedDict(k=2)}
        assert repr(f(batch)) == repr(shuffle(batch))
    assert len(f.runs) == 1


def test_each_call_gets_containers_and_arrays_of_its_own():
    f = lw.fuse(lambda x: (x, x, X, np.zeros(2), [1], {}))
    first, second = f(X), f(X)
    assert all(a is not b for a, b in zip(first, second, strict=True))
    arrays = [X, *first[:4], *second[:4]]
    assert all(array.flags.writeable for array in arrays)
    assert not any(np.shares_memory(a, b) for i, a in enumerate(arrays) for b in arrays[:i])
    assert_array_equal(second[:3], [X] * 3)


def test_functions_without_array_arguments_or_results():
    assert lw.fuse(lambda x: x.shape[0])(X) == 2
    assert lw.fuse(lambda x: None)(X) is None
    assert_array_equal(lw.fuse(lambda n: np.arange(n) * 2)(3), [0, 2, 4])


def test_a_0d_result_is_a_scalar_where_numpy_gives_one():
    def function(x, s):
        return x.sum(), x[0, 0], x[0, 0, ...], s, s * 2, np.asarray(s), np.float32(3)

    s = np.int16(4)
    assert repr(lw.fuse(function)(X, s)) == repr(function(X, s))


def test_a_result_that_could_hide_a_traced_array_is_refused():
    class Box:
        def __init__(self, content):
            self.content = content

    for function in (Box, lambda x: lambda: x, lambda x: (x for _ in "a"), lambda x: x.sum):
        with pytest.raises(TypeError, match="a result of type"):
            lw.fuse(function)(X)
    assert lw.fuse(Box, fallback=True)(X).content is X


def test_a_change_to_a_container_among_the_arguments_is_refused_and_not_dropped():
    def step(state):
        state["w"] = state["w"] - 1

    state = {"w": X}
    with pytest.raises(TypeError, match="dict"):
        lw.fuse(step)(state)
    assert state["w"] is X
    lw.fuse(step, fallback=True)(state)
    assert_array_equal(state["w"], X - 1)
    with pytest.raises(TypeError, match="list"):
        lw.fuse(lambda x, log: log.append(x + 1))(X, [])


def test_quantized_arrays_go_in_and_come_out():
    result_q = lw.Quantization([0.25, 1], axis=0)
    f = counted(lambda qx: lw.quantize(lw.dequantize(qx) + 1, result_q))
    for scale in (0.5, 0.5, 2):
        qx = lw.quantize(X, lw.Quantization(scale))
        expected, result = lw.quantize(lw.dequantize(qx) + 1, result_q), f(qx)
        assert result.quantization == result_q
        assert_same_bits(result.values, expected.values)
    assert len(f.runs) == 2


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


def test_a_fallback_is_remembered_for_its_signature_alone():
    f = counted(lambda x, pick: np.unique(x) if pick else x + 1, fallback=True)
    for x in (X, X - 1, X - 2):
        assert_array_equal(f(x, True), x.ravel())
    assert len(f.runs) == 1 + 3
    for x in (X, X - 1):
        assert_array_equal(f(x, False), x + 1)
    assert len(f.runs) == 1 + 3 + 1
    assert "plain NumPy" in f.explain(X, True)
    assert "test_calls_results.py" in f.explain(X, True)
    assert "plain NumPy" not in f.explain(X, False)


def test_other_errors_do_not_fall_back_and_are_not_remembered():
    def fails(x):
        raise TypeError("the user's own")

    f = counted(fails, fallback=True)
    for _ in range(2):
        with pytest.raises(TypeError, match="the user's own"):
            f(X)
    assert len(f.runs) == 2


def with_host_call(function):
    """Fuse `2 * function(x + 1, x, constant)`, where `function` fills its output at run time."""

    def body(x):
        trace = current_trace()
        values = [trace.result(value)[0] for value in (x + 1, x, np.full(x.shape, 7, x.dtype))]
        (made,) = trace.graph.host_call(function, "host", values, [(x.shape, x.dtype)])
        return new_array(made, is_ordered=True) * 2

    return lw.fuse(body)


def test_explain_shares_the_trace_and_runs_nothing():
    calls = []
    f = with_host_call(lambda inputs, outputs: calls.append(outputs[0].fill(1)))
    out = np.zeros_like(X)
    assert "host" in f.explain(X, out=out)
    assert (calls, out.any()) == ([], False)
    g = counted(lambda x: x * np.ones(3))
    assert "1 pass" in g.explain(X)
    assert "float64" in g.explain(X)
    g(X)
    assert len(g.runs) == 1


def test_what_a_host_call_keeps_stays_valid():
    kept = []

    def keep(inputs, outputs):
        outputs[0][...] = inputs[0] + inputs[2]
        kept.extend(inputs + outputs)

    f = with_host_call(keep)
    assert_array_equal(f(np.ones(1 << 16, np.float32)), 18)
    assert [array.flags.writeable for array in kept] == [False, False, False, True]
    before = [array.copy() for array in kept]
    del f
    gc.collect()
    lw.empty_cache()
    litter = [lw.add(np.zeros(1 << 16, np.float32), -1) for _ in range(8)]
    assert_array_equal(kept, before)
    assert not any(np.shares_memory(a, b) for a in kept for b in litter)


def test_an_error_in_a_host_call_reaches_the_caller():
    def fail(inputs, outputs):
        raise KeyError("from the host")

    out = np.zeros(1 << 16, np.float32)
    with pytest.raises(KeyError, match="from the host"):
        with_host_call(fail)(out + 1, out=out)
    assert not out.any()
