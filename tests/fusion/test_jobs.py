"""Whole jobs, written for NumPy, fuse unchanged."""

import copy
import itertools

import numpy as np
import pytest

import lanewise as lw
from benchmarks.jobs import everyday, models, others, overhead
from fusion.comparing import assert_matches
from support import each_isa
from support.decorated import assert_decorator_changes_nothing, assert_same

JOBS = models.JOBS | others.JOBS
#: In epsilons, for jobs with sums or maths functions. It covers NumPy's own error too, which on
#: an outer axis grows with the length. The other jobs give NumPy's bits.
TOLERANCES = {
    "decode_boxes": 8,
    "pool_embeddings": 16,
    "norm_and_rotate": 8,
    "vegetation_index": 8,
    "log_mel_features": 256,
    "depth_to_points": 4,
    "summarize_columns": 1024,
    "nearest_station": 256,
    "black_scholes": 64,
    "nbody_acceleration": 64,
    "kmeans_step": 64,
    "log_mel": 8,
    "soften_highlights": 8,
    "rare mask": 4,
    "groups by mask": 32,
}


@pytest.mark.parametrize("name", JOBS)
def test_job_matches_numpy(name):
    function, make_arguments = JOBS[name]
    arguments = make_arguments(np.random.default_rng(0))
    for argument in arguments:
        argument.flags.writeable = False
    expected, fused = function(*arguments), lw.fuse(function)
    lw.set_num_threads(1)
    for _ in each_isa():
        results = fused(*arguments)
        assert_matches(results, expected, TOLERANCES.get(name, 0))
    lw.set_num_threads(3)
    assert_matches(fused(*arguments), results)


@pytest.mark.parametrize("name", everyday.JOBS)
def test_everyday_job_matches_numpy(name, isa):
    assert_decorator_changes_nothing(*everyday.JOBS[name], TOLERANCES.get(name, 0))


def test_adam_follows_its_step_count_and_rate():
    function, make_arguments = everyday.JOBS["adam_step"]
    ours = make_arguments(np.random.default_rng(0))[:4]
    theirs, fused = copy.deepcopy(ours), lw.fuse(function)
    for t in range(1, 6):
        fused(*ours, t, 1e-3 / t)
        function(*theirs, t, 1e-3 / t)
        assert_same(ours, theirs)


@pytest.mark.parametrize("name", overhead.WORKLOADS)
def test_job_that_fusion_cannot_help_matches_numpy(name):
    work = overhead.WORKLOADS[name]
    fused = lw.fuse(work.function)
    calls = (itertools.islice(work.calls(np.random.default_rng(0)), 3) for _ in range(2))
    for ours, theirs in zip(*calls, strict=True):
        assert_same((fused(*ours), ours), (work.function(*theirs), theirs), TOLERANCES.get(name, 0))
