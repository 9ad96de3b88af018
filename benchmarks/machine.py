"""Facts about the machine, and the state that a fair timing needs it in."""

import contextlib
import functools
import os
import platform
import threading
import time
from pathlib import Path

import numpy as np

_TASKS = "/proc/self/task"
_POLL_SECONDS = 0.5e-3


@functools.cache
def cpu_name() -> str:
    with contextlib.suppress(OSError):
        fields = {}
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            key, _, value = line.partition(":")
            fields[key.strip()] = value.strip()
        if "model name" in fields and "cpu family" in fields:
            return f"{fields['model name']}, family {fields['cpu family']} model {fields['model']}"
        if "CPU part" in fields:
            return f"Arm implementer {fields['CPU implementer']} part {fields['CPU part']}"
    return platform.processor() or platform.machine()


def warm_up_allocator() -> None:
    """Puts malloc in the state of a long-running process, so that the order of rows is moot.

    glibc maps fresh pages for every large block until it has seen one freed; from then on it
    reuses blocks up to that size (32 MiB at most), which spares the peers their page faults.
    """
    np.empty((32 << 20) - (64 << 10), np.uint8)


def _other_thread_is_running() -> bool:
    me = str(threading.get_native_id())
    for task in os.listdir(_TASKS):
        with contextlib.suppress(OSError), open(f"{_TASKS}/{task}/stat") as stat:
            if task != me and stat.read().rpartition(") ")[2].startswith("R"):
                return True
    return False


def wait_for_idle_threads(timeout: float = 5.0) -> None:
    """Returns once the workers of the last library to run have stopped spinning."""
    if not os.path.isdir(_TASKS):
        time.sleep(0.25)  # Longer than the 200 ms for which LLVM's OpenMP spins.
        return
    # Counts polls instead of reading the clock, so that a suspended run can be resumed.
    for _ in range(int(timeout / _POLL_SECONDS)):
        if not _other_thread_is_running():
            return
        time.sleep(_POLL_SECONDS)
    raise RuntimeError(f"a worker thread still spins after {timeout} s")
