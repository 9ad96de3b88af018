"""The decorator changes nothing that a numerical kernel returns or leaves in its arguments."""

import numpy as np
import pytest

import lanewise as lw
from fusion.kernels import discrete, linear_algebra, simulation, stencils
from support.decorated import assert_decorator_changes_nothing

KERNELS = stencils.KERNELS | linear_algebra.KERNELS | discrete.KERNELS | simulation.KERNELS
#: In epsilons, for kernels with sums of floats or maths functions. The others give NumPy's bits.
TOLERANCES = {
    linear_algebra.conjugate_gradients: 16,
    linear_algebra.gram_schmidt: 32,
    linear_algebra.durbin: 64,
    linear_algebra.power_iteration: 8,
    linear_algebra.covariance: 32,
    linear_algebra.sparse_matvec: 8,
    simulation.stockham_fft: 16,
    simulation.nbody: 16,
    simulation.asian_option: 32,
    simulation.train_mlp: 64,
    simulation.causal_attention: 32,
}


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.__qualname__)
def test_kernel(kernel):
    assert_decorator_changes_nothing(kernel, KERNELS[kernel], TOLERANCES.get(kernel, 0))


def test_a_failed_factorisation_leaves_its_earlier_steps():
    def indefinite(rng):
        (a,) = KERNELS[linear_algebra.cholesky](rng)
        a[5, 5] = -1
        return (a,)

    assert_decorator_changes_nothing(linear_algebra.cholesky, indefinite, raises=ValueError)


def _double(x):
    x *= 2
    return x, x.max()


def _stale(function):
    results = []

    def call(x):
        results.append(function(x))
        return x, results[0][1]

    return call


FAULTS = {
    "a lost write": lambda f: lambda x: f(x.copy()),
    "a copy of an argument": lambda f: lambda x: (f(x)[0].copy(), x.max()),
    "another type": lambda f: lambda x: (x, float(f(x)[1])),
    "a wrong last bit": lambda f: lambda x: (x, np.nextafter(f(x)[1], 0)),
    "a stale result": _stale,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_comparison_can_fail(fault, monkeypatch):
    monkeypatch.setattr(lw, "fuse", FAULTS[fault])
    with pytest.raises(AssertionError, match=r"call \d of"):
        assert_decorator_changes_nothing(_double, lambda rng: (rng.random(8),))
