#pragma once

#include "simd/simd.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

/// The longest row that RowTerms can hold.
constexpr int64_t kMostTermCols = 2048;

/// A row's coefficients, rearranged once for a loop whose `Parts` vectors a step have their lanes
/// out of order.
template <int Parts>
class RowTerms {
 public:
  struct Coefficients {
    Vec<float> mul, add;
  };
  using StepCoefficients = Coefficients[Parts];

  /// Calls `make(first column, terms)` for each step that `map_row` takes, of at least one.
  template <class Make>
  LANEWISE_INLINE void fill(int64_t cols, Make make) {
    for (int64_t next = 0; next < cols; next += kLanes) {
      const int64_t first = next + kLanes <= cols ? next : cols - kLanes;
      make(first, steps_[step_of(first)]);
    }
  }

  LANEWISE_INLINE void splat(Coefficients term) { steps_[0][0] = term; }

  template <bool IsSplat>
  LANEWISE_INLINE const Coefficients& at(int64_t first, int part) const {
    return IsSplat ? steps_[0][0] : steps_[step_of(first)][part];
  }

 private:
  static constexpr int kLanes = Parts * Vec<float>::kLanes;

  /// A last step that overlaps the one before has a place of its own.
  static LANEWISE_INLINE uint64_t step_of(uint64_t first) { return (first + kLanes - 1) / kLanes; }

  StepCoefficients steps_[kMostTermCols / kLanes];
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
