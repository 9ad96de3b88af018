"""Helpers that the tests share."""

from support.arrays import (
    BFLOAT16,
    FLOAT_TYPES,
    INTEGER_TYPES,
    NUMERIC_TYPES,
    is_float,
    random_bits,
    random_values,
)
from support.compare import assert_same_bits, assert_same_bytes, assert_same_order
from support.layouts import Layout, layouts, shapes
from support.memory import guarded, peak_allocation
from support.process import each_isa, run_python

__all__ = [
    "BFLOAT16",
    "FLOAT_TYPES",
    "INTEGER_TYPES",
    "NUMERIC_TYPES",
    "Layout",
    "assert_same_bits",
    "assert_same_bytes",
    "assert_same_order",
    "each_isa",
    "guarded",
    "is_float",
    "layouts",
    "peak_allocation",
    "random_bits",
    "random_values",
    "run_python",
    "shapes",
]
