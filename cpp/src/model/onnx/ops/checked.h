#pragma once

// Integers from a tensor, as int64. Looking them up in a table is what refuses those that are out
// of range, when the model runs.

#include "model/lower/algebra.h"

namespace lanewise::model {

/// A negative one counts from the end.
inline Symbol checked_indices(Symbol indices, int64_t extent) {
  return take(iota(indices.emitter(), extent), indices, 0);
}

/// For lengths and labels, which cannot be negative. The error gives such a one as `end`.
inline Symbol checked_below(Symbol given, int64_t end) {
  const Symbol numbers = cast(given, DataType::S64);
  return checked_indices(where(numbers < 0, like(numbers, static_cast<double>(end)), numbers), end);
}

}  // namespace lanewise::model
