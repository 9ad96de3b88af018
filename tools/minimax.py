"""Weighted minimax fits of polynomials and ratios of them, with coefficients a machine can hold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from mpmath import mp

mp.prec = 256

Real = Any  # mpmath has no type annotations.
Column = list[Real]

POINTS = 160  # Even, so that no point is 0, where many targets are 0 / 0.
LAWSON_STEPS = 60
DENOMINATOR_STEPS = 5


@dataclass(frozen=True)
class Problem:
    """Minimise the largest `weight(x) * abs(p(x) / q(x) - target(x))` from `low` to `high`."""

    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    low: Real
    high: Real


@dataclass(frozen=True)
class Solution:
    """Coefficients from the constant term up, and the largest weighted error at the points."""

    numerator: Column
    denominator: Column
    error: Real


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def solve(problem: Problem, bits: int, terms: int, denominator_terms: int = 1) -> Solution:
    """Fits coefficients of `bits` significant bits. The denominator's constant term is 1."""
    middle, radius = mp.mpf(problem.high + problem.low) / 2, mp.mpf(problem.high - problem.low) / 2
    xs = [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * POINTS)) for i in range(POINTS)]
    points = [(x, problem.target(x), problem.weight(x)) for x in xs]
    # Each unknown is a power and whether it is in the denominator; low powers are fixed first.
    unknowns = [(k, False) for k in range(terms)] + [(k, True) for k in range(1, denominator_terms)]
    unknowns.sort(reverse=True)

    # p - target * q is linear in the unknowns; dividing by the last q makes it the true error.
    p, q = [], [mp.one]
    for _ in range(DENOMINATOR_STEPS if denominator_terms > 1 else 1):
        rows = [(x, y, w / mp.polyval(q[::-1], x)) for x, y, w in points]
        columns = [[w * x**k * (-y if below else 1) for x, y, w in rows] for k, below in unknowns]
        values = _fit_rounded(columns, [w * y for _, y, w in rows], bits)
        found = dict(zip(unknowns, values, strict=True))
        p = [found[k, False] for k in range(terms)]
        q = [mp.one] + [found[k, True] for k in range(1, denominator_terms)]
    errors = (w * (mp.polyval(p[::-1], x) / mp.polyval(q[::-1], x) - y) for x, y, w in points)
    return Solution(p, q, max(map(abs, errors)))


def _fit_rounded(columns: list[Column], target: Column, bits: int) -> Column:
    """Rounds one factor at a time, from the last, so that the others make up for its rounding."""
    basis: list[Column] = []
    for column in columns:
        rest = _without(column, basis)
        length = mp.norm(rest)
        basis.append([value / length for value in rest])

    factors: Column = []
    outside = _without(target, basis)
    for column in reversed(columns):
        # The least-squares fit takes high precision; the step from it to the minimax fit does not.
        step = _lawson(np.array(basis, dtype=float).T, np.array(outside, dtype=float))
        last = basis.pop()
        factor = rounded((mp.fdot(target, last) + step) / mp.fdot(column, last), bits)
        factors.insert(0, factor)
        target = [t - factor * c for t, c in zip(target, column, strict=True)]
        left_over = mp.fdot(target, last)
        outside = [o + left_over * b for o, b in zip(outside, last, strict=True)]
    return factors


def _without(column: Column, basis: list[Column]) -> Column:
    """The part of a column that is orthogonal to an orthonormal basis."""
    shares = [mp.fdot(column, vector) for vector in basis]
    return [value - mp.fdot(shares, row) for value, *row in zip(column, *basis, strict=True)]


def _lawson(matrix: Any, target: Any) -> float:
    """The last factor of a minimax fit: least squares, reweighted towards the largest errors."""
    weights = np.ones(len(target))
    for _ in range(LAWSON_STEPS):
        weighted = matrix.T * weights
        factors = np.linalg.solve(weighted @ matrix, weighted @ target)
        weights *= np.abs(matrix @ factors - target)
        weights = weights / weights.max() + 1e-9
    return float(factors[-1])
