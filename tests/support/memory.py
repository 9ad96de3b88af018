"""Catching stray accesses and hidden copies."""

import ctypes
import mmap
import os
import tracemalloc

import numpy as np
import pytest

_PROT_NONE = 0


def guarded(values, side="end", step=1):
    """Copy `values` so that the "start" or "end" of its memory touches an unreadable page.

    Elements are in C order, `step` elements apart; it may be negative.
    """
    page, stride = mmap.PAGESIZE, step * values.itemsize
    span = max(values.size - 1, 0) * abs(stride) + values.itemsize
    inner = -(-span // page) * page
    memory = np.frombuffer(mmap.mmap(-1, inner + 2 * page), np.uint8)
    mprotect = ctypes.CDLL(None, use_errno=True).mprotect
    for guard in (memory.ctypes.data, memory.ctypes.data + page + inner):
        if mprotect(ctypes.c_void_p(guard), ctypes.c_size_t(page), _PROT_NONE) != 0:
            raise OSError(ctypes.get_errno(), "mprotect failed")
    start = {"start": page, "end": page + inner - span}[side]
    if step < 0:
        start += span - values.itemsize
    array = np.ndarray(values.size, values.dtype, memory, start, (stride,)).reshape(values.shape)
    array[...] = values
    return array


def skip_without_free_memory(size):
    if os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < size:
        pytest.skip(f"needs {size / 2**30:.0f} GiB of free memory")


def peak_allocation(call):
    """Return the most bytes that `call()` held at once, in NumPy's arrays and in ours."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def process_memory(field):
    """Return the bytes in a line of /proc/self/status, such as "VmRSS"."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith(field))
