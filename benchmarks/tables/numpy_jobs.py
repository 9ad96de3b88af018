"""Functions as NumPy users write them, with and without the decorator."""

from functools import partial

import numpy as np

import lanewise as lw

from .. import peers
from ..jobs import JOBS
from ..model import Case, Tolerance


def job(name: str) -> Case:
    function, make_args = JOBS[name]
    args = make_args(np.random.default_rng(1))
    results = function(*args)
    first, *others = map(np.asarray, results if isinstance(results, tuple) else (results,))
    # Sums come in another order than NumPy's, and maths functions round differently.
    tolerance = Tolerance(1e-4, 1e-4)
    recipes = [peers.numpy(function, *args)]
    return Case(partial(lw.fuse(function), *args), first, (), recipes, tolerance, others=others)
