#pragma once

// What each elementwise op should give, with none of the library's arithmetic.

#include "core/rules/elementwise_types.h"
#include "support/numbers.h"

namespace lanewise::test {

/// How far a result may lie from the true one: within either bound. Both are 0 for an exact op.
struct Tolerance {
  int ulps = 0;
  Number absolute = 0;
};

Tolerance tolerance_of(Op op, DataType result);

/// The result before it is rounded to a half type, or for a maths op before any rounding. Throws
/// for an op that has no reference.
Number reference_op(Op op, const OpTypes& types, Number a, Number b = 0, Number c = 0);

/// Any NaN stands for any other. The sign of a zero counts, unless there is an absolute bound.
bool is_acceptable(Number found, Number truth, DataType type, const Tolerance& tolerance);

}  // namespace lanewise::test
