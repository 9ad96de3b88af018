"""The functions that make up a network. Constant weights are packed once, by `prepare`."""

from __future__ import annotations

from typing import Literal, TypeAlias, final

from lanewise import _native
from lanewise._ops.activation import Activation, activation_spec
from lanewise.core._functions import _Function
from lanewise.core._tensors import Tensor

#: (height, width), or one number for both.
_Size: TypeAlias = int | tuple[int, int]


def _index_of(op: str, mode: str, *modes: str) -> int:
    if mode not in modes:
        raise ValueError(f"[{op}] expected a mode among {', '.join(modes)}, got {mode!r}")
    return modes.index(mode)


@final
class NEActivationLayer(_Function):
    """Any activation, of floats or of codes. `out` may be `x`.

    Examples
    --------
    >>> x = lw.core.Tensor([-1.0, 2.0])
    >>> out, layer = lw.core.Tensor(np.zeros(2)), lw.core.NEActivationLayer()
    >>> layer.configure(x, out, "relu")
    >>> layer.run()
    >>> out.values
    array([0., 2.])
    """

    __slots__ = ()

    def configure(self, x: Tensor, out: Tensor, activation: str | Activation) -> None:
        """Bind the tensors, and keep them alive. An error changes nothing."""
        self._state = _native.ConfiguredFunction.activation(
            self._arrays(x=x, out=out), activation_spec(activation, type(self).__name__)
        )


@final
class NEArithmeticAddition(_Function):
    """The sum of two tensors of one type, which broadcast, and then an activation.

    Examples
    --------
    >>> x1, x2 = lw.core.Tensor([-5.0, 2.0]), lw.core.Tensor(1.0)
    >>> out, layer = lw.core.Tensor(np.zeros(2)), lw.core.NEArithmeticAddition()
    >>> layer.configure(x1, x2, out, activation="relu")
    >>> layer.run()
    >>> out.values
    array([0., 3.])
    """

    __slots__ = ()

    def configure(
        self,
        x1: Tensor,
        x2: Tensor,
        out: Tensor,
        *,
        saturate: bool = False,
        activation: str | Activation | None = None,
    ) -> None:
        """Bind the tensors, and keep them alive. An error changes nothing."""
        arrays = self._arrays(x=x1, weight=x2, out=out)
        self._state = _native.ConfiguredFunction.addition(
            arrays, saturate, activation_spec(activation, type(self).__name__)
        )


@final
class NESoftmaxLayer(_Function):
    """``softmax(beta * x)`` along an axis.

    Examples
    --------
    >>> x = lw.core.Tensor([3.0, 3.0])
    >>> out, layer = lw.core.Tensor(np.zeros(2)), lw.core.NESoftmaxLayer()
    >>> layer.configure(x, out)
    >>> layer.run()
    >>> out.values
    array([0.5, 0.5])
    """

    __slots__ = ()

    def configure(self, x: Tensor, out: Tensor, *, beta: float = 1.0, axis: int = -1) -> None:
        """Bind the tensors, and keep them alive. An error changes nothing."""
        self._state = _native.ConfiguredFunction.softmax(self._arrays(x=x, out=out), beta, axis)


@final
class NEMatMul(_Function):
    """`lanewise.matmul` to the type of `out`, and then an activation.

    Examples
    --------
    >>> a, b = lw.core.Tensor([[1.0, 2.0]]), lw.core.Tensor([[3.0, 4.0]])
    >>> out, layer = lw.core.Tensor(np.zeros((1, 1))), lw.core.NEMatMul()
    >>> layer.configure(a, b, out, transpose_b=True)
    >>> layer.run()
    >>> out.values
    array([[11.]])
    """

    __slots__ = ()

    def configure(
        self,
        a: Tensor,
        b: Tensor,
        out: Tensor,
        *,
        transpose_a: bool = False,
        transpose_b: bool = False,
        activation: str | Activation | None = None,
    ) -> None:
        """Bind the tensors, and keep them alive. An error changes nothing."""
        arrays, spec = (
            self._arrays(x=a, weight=b, out=out),
            activation_spec(activation, type(self).__name__),
        )
        self._state = _native.ConfiguredFunction.matmul(arrays, transpose_a, transpose_b, spec)


@final
class NEFullyConnectedLayer(_Function):
    """``activation(x @ weight.T + bias)``. An `x` whose last axis does not fit is flattened.

    Examples
    --------
    >>> x, weight, bias = map(lw.core.Tensor, ([[1.0, 2.0]], [[3.0, 4.0]], [0.5]))
    >>> out, layer = lw.core.Tensor(np.zeros((1, 1))), lw.core.NEFullyConnectedLayer()
    >>> layer.configure(x, weight, bias, out)
    >>> layer.run()
    >>> out.values
    array([[11.5]])
    """

    __slots__ = ()

    def configure(
        self,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        out: Tensor,
        *,
        activation: str | Activation | None = None,
    ) -> None:
        """Bind the tensors, and keep them alive. An error changes nothing."""
        arrays = self._arrays(x=x, weight=weight, out=out, **({"bias": bias} if bias else {}))
        self._state = _native.ConfiguredFunction.fully_connected(
            arrays, activation_spec(activation, type(self).__name__)
        )


@final
class NEConvolutionLayer(_Function):
    """`lanewise.conv` of images. `fast_math` allows Winograd's method for constant weights.

    Examples
    --------
    >>> x, weight = map(lw.core.Tensor, ([[[[1.0, 2.0, 3.0]]]], [[[[1.0, 10.0]]]]))
    >>> out, layer = lw.core.Tensor(np.zeros((1, 1, 1, 2))), lw.core.NEConvolutionLayer()
    >>> layer.configure(x, weight, None, out)
    >>> layer.run()
    >>> out.values
    array([[[[21., 32.]]]])
    """

    __slots__ = ()

    def configure(
        self,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        out: Tensor,
        *,
        stride: _Size = 1,
        padding: _Size = 0,
        dilation: _Size = 1,
        groups: int = 1,
        activation: str | Activation | None = None,
        fast_math: bool = False,
    ) -> None:
        """Bind the tensors, and keep them alive. An error changes nothing."""
        arrays = self._arrays(x=x, weight=weight, out=out, **({"bias": bias} if bias else {}))
        self._state = _native.ConfiguredFunction.convolution(
            arrays,
            stride,
            padding,
            dilation,
            groups,
            activation_spec(activation, type(self).__name__),
            fast_math,
        )


@final
class NEPoolingLayer(_Function):
    """`lanewise.max_pool` or `lanewise.avg_pool` of images.

    Examples
    --------
    >>> x = lw.core.Tensor([[[[1.0, 2.0], [3.0, 6.0]]]])
    >>> out, layer = lw.core.Tensor(np.zeros((1, 1, 1, 1))), lw.core.NEPoolingLayer()
    >>> layer.configure(x, out, "avg", 2)
    >>> layer.run()
    >>> out.values
    array([[[[3.]]]])
    """

    __slots__ = ()

    def configure(
        self,
        x: Tensor,
        out: Tensor,
        mode: Literal["max", "avg"],
        size: _Size,
        *,
        stride: _Size | None = None,
        padding: _Size = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        """Bind the tensors, and keep them alive. An error changes nothing."""
        is_mean = bool(_index_of("NEPoolingLayer", mode, "max", "avg"))
        arrays, stride = self._arrays(x=x, out=out), size if stride is None else stride
        self._state = _native.ConfiguredFunction.pooling(
            arrays, is_mean, size, stride, padding, ceil_mode, count_include_pad
        )


@final
class NEScale(_Function):
    """`lanewise.resize` of the last two axes to those of `out`.

    Examples
    --------
    >>> x = lw.core.Tensor([[0.0, 4.0]])
    >>> out, layer = lw.core.Tensor(np.zeros((1, 4))), lw.core.NEScale()
    >>> layer.configure(x, out)
    >>> layer.run()
    >>> out.values
    array([[0., 1., 3., 4.]])
    """

    __slots__ = ()

    def configure(
        self,
        x: Tensor,
        out: Tensor,
        mode: Literal["nearest", "linear", "cubic"] = "linear",
        *,
        antialias: bool = False,
        align_corners: bool = False,
    ) -> None:
        """Bind the tensors, and keep them alive. An error changes nothing."""
        policy = _index_of("NEScale", mode, "nearest", "linear", "cubic")
        self._state = _native.ConfiguredFunction.scale(
            self._arrays(x=x, out=out), policy, antialias, align_corners
        )
