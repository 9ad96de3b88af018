#pragma once

#include <limits>
#include <optional>

#include "lanewise/activation_layer_info.h"

namespace lanewise {

struct Bounds {
  double low;
  double high;
};

/// Empty for an activation that does more than clamp.
inline std::optional<Bounds> bounds_of(const ActivationLayerInfo& activation) {
  using Function = ActivationLayerInfo::ActivationFunction;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (activation.activation()) {
    case Function::IDENTITY:
      return Bounds{-kInfinity, kInfinity};
    case Function::RELU:
      return Bounds{0, kInfinity};
    case Function::BOUNDED_RELU:
      return Bounds{0, activation.a()};
    case Function::LU_BOUNDED_RELU:
      return Bounds{activation.b(), activation.a()};
    default:
      return std::nullopt;
  }
}

}  // namespace lanewise
