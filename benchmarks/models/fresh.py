"""What a new process pays. Each measurement runs this module, which prints seconds and peak MB."""

import re
import sys
import time
from pathlib import Path

import numpy as np

from .feeds import sentences
from .rows import ROWS
from .runtimes import RUNTIMES

NEW_LENGTHS = "minilm, 100 sentences of new lengths"


def first_result(runtime: str, path: Path, threads: int, name: str) -> float:
    feeds = next(row for row in ROWS if row.name == name).feeds()
    start = time.perf_counter()
    run = RUNTIMES[runtime](path, threads, None)
    run(feeds)
    return time.perf_counter() - start


def new_lengths(runtime: str, path: Path, threads: int) -> float:
    run = RUNTIMES[runtime](path, threads, None)
    run(sentences(1, 4))
    batches = [sentences(1, length) for length in np.random.default_rng(0).permutation(100) + 5]
    start = time.perf_counter()
    for feeds in batches:
        run(feeds)
    return time.perf_counter() - start


def peak_megabytes() -> float:
    """getrusage would also count the peak of the process that started this one."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6


if __name__ == "__main__":
    _, runtime, path, threads, name = sys.argv
    model = (runtime, Path(path), int(threads))
    seconds = new_lengths(*model) if name == NEW_LENGTHS else first_result(*model, name)
    print(seconds, peak_megabytes())
