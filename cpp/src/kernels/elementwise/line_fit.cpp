#include "kernels/elementwise/line_fit.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace lanewise {
namespace {

using ukernels::Line;

constexpr int kPoints = 256;
constexpr int64_t kOne = int64_t{1} << Line::kShift;

/// A limit on the intercept, and the code that sets it.
struct Bound {
  int64_t intercept;
  int64_t code;
};

}  // namespace

std::optional<Line> fit_line(const std::byte* table, bool has_signed_codes,
                             bool has_signed_entries) {
  const uint8_t flip = has_signed_entries ? 0x80 : 0;
  const int first_code = has_signed_codes ? INT8_MIN : 0;
  uint8_t heights[kPoints];
  for (int i = 0; i < kPoints; ++i)
    heights[i] = static_cast<uint8_t>(table[static_cast<uint8_t>(first_code + i)]) ^ flip;
  const auto [low, high] = std::minmax({heights[0], heights[kPoints - 1]});
  const auto is_outside = [low = low, high = high](uint8_t h) { return h < low || h > high; };
  if (low == high || std::any_of(heights, heights + kPoints, is_outside)) return std::nullopt;

  // The room between the two bounds is concave in the slope, so bisection finds any that there is.
  for (int64_t least = -INT32_MAX, most = INT32_MAX; least <= most;) {
    const int64_t slope = least + ((most - least) / 2);
    Bound floor{INT64_MIN, 0};
    Bound ceiling{INT64_MAX, 0};
    for (int i = 0; i < kPoints; ++i) {
      const int64_t code = first_code + i;
      const int64_t lowest = (heights[i] * kOne) - (slope * code);
      if (heights[i] > low && lowest > floor.intercept) floor = {lowest, code};
      if (heights[i] < high && lowest + kOne - 1 < ceiling.intercept)
        ceiling = {lowest + kOne - 1, code};
    }
    if (floor.intercept <= ceiling.intercept) {
      if ((std::abs(slope) * kPoints) + std::abs(floor.intercept) > INT32_MAX) return std::nullopt;
      return Line{static_cast<int32_t>(slope), static_cast<int32_t>(floor.intercept), low, high,
                  flip};
    }
    floor.code > ceiling.code ? least = slope + 1 : most = slope - 1;
  }
  return std::nullopt;
}

}  // namespace lanewise
