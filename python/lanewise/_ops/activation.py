"""The activations of `add_mul_add`."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Real
from typing import TypeAlias, final

ActivationSpec: TypeAlias = tuple[int, float, float]

# In the order of the C++ enum ActivationFunction.
_FUNCTIONS = (
    "identity",
    "relu",
    "bounded_relu",
    "clip",
    "leaky_relu",
    "linear",
    "abs",
    "square",
    "sqrt",
    "sigmoid",
    "tanh",
    "softplus",
    "elu",
    "swish",
    "hard_swish",
    "gelu",
)


def real_parameter(op: str, name: str, value: object, *, may_be_infinite: bool = False) -> float:
    """Return an activation's parameter as a Python float."""
    if not isinstance(value, float | Real):
        raise TypeError(f"[{op}] expected a number for {name}, got {type(value).__name__}")
    if math.isnan(value) or (math.isinf(value) and not may_be_infinite):
        raise ValueError(f"[{op}] expected a finite {name}, got {value}")
    return float(value)


@final
class Activation:
    """An activation function with its parameters. Make one with a class method.

    Parameters are rounded to the type that the kernel computes in.

    Examples
    --------
    >>> lw.add_mul_add([1.0, 5.0], [0.0, 0.0], [1, 1], [0, 0], activation=lw.Activation.clip(2, 4))
    array([2., 4.])
    """

    __slots__ = ("_arguments", "_spec")
    _arguments: tuple[float, ...]
    _spec: ActivationSpec

    def __init__(self) -> None:
        raise TypeError("[Activation] expected a call of a class method, such as Activation.relu()")

    @classmethod
    def _make(cls, name: str, **parameters: float) -> Activation:
        is_clamp = name in ("clip", "bounded_relu")
        arguments = tuple(
            real_parameter(f"Activation.{name}", key, value, may_be_infinite=is_clamp)
            for key, value in parameters.items()
        )
        # A clamp's upper bound comes first in C++.
        a, b = (*(arguments[::-1] if is_clamp else arguments), 0.0, 0.0)[:2]
        if is_clamp and b > a:
            raise ValueError(f"[Activation.{name}] expected bounds lo <= hi, got {b} and {a}")
        self = object.__new__(cls)
        self._arguments = arguments
        self._spec = (_FUNCTIONS.index(name), a, b)
        return self

    @classmethod
    def identity(cls) -> Activation:
        """``x``."""
        return cls._make("identity")

    @classmethod
    def relu(cls) -> Activation:
        """``max(0, x)``."""
        return cls._make("relu")

    @classmethod
    def bounded_relu(cls, hi: float = 6.0) -> Activation:
        """``min(hi, max(0, x))``. Its default is named ``"relu6"`` too."""
        return cls._make("bounded_relu", hi=hi)

    @classmethod
    def clip(cls, lo: float | None, hi: float | None) -> Activation:
        """``min(hi, max(lo, x))``; None leaves a side open."""
        return cls._make(
            "clip", lo=-math.inf if lo is None else lo, hi=math.inf if hi is None else hi
        )

    @classmethod
    def leaky_relu(cls, slope: float = 0.01) -> Activation:
        """``x`` where ``x > 0``, else ``slope * x``."""
        return cls._make("leaky_relu", slope=slope)

    @classmethod
    def linear(cls, scale: float = 1.0, shift: float = 0.0) -> Activation:
        """``scale * x + shift``."""
        return cls._make("linear", scale=scale, shift=shift)

    @classmethod
    def abs(cls) -> Activation:
        """``|x|``."""
        return cls._make("abs")

    @classmethod
    def square(cls) -> Activation:
        """``x * x``."""
        return cls._make("square")

    @classmethod
    def sqrt(cls) -> Activation:
        """The square root."""
        return cls._make("sqrt")

    @classmethod
    def sigmoid(cls) -> Activation:
        """``1 / (1 + exp(-x))``."""
        return cls._make("sigmoid")

    @classmethod
    def tanh(cls, scale: float = 1.0, slope: float = 1.0) -> Activation:
        """``scale * tanh(slope * x)``."""
        return cls._make("tanh", scale=scale, slope=slope)

    @classmethod
    def softplus(cls) -> Activation:
        """``log(1 + exp(x))``."""
        return cls._make("softplus")

    @classmethod
    def elu(cls, alpha: float = 1.0) -> Activation:
        """``x`` where ``x > 0``, else ``alpha * (exp(x) - 1)``."""
        return cls._make("elu", alpha=alpha)

    @classmethod
    def swish(cls, beta: float = 1.0) -> Activation:
        """``x / (1 + exp(-beta * x))``. Its default is named ``"silu"`` too."""
        return cls._make("swish", beta=beta)

    @classmethod
    def hard_swish(cls) -> Activation:
        """``x * clip(x + 3, 0, 6) / 6``."""
        return cls._make("hard_swish")

    @classmethod
    def gelu(cls) -> Activation:
        """``x * (1 + erf(x / sqrt(2))) / 2``."""
        return cls._make("gelu")

    def __eq__(self, other: object) -> bool:
        return self._spec == other._spec if isinstance(other, Activation) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._spec)

    def __repr__(self) -> str:
        return f"Activation.{_FUNCTIONS[self._spec[0]]}({', '.join(map(repr, self._arguments))})"

    def __reduce__(self) -> tuple[Callable[..., Activation], tuple[float, ...]]:
        return getattr(Activation, _FUNCTIONS[self._spec[0]]), self._arguments


_METHOD_BY_NAME = {name: name for name in _FUNCTIONS if name != "clip"}
_METHOD_BY_NAME |= {"relu6": "bounded_relu", "silu": "swish"}
SPEC_BY_NAME: dict[str, ActivationSpec] = {
    name: getattr(Activation, method)()._spec for name, method in _METHOD_BY_NAME.items()
}


def activation_spec(activation: object, op: str = "add_mul_add") -> ActivationSpec:
    """Return (function, a, b) for a name, an `Activation` or None."""
    if activation is None:
        activation = "identity"
    if isinstance(activation, str):
        try:
            return SPEC_BY_NAME[activation]
        except KeyError:
            names = ", ".join(sorted(SPEC_BY_NAME))
            raise ValueError(
                f"[{op}] expected an activation among {names}, got {activation!r}"
            ) from None
    if isinstance(activation, Activation):
        return activation._spec
    raise TypeError(
        f"[{op}] expected a name, an Activation or None for activation, "
        f"got {type(activation).__name__}"
    )
