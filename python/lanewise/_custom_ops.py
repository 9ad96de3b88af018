"""Operators that users add, in Python or from a C++ plug-in."""

from __future__ import annotations

import operator
import os
from typing import Any

from lanewise import _native
from lanewise._checks import require
from lanewise._operands import DescTuple, desc_of, operand_of
from lanewise._primitive import Primitive, wrap
from lanewise._tensor_desc import TensorDesc


class KernelInterface:
    """The base of an operator that is written in Python. Register a subclass with `register_op`.

    One instance serves every call, on any thread.

    Examples
    --------
    >>> class Twice(lw.KernelInterface):
    ...     def infer(self, inputs, primitive):
    ...         return [inputs[0]]
    ...     def compute(self, inputs, outputs, primitive):
    ...         np.multiply(inputs[0], 2, out=outputs[0])
    >>> lw.register_op("Twice", Twice, provider="docs", replace=True)
    >>> lw.Primitive("Twice", provider="docs")([1, 2])
    array([2, 4])
    """

    def infer(self, inputs: list[TensorDesc], primitive: Primitive) -> list[TensorDesc]:
        """Describe each output. Answers are cached, so use nothing but `inputs` and attributes.

        Leave None what cannot be told. If a call finds a shape unknown, it asks once more, with
        the `value` of every input. What this passes to ``primitive.add_attr`` reaches `compute`.
        """
        raise NotImplementedError(f"[{primitive.name}] expected {type(self).__name__}.infer")

    def compute(self, inputs: list[Any], outputs: list[Any], primitive: Primitive) -> None:
        """Fill `outputs`, which are C-contiguous and start as zeros.

        `inputs` are read-only and may have any strides. Quantized tensors come as QuantizedArrays.
        """
        raise NotImplementedError(f"[{primitive.name}] expected {type(self).__name__}.compute")


def _overrides(interface: KernelInterface, method: str) -> bool:
    own = getattr(interface, method)
    return getattr(own, "__func__", own) is not getattr(KernelInterface, method)


def register_op(
    name: str,
    interface: type[KernelInterface] | KernelInterface,
    *,
    provider: str = "user",
    replace: bool = False,
) -> None:
    """Make an operator available to `Primitive`, for the life of the process.

    Parameters
    ----------
    name : str
    interface : subclass or instance of KernelInterface
        A class is instantiated once, without arguments. Without `compute`, it can only be inferred.
    provider : str
        Tells operators of one name apart.
    replace : bool
        Replace the provider's operator of this name, where there would else be a ValueError.

    Examples
    --------
    >>> class Reverse(lw.KernelInterface):
    ...     def infer(self, inputs, primitive):
    ...         return [inputs[0]]
    ...     def compute(self, inputs, outputs, primitive):
    ...         outputs[0][...] = inputs[0][::-1]
    >>> lw.register_op("Reverse", Reverse, provider="docs", replace=True)
    >>> lw.Primitive("Reverse", provider="docs")([1, 2, 3])
    array([3, 2, 1])
    """
    op = "register_op"
    require(op, "name", name, str)
    require(op, "provider", provider, str)
    is_class = isinstance(interface, type) and issubclass(interface, KernelInterface)
    instance = interface() if is_class and isinstance(interface, type) else interface
    if not isinstance(instance, KernelInterface) or not _overrides(instance, "infer"):
        raise TypeError(f"[{op}] expected a KernelInterface that defines infer, got {interface!r}")

    def infer(operands: list[DescTuple], handle: _native.Primitive) -> list[DescTuple]:
        outputs = instance.infer([desc_of(operand) for operand in operands], wrap(name, handle))
        if not isinstance(outputs, list | tuple) or not all(
            isinstance(output, TensorDesc) for output in outputs
        ):
            raise TypeError(f"[{name}] expected a list of TensorDesc from infer, got {outputs!r}")
        return [operand_of(output) for output in outputs]

    def compute(inputs: list[Any], outputs: tuple[Any, ...], handle: _native.Primitive) -> None:
        to_fill = list(outputs)
        result = instance.compute(inputs, to_fill, wrap(name, handle))  # type: ignore[func-returns-value]
        # Either mistake would hand the caller zeros in place of its result.
        if result is not None and result is not to_fill and id(result) not in map(id, outputs):
            raise TypeError(
                f"[{name}] expected compute to fill its outputs and return None, "
                f"got {type(result).__name__}"
            )
        if not all(map(operator.is_, to_fill, outputs)):
            raise TypeError(
                f"[{name}] expected compute to fill its outputs, as in `outputs[0][...] = y`, "
                "got one replaced"
            )

    has_compute = _overrides(instance, "compute")
    _native.register_op(provider, name, infer, compute if has_compute else None, replace)


def load_library(path: str | os.PathLike[str], *, replace: bool = False) -> None:
    """Load a C++ plug-in, and register all of its operators or none. Loading runs its code.

    Parameters
    ----------
    path : path-like
        Of a shared library that was built against this version of Lanewise.
    replace : bool
        As for `register_op`. Loading one plug-in twice needs no such permission.

    Raises
    ------
    OSError
        If the file is missing, is no plug-in, or was built for another version or standard library.

    Examples
    --------
    >>> lw.load_library("not_built_yet/libscale.so")
    Traceback (most recent call last):
    FileNotFoundError: [load_library] expected a plug-in at 'not_built_yet/libscale.so', ...
    """
    if not os.path.exists(path):
        raise FileNotFoundError(f"[load_library] expected a plug-in at '{path}', got no such file")
    _native.load_library(os.fsencode(os.path.abspath(path)), replace)
