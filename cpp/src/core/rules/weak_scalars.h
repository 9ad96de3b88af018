#pragma once

// NumPy 2's rule for a Python scalar, which is weak: it takes the type of the arrays beside it.

#include <algorithm>
#include <cstdint>

#include "core/rules/promotion.h"

namespace lanewise {

/// `weak` is BOOL, S64 or F64, and decides only if it is of a higher kind than `strong`.
constexpr DataType promote_weakly(DataType strong, DataType weak) {
  const bool is_higher = is_data_type_float(weak) ? !is_data_type_float(strong)
                                                  : is_integer(weak) && strong == DataType::BOOL;
  return is_higher ? weak : strong;
}

/// -1 if the number is below every value of an integer type, 1 if it is above, and 0 if it fits.
constexpr int side_of_range(int64_t number, DataType type) {
  const size_t value_bits = (8 * data_size_from_type(type)) - (is_signed_integer(type) ? 1 : 0);
  const int64_t excess = number >> std::min<size_t>(value_bits, 63);
  if (excess > 0) return 1;
  return excess < (is_signed_integer(type) ? -1 : 0) ? -1 : 0;
}

}  // namespace lanewise
