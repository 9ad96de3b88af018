"""Viewing the tensors of other libraries, such as PyTorch and JAX, as arrays."""

from typing import Any

import numpy as np

from lanewise import _native
from lanewise._types import Array

# DLPack's device types whose memory the CPU can read: its own, pinned, and CUDA's managed.
_HOST_DEVICES = (1, 3, 11, 13)
_REFUSALS = (BufferError, RuntimeError, TypeError, ValueError)


def _capsule(tensor: Any) -> object:
    try:
        return tensor.__dlpack__(max_version=(1, 0))
    except TypeError:  # A producer from before DLPack 1.0.
        return tensor.__dlpack__()


def _shared_memory(tensor: Any) -> Array:
    try:
        return np.from_dlpack(tensor)
    except _REFUSALS:
        array = _native.view_bfloat16(_capsule(tensor))
        if array is None:
            raise
        return array


def _view(tensor: Any) -> Array:
    device = int(tensor.__dlpack_device__()[0]) if hasattr(tensor, "__dlpack_device__") else 1
    if device not in _HOST_DEVICES:
        raise BufferError(f"it is on DLPack device type {device}; move it to the CPU first")
    # PyTorch negates some views lazily, and exports their memory as if it did not.
    if hasattr(tensor, "resolve_neg"):
        tensor = tensor.resolve_neg()
    try:
        array = _shared_memory(tensor)
    except _REFUSALS as refusal:
        if not hasattr(tensor, "__array__"):
            raise
        try:
            return np.asarray(tensor)  # It may have a type that DLPack or NumPy's reader lacks.
        except _REFUSALS:
            raise refusal from None
    # Given a null pointer, as for PyTorch's fake and masked tensors, NumPy makes memory up.
    if array.flags.owndata and array.size:
        raise BufferError("it has no memory of its own")
    return array


def from_dlpack(op: str, name: str, tensor: object) -> Array:
    """View a DLPack producer without a copy, or raise TypeError. The view keeps it alive."""
    got = type(tensor).__name__
    try:
        return _view(tensor)
    except _REFUSALS as error:
        raise TypeError(
            f"[{op}] expected {name} to be a CPU tensor that can be viewed, got {got}: {error}"
        ) from error
    except ModuleNotFoundError as error:
        if error.name != "ml_dtypes":
            raise
        raise TypeError(
            f"[{op}] expected ml_dtypes to be installed for {name}, got a bfloat16 {got} without it"
        ) from error
