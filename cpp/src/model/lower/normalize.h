#pragma once

#include <algorithm>
#include <utility>

#include "model/lower/algebra.h"

namespace lanewise::model {

struct Norm {
  /// The weight and the bias may be absent, and otherwise broadcast against `x`.
  Symbol of(Symbol x, Symbol weight = {}, Symbol bias = {}) const {
    // The kernel takes those that have the shape of a group of last axes.
    const size_t first = x.rank() - std::min(axes.size(), x.rank());
    const TensorShape group = extents_from(x.shape(), first, x.rank());
    const auto fits = [&](Symbol each) {
      return each && each.shape() == group && each.type() == x.type() &&
             std::all_of(axes.begin(), axes.end(),
                         [&](int64_t axis) { return x.axis(axis) >= first; });
    };
    Symbols inputs{x};
    if (fits(weight)) inputs.push_back(std::exchange(weight, {}));
    if (inputs.size() == 2 && centers && fits(bias)) inputs.push_back(std::exchange(bias, {}));
    Symbol y = call(centers ? "LayerNorm" : "RmsNorm", inputs, {{"axis", axes}, {"eps", epsilon}});
    if (weight) y = y * weight;
    return bias ? y + bias : y;
  }

  /// Whether it subtracts the mean, as a layer norm does and an RMS norm does not.
  bool centers;
  Axes axes;
  double epsilon;
};

}  // namespace lanewise::model
