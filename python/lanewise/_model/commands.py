"""``python -m lanewise inspect FILE`` and ``python -m lanewise bench FILE``."""

from __future__ import annotations

import re
import statistics
import sys
import time
from typing import TYPE_CHECKING

import numpy as np

from lanewise import _native
from lanewise._model.description import decoded, metadata_from, ports_from, printable
from lanewise._model.model import Model
from lanewise._model.source import source_from
from lanewise._runtime import get_isa, get_num_threads

if TYPE_CHECKING:
    from collections.abc import Sequence

    from lanewise._model.description import Port
    from lanewise._types import Array

_TIMED_SECONDS = 2
_LEAST_RUNS = 5


def inspect(path: str) -> int:
    """Describe a model. Return 1 if Lanewise cannot run it."""
    description = _native.describe_model(source_from(path))
    metadata = metadata_from(description)
    counts = sorted(description["operators"].items(), key=lambda item: (-item[1], item[0]))
    about = {"producer": metadata.producer_name, **metadata.custom_metadata_map}
    sections: dict[str, Sequence[object]] = {
        "Inputs": ports_from(description["inputs"]),
        "Inputs that have defaults": ports_from(description["optional_inputs"]),
        "Outputs": ports_from(description["outputs"]),
        "Metadata": [f"{printable(key)}: {printable(text)}" for key, text in about.items() if text],
        "Operators": [f"{count:>6} {printable(decoded(name))}" for name, count in counts],
        "Not supported": description["lacking"],
    }
    for title, lines in sections.items():
        if lines:
            print(title, *lines, sep="\n  ")
    if description["lacking"]:
        return 1
    print("Lanewise supports all that this model needs.")
    return 0


def _given_shapes(options: list[str]) -> dict[str, tuple[int, ...]]:
    shapes = {}
    for option in options:
        name, _, extents = option.rpartition("=")
        if not name or not re.fullmatch(r"([0-9]+(x[0-9]+)*)?", extents):
            raise ValueError(f"expected --shape as in NAME=1x128, got '{printable(option)}'")
        shapes[name] = tuple(int(extent) for extent in extents.split("x") if extent)
    return shapes


def _made_up_feeds(ports: list[Port], shapes: dict[str, tuple[int, ...]]) -> dict[str, Array]:
    """Make random floats, and ones of other types, which are valid as indices and as masks."""
    if unknown := shapes.keys() - {port.name for port in ports}:
        names = ", ".join(printable(port.name) for port in ports)
        raise ValueError(f"expected --shape for an input among {names}, got {min(unknown)!r}")
    # An extent that is given for one input holds for the others that name it.
    named = {
        label: extent
        for port in ports
        for label, extent in zip(port.shape, shapes.get(port.name, ()), strict=False)
        if label is not None
    }
    random = np.random.default_rng(0)
    feeds = {}
    for port in ports:
        free = [each if isinstance(each, int) else named.get(each or "", 1) for each in port.shape]
        shape, dtype = shapes.get(port.name, tuple(free)), port.dtype or np.dtype("float32")
        values = np.ones(shape) if dtype.kind in "biu" else random.random(shape)
        feeds[port.name] = np.asarray(values, dtype)
    return feeds


def _peak_mebibytes() -> float:
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def bench(path: str, shape_options: list[str], threads: int | None) -> int:
    """Time a model on made-up inputs."""
    shapes = _given_shapes(shape_options)
    start = time.perf_counter()
    model = Model(path, threads=threads)
    load = time.perf_counter() - start
    feeds = _made_up_feeds(model.get_inputs(), shapes)
    for name, array in feeds.items():
        print(f"{'input:':<13}{printable(name)}, {array.dtype} {array.shape}")

    times: list[float] = []
    end = time.perf_counter() + _TIMED_SECONDS
    while len(times) <= _LEAST_RUNS or time.perf_counter() < end:
        start = time.perf_counter()
        model.run(None, feeds)
        times.append(time.perf_counter() - start)
    first, *warm = times
    print(f"{'runs on:':<13}{get_isa()}, {threads or get_num_threads()} thread(s)")
    print(f"{'load:':<13}{load * 1e3:.1f} ms")
    print(f"{'first run:':<13}{first * 1e3:.1f} ms")
    median, least = statistics.median(warm) * 1e3, min(warm) * 1e3
    print(f"{'latency:':<13}{median:.3f} ms (median of {len(warm)} runs; least {least:.3f} ms)")
    print(f"{'peak memory:':<13}{_peak_mebibytes():.0f} MiB, for the whole process")
    print(f"\n{model.profile(feeds)}")
    return 0
