"""Functions that a careless plan would make much slower, or much larger, than NumPy does."""

import re

import numpy as np
import pytest

import lanewise as lw
from fusion.comparing import assert_matches, eager_to_fuse
from support import assert_same_bits, peak_allocation, random_bits


@pytest.fixture
def x():
    return np.random.default_rng(0).random((1000, 1000))


def checked_plan(function, x, tolerance=0):
    """Compares results and writes with NumPy's and between thread counts, and explains the call."""
    fused = lw.fuse(function)
    runs = []
    for threads, each in (1, function), (1, fused), (2, fused):
        lw.set_num_threads(threads)
        argument = x.copy()
        runs.append([each(argument), argument])
    assert_matches(runs[1], runs[0], tolerance)
    assert_matches(runs[2], runs[1])
    return fused.explain(x.copy())


def workspace_bytes(plan):
    return max(map(int, re.findall(r"temporar\w+ in (\d+) bytes", plan)), default=0)


def has_strips(plan):
    return "gather" in plan or "scatter" in plan


def decay(u):
    totals = []
    for _ in range(45):
        u *= 0.99
        totals.append(u.sum())
    return totals


def column_totals(u):
    totals = []
    for _ in range(45):
        u = u * 0.99
        totals.append(u.sum(0))
    return totals


def logistic_peaks(u):
    peaks = []
    for _ in range(20):
        u = 3.7 * u * (1 - u)
        peaks.append(u.max())
    return peaks


@pytest.mark.parametrize("function", [decay, column_totals, logistic_peaks])
@pytest.mark.parametrize("shape", [(1000, 1000), (1000_000,), (200, 200)])
def test_a_loop_of_reductions_holds_few_of_its_values(function, shape):
    u = np.random.default_rng(0).random(shape)
    plan = checked_plan(function, u, tolerance=64)
    assert workspace_bytes(plan) < 3 * u.nbytes + 2**20
    assert not has_strips(plan)


def test_a_running_total_does_not_hold_its_terms(x):
    def total_of_shares(u):
        total = u * 0
        for _ in range(15):
            u = np.sqrt(u)
            u = u / u.max()
            total += u
        return total

    assert workspace_bytes(checked_plan(total_of_shares, x)) < 7 * x.nbytes


def test_small_results_do_not_hold_their_sources(x):
    def first_rows(u):
        rows = []
        for _ in range(15):
            u = np.sqrt(u)
            u = u / u.max()
            rows.append(u[0] * 2)
        return rows

    assert workspace_bytes(checked_plan(first_rows, x)) < 4 * x.nbytes


def test_column_sums_and_their_users_keep_whole_rows(x):
    def balance(a):
        for _ in range(4):
            a /= a.sum(0)
        return a[0, 0]

    assert not has_strips(checked_plan(balance, x, tolerance=64))


def test_a_softmax_of_columns_still_shares_its_pass(x):
    def shifted_softmax(x):
        return lw.softmax(x * 2, axis=0) + 1

    assert workspace_bytes(checked_plan(shifted_softmax, x, tolerance=8)) == 0


def rows(x):
    y = x * 2
    y[::10] = 0
    return y


def grid(x):
    y = x.copy()
    y[::10] = 0
    y[:, ::10] = 0
    return y


def fine_grid(x):
    y = x * 2
    y[::8] = 0
    y[:, ::8] = 0
    return y


def diagonal(x):
    y = x * 2
    y.ravel()[::1001] = 0
    return y


def sieve(x):
    y = x * 2
    for step in range(9, 20):
        y[::step] += 1
    return y


def rows_and_border(x):
    y = x * 2
    y[::10] = 0
    y[0] = y[1]
    y[:, -1] += 1
    return y


@pytest.mark.parametrize("function", [rows, grid, fine_grid, diagonal, sieve, rows_and_border])
def test_sparse_updates_happen_in_the_result(function, x):
    plan = checked_plan(function, x)
    assert workspace_bytes(plan) < x.nbytes / 4
    assert not re.search(r"over \((1000, 1000|125, 125)\).*gather", plan)
    lw.set_num_threads(1)
    fused = lw.fuse(function)
    assert peak_allocation(lambda: fused(x)) < 1.3 * x.nbytes


@pytest.mark.parametrize("seed", range(40))
def test_an_update_in_place_waits_for_earlier_readers(seed):
    actions = np.random.default_rng(seed).integers([0, 0, 9, 0], [7, 9, 14, 2], (12, 4)).tolist()

    def function(x):
        y, seen = x + 1, []
        for kind, start, step, axis in actions:
            view = y.T if axis else y
            if kind == 0:
                view[start::step] = step
            elif kind == 1:
                view[start::step] += view[start::step][::-1]
            elif kind == 2:
                view[start] = view[step] * 2
            elif kind == 3:
                seen.append(y.max(axis))
            elif kind == 4:
                seen.append(view[start::step] * 3)
            elif kind == 5:
                seen.append(y.sum())
            else:
                view[start::step] -= y.min(axis)
        return y, seen

    lw.set_num_threads(2)
    x = np.random.default_rng(seed).integers(0, 1000, (300, 400))
    assert_matches(eager_to_fuse(function)(x), function(x))


@pytest.mark.parametrize("first", [0, 1])
def test_a_matrix_and_its_transpose_share_memory(first):
    def covariance(x):
        y = (x - x.mean(0))[:, first:]
        return y.T @ y

    x = np.random.default_rng(0).random((3000, 200))
    assert workspace_bytes(checked_plan(covariance, x, tolerance=256)) < 1.1 * x.nbytes
    result = lw.fuse(covariance)(x)
    assert_same_bits(result, result.T)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32, np.int64, np.uint64])
def test_a_divisor_that_changes_between_calls(dtype):
    def split(x, divisor):
        return x // divisor, x % divisor

    info = np.iinfo(dtype)
    x = random_bits(300_001, dtype)
    x[:2] = info.min, info.max
    fused = lw.fuse(split)
    with np.errstate(all="ignore"):
        for divisor in [3, 0, 1, 7, info.max, info.min, *([-1, -3] if info.min else [])]:
            assert_matches(fused(x, divisor), split(x, divisor))


def test_column_sums_of_a_very_tall_array_store_no_copy_of_it():
    plan = checked_plan(lambda u: np.abs(u).sum(0), np.full((140_000, 256), -1, np.float32))
    assert workspace_bytes(plan) < 2**20
