"""How time and memory grow from the largest benchmark size to ten times it. Needs Linux and 3 GB.

    cd tests && python -m stress.scaling [--only REGEX]

Times are processor time on one thread, into an existing `out`. "Extra" is the most memory that a
call held besides its result. It fails if that grows faster than the data, but never for a time.
"""

import argparse
import re
import sys
import time
from pathlib import Path

import numpy as np

import lanewise as lw
from stress.networks import model_entries
from support.catalogue import CATALOGUE
from support.memory import process_memory

BASE = (65536, 256)
LARGER = {"rows": (655360, 256), "columns": (65536, 2560)}
#: Pages of code, stack and rounding up to huge pages.
SLACK = 8 << 20
#: Before a result of so many elements, a fused function stores its pending values, as NumPy would.
HUGE_RESULT = 1 << 28


def measure(entry, shape):
    """Return the seconds and the extra bytes."""
    x = np.tile(entry.sample((256, 256)), (shape[0] // 256, shape[1] // 256))
    Path("/proc/self/clear_refs").write_text("5")  # Starts a new peak.
    before = process_memory("VmRSS")
    out = entry.call(x)
    extra = process_memory("VmHWM") - before - out.nbytes
    if out.size >= HUGE_RESULT and hasattr(entry.call, "explain"):
        extra -= x.nbytes
    times = []
    for _ in range(2):
        start = time.process_time()
        entry.call(x, out=out)
        times.append(time.process_time() - start)
    return min(times), max(extra, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", default="", help="a pattern for the functions' names")
    pattern = parser.parse_args().only
    lw.set_num_threads(1)
    lw.set_cache_limit(0)
    status = 0
    print(f"{'':20} {'ms':>7} {'10x rows':>9} {'10x columns':>12} {'extra MiB':>10}")
    for name, entry in (CATALOGUE | model_entries()).items():
        if not re.search(pattern, name):
            continue
        seconds, extra = measure(entry, BASE)
        larger = [measure(entry, shape) for shape in LARGER.values()]
        by_rows, by_columns = (each[0] / seconds for each in larger)
        most = max(each[1] for each in larger)
        grows = most > 10 * extra + SLACK
        status |= grows
        print(
            f"{name:20} {seconds * 1e3:7.1f} {by_rows:8.1f}x {by_columns:11.1f}x",
            f"{most / 2**20:10.1f}",
            "GROWS FASTER THAN THE DATA" * grows,
            flush=True,
        )
    return status


if __name__ == "__main__":
    sys.exit(main())
