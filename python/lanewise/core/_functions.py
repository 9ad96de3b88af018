"""Functions: kernels bound to their tensors and to the thread pool."""

from __future__ import annotations

from typing import final

from lanewise import _native
from lanewise._checks import require, require_configured, require_dtype
from lanewise._ops.activation import Activation, activation_spec
from lanewise.core._kernels import CpuAddMulAddKernel, CpuReshapeKernel, CpuSelectKernel
from lanewise.core._tensors import Tensor


class _Function:
    # `configure` replaces the state whole, so a run in another thread keeps the one it began with.
    __slots__ = ("_state",)

    def __init__(self) -> None:
        self._state: _native.ConfiguredFunction | None = None

    def prepare(self) -> None:
        """Do the one-off work of the first `run` now: convert constants and start threads."""
        require_configured(self, self._state).prepare()

    def run(self) -> None:
        """Compute the outputs from what the inputs now hold, on the pool and without the GIL."""
        require_configured(self, self._state).run()

    def _arrays(self, **tensors: Tensor) -> dict[str, _native.KeptArray]:
        op = type(self).__name__
        return {name: require(op, name, tensor, Tensor)._kept for name, tensor in tensors.items()}


@final
class NEAddMulAdd(_Function):
    """`CpuAddMulAddKernel` bound to its tensors. `validate` is the kernel's.

    Examples
    --------
    >>> x, mul, add = map(lw.core.Tensor, ([1.0, -4.0], [3.0, 3.0], [0.5, 0.5]))
    >>> out = lw.core.Tensor.empty(x.info)
    >>> block = lw.core.NEAddMulAdd()
    >>> block.configure(x, x, mul, add, out, activation="relu")
    >>> block.run()
    >>> out.values
    array([6.5, 0. ])
    """

    __slots__ = ()
    validate = staticmethod(CpuAddMulAddKernel.validate)

    def configure(
        self,
        x1: Tensor,
        x2: Tensor,
        mul: Tensor,
        add: Tensor,
        out: Tensor,
        *,
        sum_out: Tensor | None = None,
        activation: str | Activation | None = None,
        axis: int = -1,
    ) -> None:
        """Bind the tensors, and keep them alive. An error changes nothing."""
        arrays = self._arrays(x1=x1, x2=x2, mul=mul, add=add, out=out)
        if sum_out is not None:
            arrays |= self._arrays(sum_out=sum_out)
        spec = activation_spec(activation)
        self._state = _native.ConfiguredFunction.add_mul_add(arrays, spec, axis)


@final
class NESelect(_Function):
    """`CpuSelectKernel` bound to its tensors. `validate` is the kernel's.

    Examples
    --------
    >>> cond, x, y = map(lw.core.Tensor, ([True, False], [1, 2], [8, 9]))
    >>> out = lw.core.Tensor.empty(x.info)
    >>> select = lw.core.NESelect()
    >>> select.configure(cond, x, y, out)
    >>> select.run()
    >>> out.values
    array([1, 9])
    """

    __slots__ = ()
    validate = staticmethod(CpuSelectKernel.validate)

    def configure(self, cond: Tensor, x: Tensor, y: Tensor, out: Tensor) -> None:
        """Bind the tensors, and keep them alive. An error changes nothing."""
        arrays = self._arrays(cond=cond, x=x, y=y, out=out)
        require_dtype("NESelect", "y", y.info.dtype, x.info.dtype)
        require_dtype("NESelect", "out", out.info.dtype, x.info.dtype)
        self._state = _native.ConfiguredFunction.select(arrays)


@final
class NEReshapeLayer(_Function):
    """`CpuReshapeKernel` bound to its tensors. `validate` is the kernel's.

    Examples
    --------
    >>> x, out = lw.core.Tensor([[1, 2], [3, 4]]), lw.core.Tensor(np.zeros(4, int))
    >>> flatten = lw.core.NEReshapeLayer()
    >>> flatten.configure(x, out)
    >>> flatten.run()
    >>> out.values
    array([1, 2, 3, 4])
    """

    __slots__ = ()
    validate = staticmethod(CpuReshapeKernel.validate)

    def configure(self, x: Tensor, out: Tensor) -> None:
        """Bind the tensors, and keep them alive. An error changes nothing."""
        arrays = self._arrays(x=x, out=out)
        require_dtype("NEReshapeLayer", "out", out.info.dtype, x.info.dtype)
        self._state = _native.ConfiguredFunction.reshape(arrays)
