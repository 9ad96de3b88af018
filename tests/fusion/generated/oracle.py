"""What a random function must give: NumPy's run of it, with the differences that we document.

Nearly everything is known to the bit. Maths functions must equal eager Lanewise, which the accuracy
tests hold to their bounds, and sums of quarters are exact in any order. What remains has an
interval: see `Oracle.run`.
"""

import math

import ml_dtypes
import numpy as np

import lanewise as lw
from support import BFLOAT16, is_float
from support.elementwise import HALF, REFERENCES, Expected, converted, numpy_stand_ins

#: In units of the compute type's epsilon, relative to the sum of the terms' magnitudes.
_SUM_ERROR = 32


class Undecided(Exception):
    """The rules allow more than one result here."""


#: What running a statement raises if it is not a fair test.
REFUSALS = (Undecided, ArithmeticError, LookupError, NameError, TypeError, ValueError)


def _is_half(dtype):
    return dtype in (HALF, BFLOAT16)


def _wide(x):
    return np.asarray(x).astype(np.float64)


def _epsilon(dtype):
    return float(np.finfo(np.float32 if _is_half(dtype) else dtype).eps)


def _laid_out_like(native, values):
    """Memory order decides whether a later reshape is a view, so it must be NumPy's."""
    if np.shape(native) != np.shape(values):
        raise AssertionError("a statement and its reference differ in shape")
    if values.dtype == BFLOAT16 and native.dtype != BFLOAT16:
        raise Undecided("NumPy widens bfloat16 here, and the references do not")
    result = np.empty_like(native, values.dtype)
    result[...] = values
    return result if isinstance(native, np.ndarray) else result[()]


def _finite_size(x, dtype, limit):
    size = np.where(np.isfinite(x), np.abs(x), 0)
    if size.max(initial=0) > float(ml_dtypes.finfo(dtype).max) ** limit:
        raise Undecided("an intermediate may overflow")
    return size


def _sums_exactly(x, axis, dtype):
    sixteenths = np.where(np.isfinite(x), x, 0) * 16
    is_small = (np.abs(sixteenths).sum(axis) < 1 / _epsilon(dtype)).all()
    return is_small and (sixteenths == np.rint(sixteenths)).all()


class Oracle:
    """Runs statements one by one in `scope`, where their references call it `ref`."""

    def __init__(self, scope):
        self.scope = scope | {"ref": self}
        self._statement = None
        self._side = 0

    def run(self, statement, claimed=None):
        """Run a statement, and check what is `claimed` for an approximate one.

        That has one inexact step, followed by monotonic ones. So running it with the step's least
        and greatest allowed values brackets each element. Later statements use the claimed bits.
        """
        self._statement, self._side = statement, 0
        with np.errstate(all="ignore"):
            if statement.is_script:
                exec(statement.reference or statement.source, self.scope)
                return
            value = eval(statement.source, self.scope)
            if statement.reference:
                value = _laid_out_like(value, self._evaluate(side=0))
            if statement.is_approximate:
                value = self._bracket(value, claimed)
        self.scope[statement.target] = value

    def _evaluate(self, side):
        self._side = side
        return np.asarray(eval(self._statement.reference, self.scope))

    def _bracket(self, centre, claimed):
        ends = [_wide(self._evaluate(side)) for side in (-1, 1)]
        low, high = np.minimum(*ends), np.maximum(*ends)

        def outside(x):
            return ~((low <= x) & (x <= high) | np.isnan(x) & np.isnan(ends).all(axis=0))

        if outside(_wide(centre)).any():
            raise Undecided("not monotonic here")
        if claimed is not None:
            name = self._statement.target
            if (claimed.dtype, claimed.shape) != (centre.dtype, centre.shape):
                raise AssertionError(f"{name} is {claimed.dtype}{claimed.shape}, not {centre!r}")
            wrong = outside(_wide(claimed))
            if wrong.any():
                at = tuple(map(int, np.argwhere(wrong)[0]))
                raise AssertionError(
                    f"{wrong.sum()} of {wrong.size} elements of {name} are out of bounds, first at "
                    f"{at}: {claimed[at]!r} is not in [{low[at]}, {high[at]}]"
                )
            centre = _laid_out_like(centre, claimed)
        if isinstance(centre, np.ndarray):
            centre.flags.writeable = False
        return centre

    def _within(self, centre, bound, dtype):
        if not self._statement.is_approximate:
            raise Undecided("inexact")
        info = ml_dtypes.finfo(dtype)
        bound = bound + float(info.eps) * np.abs(centre) + float(info.smallest_subnormal)
        moved = np.where(np.isfinite(centre), centre + self._side * bound, centre)
        return self.cast(moved, dtype)

    def op(self, name, *operands):
        if REFERENCES[name].ulps and (name != "power" or is_float(np.power(*operands).dtype)):
            return getattr(lw, name)(*operands)
        return Expected(REFERENCES[name], *operands).values

    def update(self, target, name, *operands):
        result = self.op(name, *operands)
        kinds = [HALF if dtype == BFLOAT16 else dtype for dtype in (result.dtype, target.dtype)]
        if not np.can_cast(*kinds, "same_kind"):
            raise TypeError("NumPy refuses this cast")
        target[...] = self.cast(result, target.dtype) if _is_half(target.dtype) else result

    def where(self, condition, *choices):
        stand_ins, half = numpy_stand_ins(choices)
        dtype = np.result_type(*stand_ins)
        dtype = half if dtype == HALF else dtype
        return np.where(condition, *(converted(choice, dtype) for choice in choices))

    def cast(self, x, dtype):
        x, dtype = np.asarray(x), np.dtype(dtype)
        if dtype == BFLOAT16:
            return np.asarray(lw.astype(x, dtype))  # ml_dtypes rounds twice
        if not is_float(x.dtype) or dtype.kind not in "iu":
            return (x.astype(np.float32) if x.dtype == BFLOAT16 else x).astype(dtype)
        x, info = _wide(x), np.iinfo(dtype)
        result = np.where((x > info.min) & (x < info.max), x, 0).astype(dtype)
        result[x >= info.max], result[x <= info.min] = info.max, info.min
        return result

    def assigned(self, x, dtype):
        """NumPy checks that a scalar fits an integer type."""
        return x if isinstance(x, np.generic) and dtype.kind in "iu" else self.cast(x, dtype)

    def without_nan(self, x):
        if is_float(x.dtype) and np.isnan(x).any():
            raise Undecided("NaN payloads are free")
        return x

    def power(self, x, exponent):
        if not is_float(x.dtype):
            raise TypeError("only powers of floats are approximate")
        centre = _wide(x) ** exponent
        return self._within(centre, 4 * _epsilon(x.dtype) * np.abs(centre), x.dtype)

    def reduce(self, name, x, axis, keepdims):
        """An exact reduction."""
        x, options = np.asarray(x), {"axis": axis, "keepdims": keepdims}
        if not is_float(x.dtype):
            return getattr(np, name)(x, **options)
        wide = _wide(x)
        result = getattr(np, name)(wide, **options)
        if name in ("max", "min"):
            zero = 0.0 if name == "max" else -0.0
            has_it = ((wide == 0) & (np.signbit(wide) == np.signbit(zero))).any(**options)
            return np.where(result == 0, np.where(has_it, zero, -zero), result).astype(x.dtype)
        if name not in ("sum", "nansum"):
            return result
        if not _sums_exactly(wide, axis, x.dtype):
            raise Undecided("the order of the additions matters")
        return self.cast(result, x.dtype)

    def estimate(self, name, x, axis, keepdims):
        """A reduction whose bits depend on the order of its additions."""
        if not is_float(x.dtype) and name in ("sum", "nansum"):
            raise TypeError("sums of integers are exact")
        dtype = x.dtype if is_float(x.dtype) else np.dtype(np.float64)
        wide, options = _wide(x), {"axis": axis, "keepdims": keepdims}
        size = _finite_size(wide, np.float32 if _is_half(dtype) else dtype, 0.3)
        epsilon = _epsilon(dtype)
        # In long double, since NumPy adds an outer axis in plain order.
        precise = wide.astype(np.longdouble) if dtype == np.float64 else wide
        if name == "norm":
            centre = _wide(np.sqrt(np.square(precise).sum(**options)))
        else:
            centre = _wide(getattr(np, name)(precise, **options))
        if name in ("var", "std", "norm"):
            # Squares may underflow, and the mean has a rounding error of its own.
            floor = math.sqrt(np.finfo(np.float64 if dtype == np.float64 else np.float32).tiny)
            floor += 4 * epsilon * size.max(**options, initial=0) * (name != "norm")
            bound = _SUM_ERROR * epsilon * centre + (floor**2 if name == "var" else floor)
        elif _sums_exactly(wide, axis, dtype):
            bound = epsilon * np.abs(centre)
        else:
            terms = np.where(np.isnan(wide), np.nan, size)
            bound = _SUM_ERROR * epsilon * getattr(np, name)(terms, **options)
        return self._within(centre, bound, dtype)

    def normalize(self, name, x, axis):
        if not is_float(x.dtype):
            raise TypeError("only floats are normalised here")
        wide, options = _wide(x), {"axis": axis, "keepdims": True}
        size = _finite_size(wide, np.float32, 0.3)
        if x.dtype == np.float64:
            wide = wide.astype(np.longdouble)
        floor = 0
        if name.endswith("softmax"):
            shifted = wide - wide.max(**options)
            centre = shifted - np.log(np.exp(shifted).sum(**options))
            scale = 1 + np.where(np.isfinite(shifted), -shifted, 0) / 8
            if name == "softmax":
                centre = np.exp(centre)
                scale, floor = (
                    scale * centre,
                    4 * float(ml_dtypes.finfo(x.dtype).smallest_subnormal),
                )
        else:
            centred = wide - wide.mean(**options) if name == "layer_norm" else wide
            spread = np.sqrt(np.square(centred).mean(**options) + 1e-5)
            centre = centred / spread
            scale = np.abs(centre) + (size.mean(**options) / spread if name == "layer_norm" else 0)
            scale = np.where(np.isfinite(scale), scale, 0)
            floor = float(ml_dtypes.finfo(x.dtype).smallest_subnormal) / math.sqrt(1e-5)
        bound = _SUM_ERROR * _epsilon(x.dtype) * scale + floor
        return self._within(_wide(centre), _wide(bound), x.dtype)
