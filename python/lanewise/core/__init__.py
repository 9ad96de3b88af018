"""The kernel model of the C++ library: configure once, then run any window on any thread."""

from lanewise.core._functions import NEAddMulAdd, NEReshapeLayer, NESelect
from lanewise.core._kernels import CpuAddMulAddKernel, CpuReshapeKernel, CpuSelectKernel, schedule
from lanewise.core._layers import (
    NEActivationLayer,
    NEArithmeticAddition,
    NEConvolutionLayer,
    NEFullyConnectedLayer,
    NEMatMul,
    NEPoolingLayer,
    NEScale,
    NESoftmaxLayer,
)
from lanewise.core._tensors import Tensor, TensorInfo, TensorPack
from lanewise.core._window import Window

__all__ = [
    "CpuAddMulAddKernel",
    "CpuReshapeKernel",
    "CpuSelectKernel",
    "NEActivationLayer",
    "NEAddMulAdd",
    "NEArithmeticAddition",
    "NEConvolutionLayer",
    "NEFullyConnectedLayer",
    "NEMatMul",
    "NEPoolingLayer",
    "NEReshapeLayer",
    "NEScale",
    "NESelect",
    "NESoftmaxLayer",
    "Tensor",
    "TensorInfo",
    "TensorPack",
    "Window",
    "schedule",
]

# Pickles then hold public names only, and keep opening when private modules move.
for _name in __all__:
    globals()[_name].__module__ = __name__
