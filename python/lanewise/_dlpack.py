"""Viewing the tensors of other libraries, such as PyTorch and JAX, as arrays."""

from typing import Any

import numpy as np

from lanewise import _native
from lanewise._types import Array

# DLPack's device types whose memory the CPU can read: its own, pinned, and CUDA's managed.
_HOST_DEVICES = (1, 3, 11, 13)
_REFUSALS = (BufferError, RuntimeError, TypeError, ValueError)


class _NoMemoryError(BufferError):
    def __str__(self) -> str:
        return "it has no memory of its own"


class _Checked:
    """A producer whose capsules are looked at before NumPy reads them."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._tensor.__dlpack__(**options)
        if _native.lacks_memory(capsule):
            raise _NoMemoryError
        return capsule


def _capsule(tensor: Any) -> object:
    try:
        return tensor.__dlpack__(max_version=(1, 0))
    except TypeError:  # A producer from before DLPack 1.0.
        return tensor.__dlpack__()


def _shared_memory(tensor: Any) -> Array:
    try:
        return np.from_dlpack(_Checked(tensor))
    except _NoMemoryError:
        raise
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
        if isinstance(refusal, _NoMemoryError) or not hasattr(tensor, "__array__"):
            raise
        try:
            array = np.asarray(tensor)  # It may have a type that DLPack or NumPy's reader lacks.
        except _REFUSALS:
            raise refusal from None
    # PyTorch adds the offset of a view to its pointer, even to the null one of a fake tensor.
    offset = tensor.storage_offset() if hasattr(tensor, "storage_offset") else 0
    if offset and array.size and array.ctypes.data == offset * array.itemsize:
        raise _NoMemoryError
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
