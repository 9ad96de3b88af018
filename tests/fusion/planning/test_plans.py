"""Which work gets a plan, how plans are shared, and what their caches hold."""

import gc
import re
import types
import weakref

import numpy as np
import pytest

import lanewise as lw
from benchmarks.jobs import everyday
from fusion.comparing import LARGE, Watched, assert_matches, steps_in
from support import run_python

X = np.random.default_rng(0).random(LARGE, np.float32)


def plans_of(function, *arguments):
    watched = Watched(lw.fuse(function))
    watched(*arguments)
    return watched.plans


def test_small_work_is_numpys():
    assert plans_of(lambda x: np.exp(x * 2 + 1).sum(), X[:1000]) == []
    assert len(plans_of(lambda x: np.exp(x[:, None] * x), X[:1000])) == 1


def test_a_loop_over_elements_makes_no_plan():
    def scatter(y, index):
        for i in range(300):
            y[index[i]] = i

    assert plans_of(scatter, np.zeros(10**6), np.arange(300) * 7) == []


def test_fusion_goes_on_around_a_loop_on_scalars():
    def f(x):
        for _ in range(20):
            total = 0
            for i in range(100):
                total += i
            x = np.sqrt(x + total)
        return x

    assert sum(plan.count("sqrt") for plan in plans_of(f, X)) == 20


def test_a_rare_mask_computes_only_what_it_selects():
    def f(x):
        y, mask = x * 2, x > 0.994
        y[mask] = np.sin(x[mask])
        return y

    assert_matches(lw.fuse(f)(X), f(X))
    assert not any("sin" in plan for plan in plans_of(f, X))


@pytest.mark.parametrize(
    "select", [lambda x, m: x[m], lambda x, m: x[np.flatnonzero(m)], lambda x, m: x[np.where(m)]]
)
def test_a_selection_gets_a_plan_only_if_one_run_pays_for_it(select):
    def f(x):
        return np.sqrt(select(x, x[:, 0] > 0.5))

    for x, is_fused in (X.reshape(-1, 2), False), (np.tile(X, 9).reshape(-1, 2), True):
        assert_matches(lw.fuse(f)(x), f(x))
        assert any("sqrt" in plan for plan in plans_of(f, x)) == is_fused


def test_no_product_is_computed_twice():
    function, make_arguments = everyday.JOBS["mandelbrot"]
    plans = plans_of(function, *make_arguments(np.random.default_rng(0)))
    # Each step has six, of which two repeat two others.
    assert 0 < sum(len(re.findall(r"multiply|square", plan)) for plan in plans) <= 300


@pytest.mark.parametrize(("name", "passes"), [("adam_step", 1), ("heat_step", 2)])
def test_writes_to_arguments_take_few_passes(name, passes):
    function, make_arguments = everyday.JOBS[name]
    (plan,) = plans_of(function, *make_arguments(np.random.default_rng(0)))
    assert plan.startswith(f"{passes} pass")


def test_a_changing_number_is_not_traced_or_planned_again(monkeypatch):
    def f(x, t, rate):
        return (x * np.exp(-t * rate) + t) / (1 - 0.9**t)

    fused = Watched(lw.fuse(f))
    fused(X, 1, 0.5)
    monkeypatch.setattr("lanewise._fuse.trace._record", None)
    for t, rate in [(2, 0.25), (7, 1e-3), (40, 0.125)]:
        assert_matches(fused(X, t, rate), f(X, t, rate))
    assert len(fused.plans) == 4
    assert len(set(fused.plans)) == 1


def test_the_sign_of_zero_and_the_kind_of_a_number_reach_the_result():
    fused, codes = lw.fuse(lambda x, k: x * k), (X * 100).astype(np.int8)
    for x in X, codes:
        for k in (0.0, -0.0, 1, 1.0, True, np.float64(1), np.int16(1)):
            assert_matches(fused(x, k), x * k)
    with pytest.raises(OverflowError):
        fused(codes, 128)


def test_the_steps_of_a_loop_share_plans():
    def f(rows):
        total = np.zeros(rows.shape[1])
        for i in range(len(rows)):
            total += rows[i] * i
        return total

    rows = np.broadcast_to(X[:20_000], (1000, 20_000)).copy()
    plans = plans_of(f, rows)
    assert len(plans) > 10
    assert len(set(plans)) <= 4


def test_shapes_that_keep_changing_are_left_to_numpy():
    def eliminate(a):
        for k in range(len(a) - 1):
            a[k + 1 :, k + 1 :] -= a[k + 1 :, k, None] * a[k, k + 1 :] / len(a)

    assert len(plans_of(eliminate, X[: 300 * 300].reshape(300, 300).copy())) < 40


def test_the_same_call_gives_the_same_bits_first_and_warm():
    def f(x):
        return [np.exp(x[n:]).sum() for n in range(0, 110_000, 1000)]

    fused = lw.fuse(f)
    fused.clear_cache()
    first = fused(X)
    assert_matches(fused(X), first)


def test_conversions_tables_and_helpers_of_other_modules_stay_fused():
    library = types.ModuleType("library")
    exec("import numpy as np\ndef shade(x): return np.asarray(x, np.float32) * 2", vars(library))
    table = np.arange(256, dtype=np.float32)

    def f(codes):
        y = np.zeros(codes.shape, np.float32)
        y += library.shade(table[np.asarray(codes)])
        return y

    codes = (X * 256).astype(np.uint8)
    assert steps_in(lw.fuse(f), codes) == []
    assert len(plans_of(f, codes)) == 1
    assert_matches(lw.fuse(f)(codes), f(codes))


def test_no_cache_keeps_an_array_alive():
    f = lw.fuse(lambda x, holder: x * holder.weights)
    x, holder, out = X.copy(), types.SimpleNamespace(weights=X.copy()), X.copy()
    f(x, holder, out=out)
    references = [weakref.ref(value) for value in (x, holder.weights, out, f(x, holder))]
    del x, holder, out
    gc.collect()
    assert [reference() for reference in references] == [None] * 4


@pytest.mark.parametrize(
    ("call", "count"),
    [("f(x, i / 7)", 400), ("lw.fuse(lambda x: x * 2 + 1)(x[: 20_000 + i])", 12_000)],
    ids=["numbers", "shapes"],
)
def test_memory_levels_off(call, count):
    growth = run_python(f"""
        import resource
        x = decay = np.ones(1 << 18, np.float32)
        f = lw.fuse(lambda x, t: x * np.exp(-t * decay))
        for i in range({count}):
            {call}
            if i == {count} // 2:
                early = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - early)
    """)
    assert int(growth) < 4000  # KiB


def test_a_hundred_inputs():
    arrays = [np.full(20_000, i, np.float32) for i in range(100)]
    f = lw.fuse(lambda *args, **kwargs: sum(args) - sum(kwargs.values()))
    assert_matches(f(*arrays), arrays[1] * 4950)
    assert_matches(f(**{f"x{i}": x for i, x in enumerate(arrays)}), arrays[1] * -4950)
    assert_matches(lw.fuse(lambda xs: [x + 1 for x in xs])(arrays), [x + 1 for x in arrays])


def test_a_chain_of_5000_terms():
    x = np.ones(20_000, np.float32)
    assert_matches(lw.fuse(lambda x: sum([x] * 5000))(x), x * 5000)


def test_a_list_that_holds_itself():
    endless = [X]
    endless.append(endless)
    assert_matches(lw.fuse(lambda values: values[1][1][0] + 1)(endless), X + 1)
    with pytest.raises(ValueError, match="sequence"):
        lw.fuse(lambda values: np.stack([values[0] + 1, values]))(endless)


@pytest.mark.parametrize(
    "x",
    [
        np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1),
        X.astype(">f4"),
        X.astype(np.complex64),
        X.astype(np.longdouble),
        X.astype(object),
        X.reshape((2,) * 17),
        (X * 100).astype("m8[s]"),
    ],
    ids=["misaligned", "big-endian", "complex", "long double", "object", "rank 17", "time"],
)
def test_arrays_that_the_kernels_may_not_take(x):
    np.testing.assert_array_equal(lw.fuse(lambda x: x * 2 + x)(x), x * 2 + x, strict=True)
