"""Fused SIMD tensor kernels for NumPy."""

from lanewise import _activation_functions, _arithmetic, _casts, _logic, _maths, _native
from lanewise import core as core
from lanewise._activation import Activation
from lanewise._activation_functions import *  # noqa: F403
from lanewise._add_mul_add import add_mul_add
from lanewise._arithmetic import *  # noqa: F403
from lanewise._casts import *  # noqa: F403
from lanewise._custom_ops import KernelInterface, load_library, register_op
from lanewise._layout import reshape, transpose
from lanewise._logic import *  # noqa: F403
from lanewise._maths import *  # noqa: F403
from lanewise._normalize import layer_norm, log_softmax, rms_norm, softmax
from lanewise._primitive import Primitive
from lanewise._quantization import Quantization, QuantizedArray
from lanewise._reductions import all, any, argmax, argmin, max, mean, min, std, sum, var
from lanewise._runtime import (
    available_isas,
    empty_cache,
    get_isa,
    get_num_threads,
    set_cache_limit,
    set_isa,
    set_num_threads,
)
from lanewise._select import select, where
from lanewise._take import take
from lanewise._tensor_desc import TensorDesc
from lanewise._threadpoolctl import register_on_import as _register_with_threadpoolctl

__version__ = _native.version
__all__ = [
    "Activation",
    "KernelInterface",
    "Primitive",
    "Quantization",
    "QuantizedArray",
    "TensorDesc",
    "add_mul_add",
    "all",
    "any",
    "argmax",
    "argmin",
    "available_isas",
    "empty_cache",
    "get_isa",
    "get_num_threads",
    "layer_norm",
    "load_library",
    "log_softmax",
    "max",
    "mean",
    "min",
    "register_op",
    "reshape",
    "rms_norm",
    "select",
    "set_cache_limit",
    "set_isa",
    "set_num_threads",
    "softmax",
    "std",
    "sum",
    "take",
    "transpose",
    "var",
    "where",
]
__all__ += _activation_functions.__all__
__all__ += _arithmetic.__all__
__all__ += _casts.__all__
__all__ += _logic.__all__
__all__ += _maths.__all__

# Pickles then hold public names only, and keep opening when private modules move.
for _name in __all__:
    globals()[_name].__module__ = __name__

_register_with_threadpoolctl()
