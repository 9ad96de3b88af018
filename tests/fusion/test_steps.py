"""What runs between fused passes, and what cannot be traced at all."""

import inspect
import re

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import assert_fuses, assert_matches
from fusion.program import data


class RunningExtremes(lw.KernelInterface):
    calls = 0

    def infer(self, inputs, primitive):
        return [inputs[0], inputs[0]]

    def compute(self, inputs, outputs, primitive):
        RunningExtremes.calls += 1
        np.minimum.accumulate(inputs[0], axis=primitive.attrs["axis"], out=outputs[0])
        np.maximum.accumulate(inputs[0], axis=primitive.attrs["axis"], out=outputs[1])


lw.register_op("RunningExtremes", RunningExtremes, provider="fusion_steps")


@pytest.mark.parametrize("shape", [(4, 6), (301, 203)])
def test_a_custom_operator_runs_once_a_call_between_passes(shape):
    extremes = lw.Primitive("RunningExtremes", {"axis": 1})

    def spread(x):
        low, high = extremes((x * 2 + 1).T[::-1])
        high[0] = 0
        return (high - low)[:, 1:].sum(axis=0), low

    fused = lw.fuse(spread)
    for seed in range(2):
        x = data(shape, np.float32, "quarters", seed)
        before = RunningExtremes.calls
        results = fused(x)
        assert RunningExtremes.calls == before + 1
        assert_matches(results, spread(x))
    assert "RunningExtremes" in fused.explain(x)


@pytest.mark.parametrize("length", [5, 130])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_matrix_products_between_passes(length, dtype):
    weights = data((16, 48), dtype, "quarters", 0)

    def attend(x):
        q, k, v = np.split(np.maximum(x - 1, 0) @ weights, 3, axis=-1)
        scores = np.clip(q @ k.swapaxes(-1, -2), -2, 2)
        return x + scores @ v, weights.T @ x[0, 0], x[0, 0] @ x[1, 1]

    assert_fuses(attend, data((3, length, 16), dtype, "quarters", 1))


def branches(x):
    if x.max() > 1:  # here
        return x / 2
    return x


def selects(x):
    y = x + 1
    return y[y > 0]  # here


def finds(x):
    return np.nonzero(x)[0]  # here


def counts_kinds(x):
    return np.unique(x * 2)  # here


def takes_a_number(x):
    return x / float(x.max())  # here


def slices_by_a_value(x):
    return x[: x.argmax()]  # here


UNTRACEABLE = {
    branches: "bool",
    selects: "mask|bool",
    finds: "nonzero",
    counts_kinds: "unique",
    takes_a_number: "float",
    slices_by_a_value: "integer",
}
each_untraceable = pytest.mark.parametrize("function", UNTRACEABLE, ids=lambda f: f.__name__)


def assert_names_the_call_and_its_line(message, function):
    lines, first = inspect.getsourcelines(function)
    line = first + next(i for i, text in enumerate(lines) if text.endswith("# here\n"))
    assert re.search(rf"test_steps\.py\D+{line}\b", message), message
    assert re.search(UNTRACEABLE[function], message), message


@each_untraceable
def test_untraceable_code_names_the_call_and_its_line(function):
    with pytest.raises(TypeError) as caught:
        lw.fuse(lambda x: function(x) + 1)(np.float32([1, -2, 3]))
    assert_names_the_call_and_its_line(str(caught.value), function)


@each_untraceable
def test_fallback_runs_numpy_and_says_why(function):
    fused = lw.fuse(function, fallback=True)
    for x in np.float32([[1, -2, 3], [0, 0.5, -4]]):
        assert_matches(fused(x), function(x))
    assert_names_the_call_and_its_line(fused.explain(x), function)


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.__iadd__(1),
        lambda x: x.T[1:].__setitem__(0, 5),
        lambda x: x.__setitem__(x > 1, 0),
        lambda x: np.negative(x, out=np.asarray(x)),
        lambda x: x.reshape(-1).fill(0),
    ],
)
def test_a_write_to_an_argument_is_refused(write):
    x = np.full((2, 3), 2.0)
    with pytest.raises(TypeError, match="argument"):
        lw.fuse(write)(x)
    assert (x == 2).all()


class Ticket(lw.KernelInterface):
    issued = 0

    def infer(self, inputs, primitive):
        return [inputs[0]]

    def compute(self, inputs, outputs, primitive):
        Ticket.issued += 1
        outputs[0][...] = Ticket.issued


lw.register_op("Ticket", Ticket, provider="fusion_steps")


@pytest.mark.parametrize("side", [64, 512])
def test_custom_operators_keep_their_order_when_passes_are_joined(side):
    ticket = lw.Primitive("Ticket")

    def draw_twice(x):
        first, second = ticket((x * 2).sum(1, keepdims=True)), ticket(x[:, :1])
        return second[0, 0] - first[0, 0], (x * second).sum(1)

    assert lw.fuse(draw_twice)(np.ones((side, side), np.float32))[0] == 1


def _write_sparsely(x):
    x[0, ::9] = 0
    return x


@pytest.mark.parametrize("size", [16, 20000])
@pytest.mark.parametrize(
    "use",
    [lambda x: x @ x.T, lambda x: x.view(np.uint16), _write_sparsely, lambda x: x],
    ids=["call", "view", "write", "result"],
)
def test_storing_a_half_value_does_not_change_it_for_its_other_users(use, size):
    def finds_its_peak(a):
        x = a * a
        peak, chosen = x.max(), np.where(a > 0, x, 0)
        return use(x), (x == peak).any(), (chosen == x.max()).any()

    assert lw.fuse(finds_its_peak)(np.full((1, size), 1.1, np.float16))[1:] == (True, True)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float16, np.float64])
def test_a_chain_of_choices_may_outgrow_a_program(dtype):
    def choose_often(condition, a, b):
        for _ in range(101):
            condition = np.where(condition, a, b)
        return condition

    flags = np.array([1, 0], dtype)
    arguments = flags, flags[::-1], flags
    np.testing.assert_array_equal(lw.fuse(choose_often)(*arguments), choose_often(*arguments))
