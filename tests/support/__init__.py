"""Helpers that the tests share."""

from support.arrays import (
    BFLOAT16,
    FLOAT_TYPES,
    INTEGER_TYPES,
    NUMERIC_TYPES,
    PLAIN_TYPES,
    is_float,
    operand,
    random_bits,
    random_values,
)
from support.compare import (
    assert_same_bits,
    assert_same_bytes,
    assert_same_order,
    ufunc_result_like,
)
from support.layouts import (
    Layout,
    assert_result,
    broadcasting_to,
    laid_out,
    layouts,
    maybe_out,
    seeds,
    shapes,
    shapes_of_all_sizes,
    thread_counts,
)
from support.memory import guarded, peak_allocation, skip_without_free_memory
from support.process import each_isa, run_python

__all__ = [
    "BFLOAT16",
    "FLOAT_TYPES",
    "INTEGER_TYPES",
    "NUMERIC_TYPES",
    "PLAIN_TYPES",
    "Layout",
    "assert_result",
    "assert_same_bits",
    "assert_same_bytes",
    "assert_same_order",
    "broadcasting_to",
    "each_isa",
    "guarded",
    "is_float",
    "laid_out",
    "layouts",
    "maybe_out",
    "operand",
    "peak_allocation",
    "random_bits",
    "random_values",
    "run_python",
    "seeds",
    "shapes",
    "shapes_of_all_sizes",
    "skip_without_free_memory",
    "thread_counts",
    "ufunc_result_like",
]
