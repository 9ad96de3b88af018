"""What `explain` says, and the switch that turns fusion off."""

import numpy as np

import lanewise as lw
from fusion.comparing import LARGE
from support import run_python

X = np.random.default_rng(0).random(LARGE, np.float32)


@lw.fuse
def ranked(x):
    x *= 2
    order = np.argsort(x + 1)
    return order * 3


def test_it_calls_on_copies():
    x = X.copy()
    ranked.explain(x)
    np.testing.assert_array_equal(x, X)


def test_it_names_the_lines_of_each_pass_and_of_each_interruption():
    text = ranked.explain(X)
    assert text.startswith("2 passes in 2 plans")
    first, second, interruption = text.replace("not fused", "plan ").split("\nplan ")[1:]
    assert "line 14 (x *= 2)" in first
    assert "line 16 (return order * 3)" in second
    assert interruption == f": numpy.argsort at {__file__}, line 15 (order = np.argsort(x + 1))"


def test_it_says_why():
    text = lw.fuse(lambda x: (x + 1) * 1j).explain(X)
    assert "not fused, as an operand is complex: the operator mul" in text
    assert "runs in plain NumPy: it has no operation on 16384 elements" in ranked.explain(X[:9])


def test_a_long_call_is_summarised():
    @lw.fuse
    def f(x):
        for n in range(500):
            x = np.cumsum(np.tanh(x[n % 2 :] * 2))
        return x

    lines = f.explain(X).splitlines()
    assert len(lines) < 80
    assert any(line.endswith("more plans") for line in lines)


def test_the_environment_turns_fusion_off():
    code = """
        f = lw.fuse(lambda x: type(x + 1).__name__ + str((x > 0).all()), fallback=False)
        g, x = lw.fuse(lambda x: x * 2), np.ones(1 << 17)
        print(f(x), g(x, out=x) is x, x[0], g.explain(x))
    """
    assert run_python(code, env={"LANEWISE_FUSE": "0"}) == (
        "ndarrayTrue True 2.0 <lambda> runs in plain NumPy: LANEWISE_FUSE is 0"
    )
