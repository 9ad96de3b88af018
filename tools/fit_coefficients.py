"""Writes cpp/src/simd/math/coefficients.h. Needs mpmath: python tools/fit_coefficients.py"""

from collections.abc import Iterator
from pathlib import Path

from minimax import Problem, Real, solve
from mpmath import mp

HEADER = Path(__file__).parents[1] / "cpp/src/simd/math/coefficients.h"
BITS = {"float": 24, "double": 53}

# Range reductions round their quotient, so a remainder can overshoot its interval a little.
SLACK = mp.mpf("1.001")
EXP_RADIUS = SLACK * mp.ln2 / 2
SIN_RADIUS = mp.mpf("1.01") * mp.pi / 4
LOG_RADIUS = SLACK * (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)


def odd(function: Real, radius: Real, known: tuple[Real, ...] = (1,)) -> Problem:
    """The terms of an odd function after the `known` ones, in z = x^2, for least relative error."""

    def target(z: Real) -> Real:
        return (function(mp.sqrt(z)) / mp.sqrt(z) - mp.polyval(known[::-1], z)) / z ** len(known)

    return Problem(
        target, lambda z: z ** len(known) * mp.sqrt(z) / function(mp.sqrt(z)), 0, radius**2
    )


def log_ratio(s: Real) -> Real:
    return 2 * mp.atanh(s)


def normal_tail(a: Real) -> Real:
    return mp.ncdf(-a)


def ndtr_divisor(a: Real) -> Real:
    return mp.exp(-(a**2) / 2) / normal_tail(a)


def exp_ratio(z: Real) -> Real:
    return mp.sqrt(z) * mp.coth(mp.sqrt(z) / 2)


def ndtr_ratio(end: Real) -> Problem:
    """The small part of that divisor, for least relative error up to where the tail underflows."""
    return Problem(lambda a: (ndtr_divisor(a) - 2) / a - 2.5, lambda a: a / ndtr_divisor(a), 0, end)


EXP = Problem(
    lambda r: (mp.expm1(r) - r) / r**2, lambda r: abs(r**2 / mp.expm1(r)), -EXP_RADIUS, EXP_RADIUS
)
COARSE_EXP = Problem(
    lambda r: mp.expm1(r) / r, lambda r: abs(r) / mp.exp(r), -EXP_RADIUS, EXP_RADIUS
)
EXP2 = Problem(lambda r: (2**r - 1) / r, lambda r: abs(r) / 2**r, -0.5, 0.5)
SIGMOID = Problem(lambda z: (exp_ratio(z) - 2) / z, lambda z: z**1.5 / 2, 0, EXP_RADIUS**2)
COS = Problem(
    lambda z: (mp.cos(mp.sqrt(z)) - 1) / z, lambda z: z / mp.cos(mp.sqrt(z)), 0, SIN_RADIUS**2
)
LOG = odd(log_ratio, LOG_RADIUS, (2,))
LOG_TAIL = odd(log_ratio, LOG_RADIUS, (2, mp.mpf(2) / 3))
SOFTPLUS = odd(log_ratio, mp.mpf(1) / 3, (2,))
ERF_NEAR = Problem(
    lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1, lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)), 0, 1
)
# The far ends of erf and GELU are fitted for absolute error.
ERFC_EXPONENT = Problem(
    lambda t: mp.log(mp.erfc(t + 1), 2), lambda t: mp.erfc(t + 1) * mp.ln2, 0, 3
)
ERFC_RATIO = Problem(lambda a: mp.erfc(a) * mp.exp(a**2), lambda a: mp.exp(-(a**2)), 1, 6)
GELU_EXPONENT = Problem(
    lambda a: (mp.log(normal_tail(a), 2) + 1) / a,
    lambda a: a * (a + 0.25) * normal_tail(a) * mp.ln2,
    0,
    6,
)
GELU_RATIO = Problem(
    lambda a: normal_tail(a) * mp.exp(a**2 / 2), lambda a: (a + 1) * mp.exp(-(a**2) / 2), 0, 9
)

# Name, what the polynomial P stands for, the problem, and the number of terms for each type.
POLYNOMIALS: list[tuple[str, str, Problem, dict[str, int]]] = [
    ("kExp", "e^r = 1 + r + r^2 P(r)", EXP, {"float": 5, "double": 10}),
    ("kExpForPower", "e^r = 1 + r + r^2 P(r)", EXP, {"double": 11}),
    ("kCoarseExp", "e^r = 1 + r P(r)", COARSE_EXP, {"float": 5}),
    ("kExp2", "2^r = 1 + r P(r)", EXP2, {"float": 5, "double": 11}),
    ("kExp2ForFloat", "2^r = 1 + r P(r)", EXP2, {"double": 7}),
    ("kLog", "2 atanh(s) = 2 s + s^3 P(s^2)", LOG, {"float": 3, "double": 7}),
    ("kLogForFloat", "2 atanh(s) = 2 s + s^3 P(s^2)", LOG, {"double": 4}),
    ("kLogTail", "2 atanh(s) = 2 s + 2 s^3 / 3 + s^5 P(s^2)", LOG_TAIL, {"double": 7}),
    ("kSoftplus", "2 atanh(s) = 2 s + s^3 P(s^2)", SOFTPLUS, {"float": 4, "double": 10}),
    ("kSin", "sin(r) = r + r^3 P(r^2)", odd(mp.sin, SIN_RADIUS), {"float": 3, "double": 6}),
    ("kCos", "cos(r) = 1 + r^2 P(r^2)", COS, {"float": 4, "double": 7}),
    ("kArcsin", "asin(r) = r + r^3 P(r^2)", odd(mp.asin, 0.5), {"float": 5, "double": 12}),
    ("kArctan", "atan(r) = r + r^3 P(r^2)", odd(mp.atan, 0.5), {"float": 5, "double": 12}),
    ("kTanh", "tanh(r) = r + r^3 P(r^2)", odd(mp.tanh, EXP_RADIUS / 2), {"float": 2, "double": 6}),
    ("kSigmoid", "r coth(r / 2) = 2 + r^2 P(r^2)", SIGMOID, {"float": 2, "double": 5}),
    ("kErf", "erf(x) = x + x P(x^2)", ERF_NEAR, {"float": 6, "double": 12}),
    ("kErfcExponent", "erfc(1 + t) = 2^P(t)", ERFC_EXPONENT, {"float": 6}),
    ("kGeluExponent", "Phi(-a) = 2^(a P(a) - 1)", GELU_EXPONENT, {"float": 6}),
]
# The same for a ratio P / Q, with the terms of each.
NDTR_FORM = "e^(-a^2 / 2) / Phi(-a) = 2 + a (2.5 + P(a) / Q(a))"
RATIOS = [
    ("kErfc", "erfc(a) = e^(-a^2) P(a) / Q(a)", ERFC_RATIO, {"double": (6, 7)}),
    ("kGelu", "Phi(-a) = e^(-a^2 / 2) P(a) / Q(a)", GELU_RATIO, {"double": (7, 8)}),
    ("kNdtr", NDTR_FORM, ndtr_ratio(14.2), {"float": (5, 5)}),
    ("kNdtr", NDTR_FORM, ndtr_ratio(38.5), {"double": (10, 10)}),
]
# Name, meaning, value, and the bits in each part. A short part times a small integer is exact.
# Parts are rounded down: all are positive, so their multiples by an infinity never cancel.
SPLITS: list[tuple[str, str, Real, dict[str, tuple[int, ...]]]] = [
    ("kLn2", "ln(2)", mp.ln2, {"float": (15, 24), "double": (41, 53)}),
    ("kLog10Of2", "log10(2)", mp.log10(2), {"float": (15, 24), "double": (41, 53)}),
    ("kHalfPi", "pi / 2", mp.pi / 2, {"float": (24, 24, 24), "double": (33, 33, 33, 53)}),
    ("kQuarterPi", "pi / 4", mp.pi / 4, {"float": (21, 24), "double": (50, 53)}),
    ("kTwoThirds", "2 / 3", mp.mpf(2) / 3, {"double": (53, 53)}),
]


def array(lane: str, name: str, values: list[Real]) -> str:
    def literal(value: Real) -> str:
        digits, exponent = float(value).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{'F' if lane == 'float' else ''}"

    rows = [", ".join(map(literal, values[i : i + 3])) for i in range(0, len(values), 3)]
    body = "".join(f"      {row},\n" for row in rows)
    return f"  static constexpr {lane} {name}[] = {{\n{body}  }};"


def comment(meaning: str, problem: Problem, error: Real) -> str:
    interval = f"[{float(problem.low):.3g}, {float(problem.high):.3g}]"
    return f"  /// {meaning}, with P on {interval}. Error 2^{float(mp.log(error, 2)):.1f}."


def members(lane: str) -> Iterator[str]:
    for name, meaning, value, widths in SPLITS:
        if lane in widths:
            parts: list[Real] = []
            for bits in widths[lane]:
                parts.append(mp.fadd(value, -sum(parts), prec=bits, rounding="d"))
            yield f"  /// {meaning} as a sum of parts of {', '.join(map(str, widths[lane]))} bits."
            yield array(lane, name, parts)
    for name, meaning, problem, terms in POLYNOMIALS:
        if lane in terms:
            fit = solve(problem, BITS[lane], terms[lane])
            yield comment(meaning, problem, fit.error)
            yield array(lane, name, fit.numerator)
    for name, meaning, problem, term_pairs in RATIOS:
        if lane in term_pairs:
            fit = solve(problem, BITS[lane], *term_pairs[lane])
            yield comment(meaning, problem, fit.error)
            yield array(lane, f"{name}Numerator", fit.numerator)
            yield array(lane, f"{name}Denominator", fit.denominator)


def lines() -> Iterator[str]:
    yield "#pragma once\n"
    yield "// Written by tools/fit_coefficients.py: change that, not this file."
    yield "// Polynomials start at their constant term.\n"
    yield "namespace lanewise::simd {\nnamespace {\n"
    yield "template <class T>\nstruct Coefficients;\n"
    yield "// clang-format off"
    for lane in BITS:
        yield f"template <>\nstruct Coefficients<{lane}> {{"
        yield from members(lane)
        yield "};\n"
    yield "// clang-format on\n"
    yield "}  // namespace\n}  // namespace lanewise::simd\n"


if __name__ == "__main__":
    HEADER.write_text("\n".join(lines()))
