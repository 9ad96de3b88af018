"""Measuring how much of a thread's stack a call uses."""

import ctypes
import mmap

import numpy as np

_BYTES = 1 << 20
_PAINT = 0xA5


def _depth_of(call):
    libc = ctypes.CDLL(None)
    stack = np.frombuffer(mmap.mmap(-1, _BYTES), np.uint8)
    stack[:] = _PAINT
    errors = []

    @ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)
    def start(_):
        try:
            call()
        except BaseException as error:
            errors.append(error)

    attributes, thread = (ctypes.c_int64 * 16)(), ctypes.c_void_p()
    address = ctypes.c_void_p(stack.ctypes.data)
    assert libc.pthread_attr_init(attributes) == 0
    assert libc.pthread_attr_setstack(attributes, address, ctypes.c_size_t(_BYTES)) == 0
    assert libc.pthread_create(ctypes.byref(thread), attributes, start, None) == 0
    assert libc.pthread_join(thread, None) == 0
    libc.pthread_attr_destroy(attributes)
    if errors:
        raise errors[0]
    return _BYTES - int(np.argmax(stack != _PAINT))


def stack_use(call):
    """Return how many more bytes of stack `call()` touches than a call that does nothing."""
    # The first thread also runs the dynamic linker.
    return _depth_of(call) - min(_depth_of(lambda: None) for _ in range(2))
