"""Functions as NumPy users write them, with and without the decorator."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ..jobs import everyday, models, others, overhead
from ..jobs.overhead import Calls, Workload
from ..model import Job, Row, Target, Tolerance, faster

_PIPELINES, _EVERYDAY, _OVERHEAD = "pipeline jobs", "everyday jobs", "overhead"
GROUP_SPEEDUPS = {_PIPELINES: 4.5, _EVERYDAY: 3.5}

# Where fusion cannot help, the decorator may cost this factor, plus these seconds.
_OVERHEAD_FACTOR = 1.2
_PER_CALL, _PER_OPERATION, _PER_PLAN = 2e-6, 0.3e-6, 1e-3

# These also have a loop in numba_loops/jobs.py.
_BY_HAND = ("nbody_acceleration", "kmeans_step", "mandelbrot")

_MakeArgs = Callable[[np.random.Generator], tuple[Any, ...]]


def _adam_calls(p: Any, g: Any, m: Any, v: Any, first_step: int, rate: float) -> Calls:
    # The gradient stays, so the moments tend to it and its square, and never to subnormals.
    return ((p, g, m, v, t, rate * (first_step / t) ** 0.5) for t in itertools.count(first_step))


def _job(function: Callable[..., Any], make_args: _MakeArgs) -> Job:
    def calls() -> Calls:
        args = make_args(np.random.default_rng(1))
        return _adam_calls(*args) if function is everyday.adam_step else itertools.repeat(args)

    loop = f"jobs.{function.__name__}" if function.__name__ in _BY_HAND else ""
    # Sums come in another order than NumPy's, and maths functions round differently.
    return Job(function, calls, Tolerance(1e-4, 1e-4), loop)


def _overhead_row(name: str, work: Workload) -> Row:
    allowance = _PER_CALL + work.operations * _PER_OPERATION + work.new_plans * _PER_PLAN
    job = Job(work.function, lambda: work.calls(np.random.default_rng(1)), Tolerance(1e-12))
    title = f"overhead: {name} (operations {work.operations}, new plans {work.new_plans})"
    targets = [Target("numpy", _OVERHEAD_FACTOR, allowance)]
    return Row(title, work.size, lambda: job, targets, _OVERHEAD, may_trail_peers=True)


def rows() -> Iterator[Row]:
    for name, job in (models.JOBS | others.JOBS).items():
        targets = [faster(2, "numpy")] if name in models.JOBS else []
        yield Row(f"job {name}", "L3", partial(_job, *job), targets, _PIPELINES)
    for name, job in everyday.JOBS.items():
        build, targets = partial(_job, *job), [faster(0.9, "numpy")]
        targets += [faster(0.8, "numba")] if name in _BY_HAND else []
        yield Row(f"everyday job {name}", "L3", build, targets, _EVERYDAY, may_trail_peers=True)
    yield from itertools.starmap(_overhead_row, overhead.WORKLOADS.items())
