#pragma once

#include <cmath>
#include <optional>

#include "kernels/elementwise/program.h"

namespace lanewise {

/// A program that adds at most two other operands to one of floats, and may then clamp between
/// numbers: a bias, a residual and a ReLU, say.
struct Additions {
  /// Nothing if the program does anything else with that operand.
  static std::optional<Additions> of(const Program& program, size_t operand);

  /// In the order in which they are added.
  InlineVector<size_t, 2> operands;
  bool clamps = false;
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
};

}  // namespace lanewise
