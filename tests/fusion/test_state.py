"""Everything that a function reaches is read afresh, and is what it would be in plain Python."""

import collections
import dataclasses
import types
import weakref

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import LARGE, eager_to_fuse, strict

GAIN = 2


def helper(x):
    return x + 1


def test_a_global_that_is_rebound(each, monkeypatch):
    f = each.fuse(lambda x: x * GAIN)
    each.check(f(each.array(1, 3)), 2, 6)
    monkeypatch.setitem(globals(), "GAIN", 5)
    each.check(f(each.array(1, 3)), 5, 15)


def test_a_captured_array_that_is_refilled(each):
    gain = each.array(2, 2)
    f = each.fuse(lambda x, offset=gain: x * gain + offset)
    each.check(f(each.array(1, 3)), 4, 8)
    gain[:] = 5
    each.check(f(each.array(1, 3)), 10, 20)


def test_a_helper_that_is_redefined(each, monkeypatch):
    f = each.fuse(lambda x: helper(x) * 2)
    each.check(f(each.array(1, 3)), 4, 8)
    monkeypatch.setattr(helper, "__code__", (lambda x: x - 1).__code__)
    each.check(f(each.array(1, 3)), 0, 4)
    monkeypatch.setitem(globals(), "helper", np.negative)
    each.check(f(each.array(1, 3)), -2, -6)


@dataclasses.dataclass(slots=True)
class Layer:
    weight: object


@pytest.mark.parametrize("kind", [Layer, types.SimpleNamespace])
def test_an_attribute_that_changes(each, kind):
    layer, f = kind(weight=2), each.fuse(lambda self, x: x * self.weight)
    each.check(f(layer, each.array(1, 3)), 2, 6)
    layer.weight = each.array(5, 6)
    each.check(f(layer, each.array(1, 3)), 5, 18)


def test_a_dict_with_attributes(each):
    weights = collections.OrderedDict(w=each.array(2, 2))
    weights._metadata = {}
    f = each.fuse(lambda x, weights: x * weights["w"])
    each.check(f(each.array(1, 3), weights), 2, 6)
    weights["w"] += 3
    each.check(f(each.array(1, 3), weights), 5, 15)


def test_random_numbers_are_drawn_at_every_call(each):
    ours, theirs, x = np.random.default_rng(0), np.random.default_rng(0), each.array(1, 3)
    f = each.fuse(lambda x: x + ours.random(len(x)))
    for _ in range(2):
        np.testing.assert_array_equal(f(x), x + theirs.random(len(x)), strict=True)


def test_running_state(each):
    @each.fuse
    def smooth(s, x):
        s.m = 0.5 * s.m + 0.5 * x
        return s.m

    state = types.SimpleNamespace(m=0)
    for wanted in (0.5, 0.75, 0.875):
        result = smooth(state, each.array(1))
        assert result is state.m
        each.check(result, wanted)


def test_side_effects_happen_at_every_call(each, capsys):
    calls = []

    @each.fuse
    def f(x):
        calls.append(1)
        print("call", len(calls))
        return 6 / len(calls) * x

    for wanted in (6, 3, 2):
        each.check(f(each.array(1)), wanted)
    assert capsys.readouterr().out == "call 1\ncall 2\ncall 3\n"


def test_identity(each):
    @each.fuse
    def f(a, b, rest, xp=np):
        kinds = np.float32, *rest
        y = a + b
        return a is b, xp is np, kinds[0], np.asarray(y) is y, y.astype(y.dtype, copy=False) is y, y

    x = each.array(1, 3)
    assert f(x, x, [np.int8])[:5] == (True, True, np.float32, True, True)


def test_a_returned_view_of_an_argument(each):
    @each.fuse
    def f(x):
        x += 1
        return x[1::2]

    x = each.array(1, 3)
    f(x)[:] = 0
    each.check(x, 2, 0)


def test_formatting(each):
    @each.fuse
    def f(x):
        return f"peak {x.max()}", f"{(x + 1).min():.2f}", repr((x * 2)[:2]), "%d" % x.max()  # noqa: UP031

    assert f(each.array(1, 5)) == ("peak 5.0", "2.00", "array([ 2., 10.], dtype=float32)", "5")


def test_an_operand_with_a_higher_priority_answers(each):
    class Priority:
        __array_priority__ = 100

        def __array__(self, dtype=None, copy=None):
            return np.float32([7])

        def __rmul__(self, other):
            return type(other), other

    kind, other = each.fuse(lambda x, p: (x + 1) * p)(each.array(1, 3), Priority())
    assert kind is np.ndarray
    each.check(other, 2, 4)


def test_a_handled_error(each):
    @each.fuse
    def is_definite(x):
        try:
            np.linalg.cholesky((x * 1)[:4].reshape(2, 2))
        except np.linalg.LinAlgError:
            return False
        return True

    assert not is_definite(each.array(1, 3, 3, 1))
    assert is_definite(each.array(3, 1, 1, 3))


def test_errstate_raises_at_its_line(each):
    @each.fuse
    def f(x):
        x -= 1
        with np.errstate(divide="raise"):
            unused = 1 / x
        x += 10
        return unused

    x = each.array(1, 3)
    with pytest.raises(FloatingPointError, match="divide by zero"):
        f(x)
    each.check(x, 0, 2)
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        each.fuse(lambda x: 1 / x)(x)


def test_float16_rounds_after_each_operator(each):
    half = np.float16
    square = each.fuse(lambda x: np.where(np.isinf(y := x * x), 0, y))
    with np.errstate(over="ignore"):
        each.check(square(each.array(400, dtype=half)), 0, dtype=half)
    floor = each.fuse(lambda x: np.floor(x * 10))
    each.check(floor(each.array(0.1, 0.9, dtype=half)), 1, 9, dtype=half)


@pytest.mark.parametrize("size", [3000, 3 * LARGE])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_variance_is_the_eager_one(size, offset):
    x = np.full(size, 0.1, np.float32) + np.float32(offset)
    assert strict(lambda x: lw.std(x))(x) == 0
    x += np.random.default_rng(0).standard_normal(size, np.float32)
    np.testing.assert_allclose(strict(lambda x: lw.std(x))(x), x.std(dtype=np.float64), 2e-7)


@pytest.mark.parametrize("shape", [(4, 5, 6), (40, 50, 60)])
def test_argmax_of_a_fortran_array_is_in_c_order(shape):
    x = np.asfortranarray(np.random.default_rng(0).random(shape, np.float32))
    result = strict(lambda x: x.argmax(0))(x)
    np.testing.assert_array_equal(result, x.argmax(0), strict=True)
    assert result.flags.c_contiguous


def test_arrays_that_escape_are_real(each):
    class Holder:
        __slots__ = ("rows",)

    class Opaque(list):
        pass

    holder, opaque, queue, closures = Holder(), Opaque(), collections.deque(), []

    @each.fuse
    def f(x):
        global ESCAPED
        ESCAPED = y = x + 1
        holder.rows = {"deep": [(y * 2,)]}
        opaque.append(y * 3)
        queue.append(y.max())
        closures.append(lambda z=y * 4: z)
        raise KeyError(y * 5)

    with pytest.raises(KeyError) as raised:
        f(each.array(1))
    each.check(globals().pop("ESCAPED"), 2)
    each.check(holder.rows["deep"][0][0], 4)
    each.check(opaque[0], 6)
    assert queue[0] == 2
    assert type(queue[0]) is np.float32
    each.check(closures[0](), 8)
    each.check(raised.value.args[0], 10)


def test_a_result_is_an_ordinary_array():
    result = eager_to_fuse(lambda x: x + 1)(np.float32([1, 3]))
    result.resize(3, refcheck=False)
    assert result.tolist() == [2, 4, 0]
    reference = weakref.ref(result)
    del result
    assert reference() is None


def test_generators_and_coroutines_run_plain():
    @lw.fuse
    def doubles(x):
        while True:
            x = x * 2
            yield x

    @lw.fuse
    async def halve(x):
        return x / 2

    x = np.ones(LARGE)
    assert [y[0] for y, _ in zip(doubles(x), range(3), strict=False)] == [2, 4, 8]
    with pytest.raises(StopIteration) as stop:
        halve(x).send(None)
    assert stop.value.value[0] == 0.5
