"""Kernels: configured from descriptions, and given their tensors at each run."""

from __future__ import annotations

from collections.abc import Callable
from typing import final

from lanewise import _native
from lanewise._checks import require, require_configured, require_dtype
from lanewise._ops.activation import Activation, activation_spec
from lanewise.core._tensors import TensorInfo, TensorPack
from lanewise.core._window import Window


class _Kernel:
    # `configure` replaces the state whole, so a run in another thread keeps the one it began with.
    __slots__ = ("_state",)

    def __init__(self) -> None:
        self._state: tuple[_native.ConfiguredKernel, dict[str, TensorInfo]] | None = None

    @property
    def name(self) -> str:
        """``"Kernel/micro-kernel"``. The ISA is the one in use when it was configured."""
        return require_configured(self, self._state)[0].name()

    @property
    def window(self) -> Window:
        """The whole of the output."""
        return Window(*map(range, require_configured(self, self._state)[0].extents()))

    def run_op(self, pack: TensorPack, window: Window | None = None) -> None:
        """Compute `window` of the output, by default all of it, on this thread, without the GIL.

        Many threads may run one kernel at once. Any partition of the window gives the same bits.
        """
        self._run(pack, window, on_pool=False)

    def _configure(
        self,
        make: Callable[[dict[str, object]], _native.ConfiguredKernel],
        infos: dict[str, TensorInfo],
        one_dtype: tuple[str, ...] = (),
    ) -> None:
        op = type(self).__name__
        specs = {name: require(op, name, info, TensorInfo)._spec() for name, info in infos.items()}
        for name in one_dtype[1:]:
            require_dtype(op, name, infos[name].dtype, infos[one_dtype[0]].dtype)
        self._state = make(dict(specs)), infos

    def _run(self, pack: TensorPack, window: Window | None, *, on_pool: bool) -> None:
        op = type(self).__name__
        kernel, infos = require_configured(self, self._state)
        if require(op, "pack", pack, TensorPack).keys() != infos.keys():
            raise ValueError(f"[{op}] expected a pack of {list(infos)}, got {list(pack)}")
        for name, info in infos.items():
            require_dtype(op, name, pack[name].info.dtype, info.dtype)
        if window is None:
            window = Window(*map(range, kernel.extents()))
        ranges = require(op, "window", window, Window).ranges
        kernel.run(pack._arrays(), [r.start for r in ranges], [r.stop for r in ranges], on_pool)


@final
class CpuAddMulAddKernel(_Kernel):
    """``sum_out = x1 + x2; out = activation(sum_out * mul + add)``.

    The types and options are those of `lanewise.add_mul_add`. An output may be one of the inputs
    exactly, but may share memory in no other way.

    Examples
    --------
    >>> x, v, out = (lw.core.Tensor(np.ones(shape)) for shape in [(3, 2), 2, (3, 2)])
    >>> kernel = lw.core.CpuAddMulAddKernel()
    >>> kernel.configure(x.info, x.info, v.info, v.info, out.info)
    >>> kernel.run_op(lw.core.TensorPack(x1=x, x2=x, mul=v, add=v, out=out), kernel.window[1:2])
    >>> out.values[:, 0]
    array([1., 3., 1.])
    """

    __slots__ = ()

    def configure(
        self,
        x1: TensorInfo,
        x2: TensorInfo,
        mul: TensorInfo,
        add: TensorInfo,
        out: TensorInfo,
        *,
        sum_out: TensorInfo | None = None,
        activation: str | Activation | None = None,
        axis: int = -1,
    ) -> None:
        """Fix the shapes, types and options, or raise what `validate` does and change nothing."""
        infos = {"x1": x1, "x2": x2, "mul": mul, "add": add, "out": out}
        if sum_out is not None:
            infos["sum_out"] = sum_out
        spec = activation_spec(activation)
        self._configure(
            lambda specs: _native.ConfiguredKernel.add_mul_add(specs, spec, axis), infos
        )

    @staticmethod
    def validate(
        x1: TensorInfo,
        x2: TensorInfo,
        mul: TensorInfo,
        add: TensorInfo,
        out: TensorInfo,
        *,
        sum_out: TensorInfo | None = None,
        activation: str | Activation | None = None,
        axis: int = -1,
    ) -> None:
        """Raise ValueError or TypeError, naming the cause, unless this configuration runs."""
        CpuAddMulAddKernel().configure(
            x1, x2, mul, add, out, sum_out=sum_out, activation=activation, axis=axis
        )


@final
class CpuSelectKernel(_Kernel):
    """``out = x if cond else y``, bit for bit, under the rules of `lanewise.select`.

    The output may be one of the inputs exactly, but may share memory in no other way.

    Examples
    --------
    >>> cond, x, y = map(lw.core.Tensor, ([True, False], [1, 2], [8, 9]))
    >>> kernel = lw.core.CpuSelectKernel()
    >>> kernel.configure(cond.info, x.info, y.info, x.info)
    >>> kernel.run_op(lw.core.TensorPack(cond=cond, x=x, y=y, out=x))
    >>> x.values
    array([1, 9])
    """

    __slots__ = ()

    def configure(self, cond: TensorInfo, x: TensorInfo, y: TensorInfo, out: TensorInfo) -> None:
        """Fix the shapes and types, or raise what `validate` does and change nothing."""
        infos = {"cond": cond, "x": x, "y": y, "out": out}
        self._configure(_native.ConfiguredKernel.select, infos, one_dtype=("x", "y", "out"))

    @staticmethod
    def validate(cond: TensorInfo, x: TensorInfo, y: TensorInfo, out: TensorInfo) -> None:
        """Raise ValueError or TypeError, naming the cause, unless this configuration runs."""
        CpuSelectKernel().configure(cond, x, y, out)


@final
class CpuReshapeKernel(_Kernel):
    """Copies the elements of `x`, in C order, to those of `out`, which shares no memory with it.

    Given a view of `x` with its axes permuted, this is a transpose.

    Examples
    --------
    >>> x = lw.core.Tensor(np.array([[1, 2], [3, 4]]).T)
    >>> out = lw.core.Tensor.empty(x.info)
    >>> kernel = lw.core.CpuReshapeKernel()
    >>> kernel.configure(x.info, out.info)
    >>> kernel.run_op(lw.core.TensorPack(x=x, out=out))
    >>> out.values.tolist()
    [[1, 3], [2, 4]]
    """

    __slots__ = ()

    def configure(self, x: TensorInfo, out: TensorInfo) -> None:
        """Fix the shapes and type, or raise what `validate` does and change nothing."""
        infos = {"x": x, "out": out}
        self._configure(_native.ConfiguredKernel.reshape, infos, one_dtype=("x", "out"))

    @staticmethod
    def validate(x: TensorInfo, out: TensorInfo) -> None:
        """Raise ValueError or TypeError, naming the cause, unless this configuration runs."""
        CpuReshapeKernel().configure(x, out)


def schedule(
    kernel: CpuAddMulAddKernel | CpuSelectKernel | CpuReshapeKernel,
    pack: TensorPack,
    window: Window | None = None,
) -> None:
    """Compute `window` of a kernel's output, by default all of it, on the thread pool.

    Parameters
    ----------
    kernel : CpuAddMulAddKernel, CpuSelectKernel or CpuReshapeKernel
        Configured.
    pack : TensorPack
        Of the shapes and types that the kernel was configured for, with any strides.
    window : Window, optional
        A part of ``kernel.window``.

    Examples
    --------
    >>> x, out = lw.core.Tensor(np.arange(4)), lw.core.Tensor(np.zeros((2, 2), int))
    >>> kernel = lw.core.CpuReshapeKernel()
    >>> kernel.configure(x.info, out.info)
    >>> lw.core.schedule(kernel, lw.core.TensorPack(x=x, out=out))
    >>> out.values.tolist()
    [[0, 1], [2, 3]]
    """
    if not isinstance(kernel, _Kernel):
        raise TypeError(f"[schedule] expected a kernel, got {type(kernel).__name__}")
    kernel._run(pack, window, on_pool=True)
