"""Subscripts with masks that are long enough to go by way of their positions."""

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import assert_matches


def outcome(function, *arguments):
    arguments = [x.copy("K") for x in arguments]
    try:
        result = function(*arguments)
    except (IndexError, ValueError) as error:
        return str(error)
    return [result, result.strides if result.size else None, *arguments]


def assign(x, mask):
    x[mask] = np.arange(mask.sum()).astype(x.dtype)
    return x


def assign_too_few(x, mask):
    x[mask] = np.ones(2, x.dtype)
    return x


FUNCTIONS = [
    lambda x, mask: x[mask],
    lambda x, mask: x[mask, ::2],
    lambda x, mask: x[mask, -1],
    lambda x, mask: x[mask, [0, 1]],
    lambda x, mask: x[1:][mask],
    lambda x, mask: x[::-1][mask],
    assign,
    assign_too_few,
]


@pytest.mark.parametrize("share", [0, 0.004, 0.4, 0.9, 1])
@pytest.mark.parametrize(
    ("shape", "rank"),
    [((1031,), 1), ((20_011,), 1), ((1088, 3), 1), ((70, 301), 2), ((33, 35, 4), 2)],
)
def test_masks_do_what_they_do_in_numpy(isa, shape, rank, share):
    rng = np.random.default_rng(0)
    # Any byte but 0 is true.
    mask = ((rng.random(shape[:rank]) < share) * rng.integers(1, 256, shape[:rank])).astype("B")
    for x in rng.random(shape), rng.integers(0, 9, shape, np.int8).copy("F"):
        for function in FUNCTIONS:
            got, wanted = (outcome(f, x, mask.view(bool)) for f in (lw.fuse(function), function))
            np.testing.assert_equal(got, wanted)
            if not isinstance(wanted, str):
                assert_matches(got[0], wanted[0])
