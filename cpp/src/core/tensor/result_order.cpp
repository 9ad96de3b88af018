#include "core/tensor/result_order.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace lanewise {
namespace {

enum class Verdict { kNoOpinion, kInside, kOutside };

/// The distance that an input moves along an axis, counted from the last; 0 if it repeats.
int64_t spacing(const ITensorInfo& input, size_t from_last) {
  if (from_last >= input.num_dimensions()) return 0;
  const size_t axis = input.num_dimensions() - 1 - from_last;
  return input.tensor_shape()[axis] <= 1 ? 0 : std::abs(input.strides_in_bytes()[axis]);
}

/// An axis belongs inside a later one only if every input that moves along both says so.
Verdict compare(size_t axis, size_t later, const ITensorInfo* const* inputs, size_t count) {
  Verdict verdict = Verdict::kNoOpinion;
  for (size_t k = 0; k < count; ++k) {
    const int64_t own = spacing(*inputs[k], axis);
    const int64_t other = spacing(*inputs[k], later);
    if (own == 0 || other == 0) continue;
    if (own >= other) return Verdict::kOutside;
    verdict = Verdict::kInside;
  }
  return verdict;
}

}  // namespace

PerAxis<size_t> axes_by_stride(const Strides& strides) {
  PerAxis<size_t> axes;
  for (size_t axis = strides.size(); axis-- > 0;) axes.push_back(axis);
  const auto rank = [&strides](size_t axis) {
    return std::pair(static_cast<uint64_t>(std::abs(strides[axis]) - 1), ~axis);
  };
  std::sort(axes.begin(), axes.end(), [&rank](size_t a, size_t b) { return rank(a) < rank(b); });
  return axes;
}

Strides strides_following(const TensorShape& shape, size_t element_size,
                          const ITensorInfo* const* inputs, size_t input_count) {
  size_t order[max_rank];  // Axes counted from the last, innermost first.
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    size_t place = axis;
    for (size_t level = axis; level-- > 0;) {
      const Verdict verdict = compare(axis, order[level], inputs, input_count);
      if (verdict == Verdict::kOutside) break;
      if (verdict == Verdict::kInside) place = level;
    }
    for (size_t level = axis; level > place; --level) order[level] = order[level - 1];
    order[place] = axis;
  }

  Strides strides = shape;
  // Unsigned, so that a shape too large to describe wraps here and is refused by ITensorInfo.
  uint64_t stride = element_size;
  for (size_t level = 0; level < shape.size(); ++level) {
    const size_t axis = shape.size() - 1 - order[level];
    strides[axis] = static_cast<int64_t>(stride);
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

}  // namespace lanewise
