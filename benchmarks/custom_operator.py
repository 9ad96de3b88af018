"""What a call of a Python operator costs, beside calling its two methods by hand.

Run: python -m benchmarks.custom_operator. Exits with 1 if a result is wrong.
"""

import itertools
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import lanewise as lw
from benchmarks.timing import Contender, take_turns

TARGET = 3.0
ROUNDS = 15


class Negate(lw.KernelInterface):
    """As little work as an operator can do, which shows the overhead at its worst."""

    def infer(self, inputs: list[lw.TensorDesc], primitive: lw.Primitive) -> list[lw.TensorDesc]:
        return [lw.TensorDesc(inputs[0].shape, inputs[0].dtype)]

    def compute(self, inputs: list[Any], outputs: list[Any], primitive: lw.Primitive) -> None:
        np.negative(inputs[0], outputs[0])


class Repeat(lw.KernelInterface):
    def infer(self, inputs: list[lw.TensorDesc], primitive: lw.Primitive) -> list[lw.TensorDesc]:
        return [lw.TensorDesc((inputs[0].shape[0] * primitive.attrs["times"],), inputs[0].dtype)]

    def compute(self, inputs: list[Any], outputs: list[Any], primitive: lw.Primitive) -> None:
        outputs[0][:] = np.repeat(inputs[0], primitive.attrs["times"])


class Positives(lw.KernelInterface):
    def infer(self, inputs: list[lw.TensorDesc], primitive: lw.Primitive) -> list[lw.TensorDesc]:
        x = inputs[0].value
        return [lw.TensorDesc((None if x is None else np.count_nonzero(x > 0),), inputs[0].dtype)]

    def compute(self, inputs: list[Any], outputs: list[Any], primitive: lw.Primitive) -> None:
        outputs[0][:] = inputs[0][inputs[0] > 0]


def _by_hand(interface: lw.KernelInterface, op: lw.Primitive, with_value: bool, x: Any) -> Any:
    desc = lw.TensorDesc(x.shape, x.dtype, value=x if with_value else None)
    (result,) = interface.infer([desc], op)
    out = np.empty(result.shape, result.dtype)
    interface.compute([x], [out], op)
    return out


def _on_each(call: Callable[[Any], Any], inputs: Iterator[Any]) -> Contender:
    return Contender(lambda: call(next(inputs)))


def main() -> int:
    tiny = [np.linspace(-1, 1, 8, dtype=np.float32)]
    # More shapes than the infer cache holds, so that every call misses.
    varied = [np.ones((n, m), np.float32) for n in range(1, 41) for m in range(1, 41)]
    rows = [
        ("negate 8 values", Negate(), {}, tiny),
        ("repeat 8 values", Repeat(), {"times": 2}, tiny),
        ("negate, a new shape every call", Negate(), {}, varied),
        ("shape known at run time", Positives(), {}, tiny),
    ]
    print(f"{'':32}{'Primitive':>12}{'by hand':>12}{'ratio':>8}  (target {TARGET})")
    for name, interface, attrs, inputs in rows:
        lw.register_op(name, interface, provider="benchmark")
        op = lw.Primitive(name, attrs)
        by_hand = partial(_by_hand, interface, op, isinstance(interface, Positives))
        if not np.array_equal(op(inputs[-1]), by_hand(inputs[-1])):
            print(f"{name}: wrong result")
            return 1
        calls: dict[str, Callable[[Any], Any]] = {"primitive": op, "by hand": by_hand}
        contenders = {key: _on_each(call, itertools.cycle(inputs)) for key, call in calls.items()}
        ours, theirs = (timing.median * 1e6 for timing in take_turns(contenders, ROUNDS).values())
        verdict = "  MISSED" if ours > TARGET * theirs else ""
        print(f"{name:32}{ours:9.2f} us{theirs:9.2f} us{ours / theirs:8.2f}{verdict}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
