"""Elementwise formulas: their generated code, and the cheaper forms that some ops take."""

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import strict
from support import run_python
from support.accuracy import assert_close
from support.arrays import special_values


def test_turning_the_generator_off_changes_no_bit():
    code = """
        import hashlib
        x, y = np.random.default_rng(0).normal(size=(2, 70, 1001)).astype(np.float32)

        @lw.fuse
        def f(x, y):
            return np.where(x > 0, np.log(x), np.tanh(y * 3)), (np.exp(x) * y).sum(axis=1)

        digest = hashlib.sha256(b"".join(result.tobytes() for result in f(x, y))).hexdigest()
        print(digest, "generated(" in f.explain(x, y), lw._native.generates_code())
    """
    (on, *said_on), (off, *said_off) = (
        run_python(code, env={"LANEWISE_JIT": setting}).split() for setting in "10"
    )
    assert on == off
    assert said_on == [str(lw.available_isas()[0] in ("avx512", "avx2", "neon"))] * 2
    assert said_off == ["False"] * 2


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("power", [-1.5, -0.5, 1.5])
def test_powers_by_square_roots(isa, dtype, power):
    limits = np.finfo(dtype)
    exponents = np.random.default_rng(0).uniform(
        limits.minexp - limits.nmant, limits.maxexp, 50_000
    )
    x = np.concatenate([np.exp2(exponents).astype(dtype), special_values(dtype)])
    fused = strict(lambda x: x**power)
    assert "power" not in fused.explain(x).splitlines()[-1]
    with np.errstate(all="ignore"):
        found, exact = fused(x), x.astype(np.longdouble) ** power
    assert_close(found, exact, 4)
    assert not np.signbit(found[~np.isnan(found)]).any()
