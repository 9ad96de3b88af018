"""Two operators written in Python. Run: python examples/python_operator.py"""

from typing import Any

import numpy as np

import lanewise as lw


class Repeat(lw.KernelInterface):
    """Repeats each element of a vector `times` times."""

    def infer(self, inputs: list[lw.TensorDesc], primitive: lw.Primitive) -> list[lw.TensorDesc]:
        (x,) = inputs
        (n,) = (None,) if x.shape is None else x.shape
        return [lw.TensorDesc((None if n is None else n * primitive.attrs["times"],), x.dtype)]

    def compute(self, inputs: list[Any], outputs: list[Any], primitive: lw.Primitive) -> None:
        outputs[0][:] = np.repeat(inputs[0], primitive.attrs["times"])


class Unique(lw.KernelInterface):
    """The distinct values and their counts: two outputs, whose length depends on the data."""

    def infer(self, inputs: list[lw.TensorDesc], primitive: lw.Primitive) -> list[lw.TensorDesc]:
        (x,) = inputs
        n = None if x.value is None else len(np.unique(x.value))
        return [lw.TensorDesc((n,), x.dtype), lw.TensorDesc((n,), np.int64)]

    def compute(self, inputs: list[Any], outputs: list[Any], primitive: lw.Primitive) -> None:
        outputs[0][:], outputs[1][:] = np.unique(inputs[0], return_counts=True)


lw.register_op("Repeat", Repeat, provider="example")
lw.register_op("Unique", Unique, provider="example")

repeat = lw.Primitive("Repeat", {"times": 2})
print(repeat.infer(lw.TensorDesc((3,), "float32")))
print(repeat([1, 2, 3]))

unique = lw.Primitive("Unique")
print(unique.infer(lw.TensorDesc((5,), "int32")))
print(*unique([3, 1, 3, 3, 2]))
