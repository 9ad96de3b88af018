"""Random functions with side effects do the same with the decorator as without it.

LANEWISE_FUSION_SEEDS=N runs N times as many. A failure prints the function.
"""

import os
import warnings

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import eager_to_fuse
from fusion.generated.stateful import PRELUDE, generate

ROUNDS = int(os.environ.get("LANEWISE_FUSION_SEEDS", "1"))
CALLS = 3


class World:
    """A function, and everything that it can reach."""

    def __init__(self, source, seed, side, decorate):
        self.rng = rng = np.random.default_rng(seed)
        self.side, self.dtype = side, rng.choice(["f4", "f4", "f8", "f8", "i8"])
        self.scope = {"__name__": "stateful", "COUNT": 0, "G": self.matrix()}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SyntaxWarning)  # A `return` in a `finally`.
            exec(compile(source, "<stateful function>", "exec"), self.scope)
        self.state = self.scope["State"](self.matrix(), self.matrix())
        self.plain = self.scope["make"](self.matrix())
        self.function = decorate(self.plain)

    def matrix(self, extra=0):
        values = self.rng.integers(-5, 6, (self.side + extra, self.side)).astype(self.dtype)
        return values.copy(self.rng.choice(["C", "C", "F"]))

    def call(self):
        """Return what a call with new arguments, which often share memory, has left."""
        whole, rng = self.matrix(extra=1), self.rng
        a = [whole[1:], self.matrix(), self.scope["G"], self.state.u][rng.integers(4)]
        b = [a, a.T, whole[:-1], self.state.w, self.matrix(), self.matrix()][rng.integers(6)]
        v = [a[0], b[:, 1], self.matrix()[0], self.matrix()[0]][rng.integers(4)]
        k = [1, 2, 3, 0.5, -1.5][rng.integers(5)]
        try:
            result = self.function(a, b, v, k, self.state)
        except Exception as error:
            result = type(error), str(error)
        state = vars(self.state) | {"text": self.state.text.getvalue()}
        state |= {"rng": str(self.state.rng.bit_generator.state)}
        state["log"] = [item() if callable(item) else item for item in self.state.log]
        kept = self.plain.__closure__[0].cell_contents
        return result, [whole, a, b, v], state, kept, self.scope["G"], self.scope["COUNT"]


def leaves(value):
    if isinstance(value, dict | list | tuple):
        items = value.values() if isinstance(value, dict) else value
        return [type(value), len(value), *(leaf for item in items for leaf in leaves(item))]
    return [value]


def aliases(values):
    arrays = [x for x in values if isinstance(x, np.ndarray)]
    return [(x is y, np.may_share_memory(x, y)) for x in arrays for y in arrays]


def compare(source, seed, side, decorate):
    worlds = [World(source, seed, side, each) for each in (decorate, lambda function: function)]
    for _ in range(CALLS):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            got, wanted = (leaves(world.call()) for world in worlds)
        assert list(map(type, got)) == list(map(type, wanted))
        for actual, expected in zip(got, wanted, strict=True):
            np.testing.assert_array_equal(actual, expected, strict=True)
        assert aliases(got) == aliases(wanted)


@pytest.mark.parametrize(
    ("side", "decorate", "count"),
    [(7, eager_to_fuse, 250), (131, lw.fuse, 60)],
    ids=["small", "large"],
)
@pytest.mark.parametrize("round_number", range(ROUNDS))
def test_stateful_functions(round_number, side, decorate, count):
    for seed in range(1000 * round_number + side, 1000 * round_number + side + count):
        source = generate(seed)
        try:
            compare(source, seed, side, decorate)
        except AssertionError as error:
            pytest.fail(f"seed {seed}: {error}\n{source.removeprefix(PRELUDE)}")


def test_most_of_them_return_and_run_plans():
    explained = []

    def explaining(function):
        return lambda *arguments: explained.append(lw.fuse(function).explain(*arguments))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for seed in range(40):
            World(generate(seed), seed, 131, explaining).call()
    assert sum("pass 1" in text for text in explained) > 20


def test_a_stale_result_is_noticed():
    def caching(function):
        results = []

        def cached(*arguments):
            results.append(function(*arguments))
            return results[0]

        return cached

    noticed = 0
    for seed in range(40):
        try:
            compare(generate(seed), seed, 7, caching)
        except AssertionError:
            noticed += 1
    assert noticed > 15
