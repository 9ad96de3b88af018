"""What runs between fused passes, and what interrupts fusion."""

import inspect
import re

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import LARGE, assert_fuses, assert_matches, strict
from fusion.generated.program import data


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

    fused = strict(spread)
    for seed in range(2):
        x = data(shape, np.float32, "quarters", seed)
        before = RunningExtremes.calls
        results = fused(x)
        assert RunningExtremes.calls == before + 1
        assert_matches(results, spread(x))
    assert "Primitive" in fused.explain(x)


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


INTERRUPTIONS = {
    branches: "bool|truth",
    selects: "mask|bool",
    finds: "nonzero",
    counts_kinds: "unique",
    takes_a_number: "float",
    slices_by_a_value: "slice",
}
each_interruption = pytest.mark.parametrize("function", INTERRUPTIONS, ids=lambda f: f.__name__)


def assert_names_the_call_and_its_line(message, function):
    lines, first = inspect.getsourcelines(function)
    line = first + next(i for i, text in enumerate(lines) if text.endswith("# here\n"))
    assert re.search(rf"test_steps\.py\D+{line}\b", message), message
    assert re.search(INTERRUPTIONS[function], message), message


@each_interruption
def test_strict_fusion_names_the_call_and_its_line(function):
    with pytest.raises(TypeError) as caught:
        strict(lambda x: function(x) + 1)(np.float32([1, -2, 3]))
    assert_names_the_call_and_its_line(str(caught.value), function)


@each_interruption
def test_numpy_takes_that_step_and_fusion_goes_on(function):
    def around(x):
        return function(x * 1) * 2 + 1

    fused = lw.fuse(around)
    for seed in range(2):
        half = 5 * LARGE  # Enough that a selection gets a plan too.
        x = np.random.default_rng(seed).permutation(np.arange(-half, half, dtype=np.float32))
        x[-1] = half
        assert_matches(fused(x), around(x))
    text = fused.explain(x)
    assert_names_the_call_and_its_line(text, function)
    assert len(re.findall(r"(?m)^plan \d", text)) >= 2


class Ticket(lw.KernelInterface):
    issued = 0

    def infer(self, inputs, primitive):
        return [inputs[0]]

    def compute(self, inputs, outputs, primitive):
        Ticket.issued += 1
        outputs[0][...] = Ticket.issued


lw.register_op("Ticket", Ticket, provider="fusion_steps")


@pytest.mark.parametrize("side", [64, 512])
def test_custom_operators_run_in_order(side):
    ticket = lw.Primitive("Ticket")

    def draw_twice(x):
        first, second = ticket((x * 2).sum(1, keepdims=True)), ticket(x[:, :1])
        return second[0, 0] - first[0, 0], (x * second).sum(1)

    assert strict(draw_twice)(np.ones((side, side), np.float32))[0] == 1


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

    assert strict(finds_its_peak)(np.full((1, size), 1.1, np.float16))[1:] == (True, True)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float16, np.float64])
def test_a_chain_of_choices_may_outgrow_a_program(dtype):
    def choose_often(condition, a, b):
        for _ in range(101):
            condition = np.where(condition, a, b)
        return condition

    flags = np.array([1, 0], dtype)
    arguments = flags, flags[::-1], flags
    np.testing.assert_array_equal(strict(choose_often)(*arguments), choose_often(*arguments))
