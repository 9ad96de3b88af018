import itertools
import operator
from unittest import mock

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import eager_to_fuse, strict
from fusion.traced_like_numpy import assert_same, check, each, floats, integers
from lanewise._fuse.handlers.composed_ufuncs import BELOW_AVX512, COMPOSED

X, Y, N = floats(4, 6), floats(6, seed=1), integers(4, 6, low=-20, high=20)
SPECIAL = np.array([0.0, -0.0, 1, -1.5, 2.5, 1e30, -1e-30, np.inf, -np.inf, np.nan], np.float32)
HOLES = np.where(N % 3 == 0, np.nan, X)
OPERATORS = "add sub mul truediv floordiv mod pow lshift rshift and_ or_ xor lt le eq ne ge gt"


@pytest.mark.parametrize("name", OPERATORS.split())
def test_operators_give_numpys_types_values_and_errors(name):
    if name == "pow" and (np.ones(1, bool) ** np.float32(2)).dtype != np.float32:
        pytest.skip("this NumPy's short cut for squares ignores the exponent's type")
    function = getattr(operator, name)
    in_place = getattr(operator, "i" + name.rstrip("_"), function)
    arrays = [np.array([1, 2, 3], t) for t in "?Bilf"]
    others = [True, 2, -1, 300, 0.5, np.float32(2), np.int8(3), np.array([3, 2, 1], "Q"), [1, 2, 4]]
    for x, other in itertools.product(arrays, others):
        for form in (
            lambda x, other=other: function(x, other),
            lambda x, other=other: function(other, x),
            lambda x, other=other: in_place(x.copy(), other),
        ):
            try:
                with np.errstate(all="ignore"):
                    wanted = form(x)
            except (TypeError, ValueError, OverflowError) as error:
                with pytest.raises(type(error)):
                    strict(form)(x)
            else:
                assert_same(strict(form)(x), wanted, 4 if name == "pow" else 0)


@each(
    lambda x, y, n: (-x, +x, abs(x), ~n, divmod(x, y), divmod(7, n)),
    lambda x, y, n: (x**2, x**0.5, x**-1, np.power(x, 2.0), (x > 0) ** 2, n**3),
    lambda x, y, n: np.add(x, y, dtype=np.float64),
    lambda x, y, n: np.multiply(n, 0.5, out=np.empty_like(n), casting="unsafe"),
    lambda x, y, n: np.divide(x, n, out=np.zeros_like(x), where=n != 0),
    lambda x, y, n: np.divide(1, y, out=np.ones((2, 6), "f"), where=y > 0),
    lambda x, y, n: (np.subtract.outer(y, x), np.outer(y, n)),
    lambda x, y, n: (np.maximum.reduce(x), np.add.reduce(n, None), np.multiply.reduce(n, 1)),
    lambda x, y, n: (np.logical_and.reduce([x > 0, n > 0]), np.maximum.accumulate(x, axis=1)),
    lambda x, y, n: (np.logical_or(n, 0.0), np.logical_xor(x, n), np.logical_not(x)),
    lambda x, y, n: (x.clip(-1, 1), np.clip(x, y, None), x.clip(max=0), np.clip(n, -(2**40), 3)),
    lambda x, y, n: (np.clip(n, 0.5, 3), np.clip(Y, x, 2), Y.clip(x, 2), np.clip(1.0, x, 2)),
    lambda x, y, n: (x.round(), np.round(x, 2), np.around(x * 99, -1), n.round(), n.round(-1)),
    lambda x, y, n: (np.radians(x), np.degrees(x), np.deg2rad(n), np.rad2deg(n.astype("B"))),
    lambda x, y, n: (np.where(x > 0, x, 0), np.where(n, 1, 2.5), np.where(y > 0, n, x)),
    lambda x, y, n: np.select([x > 1, n > 0], [x, 2], -1),
    lambda x, y, n: (np.isclose(x, y, atol=0.5), np.isclose(n, 3)),
    lambda x, y, n: (np.diff(x), np.diff(n, 2, 0), np.diff(x > 0), np.diff(y, prepend=0)),
    lambda x, y, n: (np.cross(x[:, :3], y[3:]), np.cross(x[:3], n[1:], axis=0)),
    lambda x, y, n: (np.polyval([2, 0.5, 1], x), np.polyval(y, x)),
    lambda x, y, n: (np.shape(x), np.ndim(x), np.size(x, 1), np.result_type(x, n), x.nbytes),
    lambda x, y, n: (x.astype(np.int8), x.astype("f2").astype(float), np.astype(n, bool)),
    lambda x, y, n: (x.real, x.imag, x.conj(), np.fabs(n), np.fmod(n, 3), np.modf(x)),
    lambda x, y, n: (n.sum(), n.sum(0, np.int8), n.max(-1, keepdims=True), x.min((0, 1))),
    lambda x, y, n: (x.argmax(), x.argmin(0), x.argmax(keepdims=True), n.any(1), np.all(x)),
    lambda x, y, n: (n.sum(where=x > 0, initial=3), x.max(1, where=n > 0, initial=-9)),
    lambda x, y, n: (np.ptp(n, 1), np.intp(np.count_nonzero(n)), np.count_nonzero(x > 0, axis=0)),
    lambda x, y, n: (x.max() - 1, x[0, 0] * y, round(x.max(), 1), x.max().astype(int)),
    lambda x, y, n: (np.cumsum(n, 1), n.prod(0), np.sort(x), x.argsort(), np.median(x, axis=0)),
    lambda x, y, n: (np.percentile(x, [5, 95]), np.interp(x, [-1, 1], [0, 9]), np.digitize(x, [0])),
    lambda x, y, n: (np.histogram(x, 4, (-2, 2)), np.searchsorted(np.sort(y), x), np.gradient(x)),
)
def test_exact_calls(function):
    steps = """ufunc. round fmod modf cumsum prod sort median percentile interp digitize histogram
        gradient indexing"""
    check(function, X, Y, N, steps=steps)


@each(
    lambda x, y, n: (np.exp(x), np.log1p(abs(x)), np.arctan2(x, y), np.sqrt(n), 2**x),
    lambda x, y, n: (x.sum(1), x.mean(), n.mean(0), x.var(0, ddof=1), np.std(x, dtype=float)),
    lambda x, y, n: (x.mean(1, where=n > -15), x.std(where=n > 0), n.mean(dtype="f")),
    lambda x, y, n: (np.linalg.norm(x), np.linalg.norm(n, axis=1, keepdims=True)),
    lambda x, y, n: [np.linalg.norm(x, order, 1) for order in (1, 2, 3, np.inf, -np.inf)],
    lambda x, y, n: (np.average(x, 1, [1, 2, 3, 4, 5, 6]), np.average(n), np.average(x, 1, y)),
    lambda x, y, n: (x @ y, x.T @ x, y @ y, np.dot(x, y), x.dot(x.T), X @ y, x[None] @ n.T),
    lambda x, y, n: (np.einsum("ij,j->i", x, y), np.tensordot(x, x), np.linalg.inv(x[:2, :2])),
)
def test_calls_that_round(function):
    check(function, X, Y, N, ulps=16, steps="norm average einsum tensordot inv")


@pytest.mark.parametrize("name", ["sum", "mean", "max", "min", "var", "std"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_reductions_that_skip_nan(name):
    function = getattr(np, "nan" + name)
    data = np.vstack([HOLES, np.full(6, np.nan, "f")])
    check(lambda x: (function(x), function(x, 1), function(x, axis=0, keepdims=True)), data, ulps=8)
    check(lambda n: function(n, 1), N, ulps=8)


@pytest.mark.parametrize("dtype", "efd")
def test_composed_ufuncs_on_special_values(dtype):
    with np.errstate(all="ignore"):
        x = SPECIAL.astype(dtype)
    for ufunc in (np.fmax, np.fmin, np.copysign, np.heaviside):
        check(lambda a, b, f=ufunc: f(a, b), x[:, None], x)
    for ufunc in (np.hypot, np.logaddexp, np.float_power):
        check(
            lambda a, b, f=ufunc: f(a, b), x[:, None], x, ulps=4, steps="logaddexp" * (dtype == "d")
        )
    check(lambda a: (np.signbit(a), np.isposinf(a), np.isneginf(a), a**0.5), x)
    check(lambda a: (np.nan_to_num(a), np.nan_to_num(a, nan=1, posinf=2, neginf=3)), x)
    check(lambda a: np.isclose(a[:, None], a, equal_nan=True), x, steps="isclose" * (dtype == "e"))
    check(
        lambda a: (np.sinh(a), np.cosh(a), np.tan(a), np.arcsinh(a), np.cbrt(a)),
        x,
        ulps=4,
        steps="numpy",
    )


def test_the_formulas_for_machines_without_avx512(request):
    request.addfinalizer(strict(abs).clear_cache)
    strict(abs).clear_cache()
    with mock.patch.dict(COMPOSED, BELOW_AVX512):
        check(lambda a: (np.sinh(a), np.cosh(a), np.tan(a)), np.append(X * 20, SPECIAL), ulps=4)


def test_scipy_ufuncs():
    special = pytest.importorskip("scipy.special")
    for ufunc in (special.erf, special.expit, special.ndtr, special.gammaln):
        check(lambda x, n, f=ufunc: (f(x), f(n / 4)), X, N, ulps=4, steps="gammaln")


def test_bfloat16_promotes_as_float16_does():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    x = X.astype(bfloat16)
    scaled, mixed, chosen = strict(lambda x: (x * 2.0, x + np.float16(1), np.where(x > 0, x, 0)))(x)
    assert (scaled.dtype, mixed.dtype, chosen.dtype) == (bfloat16, np.float32, bfloat16)
    np.testing.assert_array_equal(scaled.astype("f"), x.astype("f") * 2)


def test_a_scalar_is_not_changed_in_place():
    def function(x, scale):
        first = total = x.max()
        total += 1
        scale *= 2
        return first, total, scale, isinstance(total, np.floating), np.isscalar(total)

    check(function, X, np.float32(3))


@pytest.mark.parametrize(
    ("function", "kind"),
    [
        (lambda x: x + x.T, ValueError),
        (lambda x: x @ x, ValueError),
        (lambda x: x.sum(2), np.exceptions.AxisError),
        (lambda x: x[:0].max(), ValueError),
        (lambda x: x.astype("B") + 300, OverflowError),
        (lambda x: np.add(x, 1, out=x[0] * 2), ValueError),
        (lambda x: x.reshape(5, -1), ValueError),
        (lambda x: x[4], IndexError),
        (lambda x: x[[0, 7]], IndexError),
        (lambda x: x[x], IndexError),
        (lambda x: x[:, x[:, 0] > 0], IndexError),
        (lambda x: np.concatenate([x, x.T]), ValueError),
        (lambda x: np.split(x, 3), ValueError),
        (lambda x: np.broadcast_to(x + 1, (2, 4, 6)).fill(0), ValueError),
        (lambda x: x.no_such_thing, AttributeError),
    ],
)
def test_errors_are_numpys_own(function, kind):
    messages = set()
    for form in (function, strict(function), eager_to_fuse(function)):
        with pytest.raises(kind) as caught:
            form(X)
        messages.add(str(caught.value))
    assert len(messages) == 1


def test_explain_names_the_line_that_widens():
    def widening(x):
        return x * np.array([0.5])

    line = widening.__code__.co_firstlineno + 1
    assert f"float32 to float64 at {__file__}, line {line}" in strict(widening).explain(X)
    on_purpose = strict(lambda x: x.astype(float) * np.hypot(x, x).astype(float))
    assert "widens" not in on_purpose.explain(X)


@each(
    lambda x: np.where(x > 0, -0.25, x),
    lambda x: lw.where(x > 0, -0.25, x),
    lambda x: np.clip(x, 0, 0.3),
    lambda x: lw.clip(x, 0, 0.3),
    lambda x: (x * 0.3, 2 - x, x + np.int8(1), x + N, x < 0.3),
)
def test_bfloat16_gets_the_types_of_the_plain_function(function):
    check(function, X.astype(pytest.importorskip("ml_dtypes").bfloat16))
