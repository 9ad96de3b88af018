"""Whole jobs, written for NumPy, fuse unchanged."""

import numpy as np
import pytest

import lanewise as lw
from benchmarks.jobs import models, others
from fusion.comparing import assert_matches
from support import each_isa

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
