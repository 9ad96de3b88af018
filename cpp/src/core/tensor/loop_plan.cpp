#include "core/tensor/loop_plan.h"

#include <algorithm>
#include <cstdlib>

namespace lanewise {
namespace {

// A tile with fewer elements than this costs more to set up than to compute.
constexpr int64_t kSmallTile = 128;

}  // namespace

// Left uninitialised: kilobytes, of which a plan uses little.
LoopPlan::LoopPlan(const TensorShape& shape) : stored_axes_(shape.size()) {
  for (size_t i = 0; i < shape.size(); ++i) axes_[i].extent = shape[i];
}

size_t LoopPlan::add(const View& view) {
  for (size_t i = 0; i < stored_axes_; ++i) axes_[i].strides[operand_count_] = view.strides[i];
  origins_[operand_count_] = view.data;
  shifts_[operand_count_] = 0;
  element_sizes_[operand_count_] = view.element_size;
  return operand_count_++;
}

void LoopPlan::split_elements(int64_t element_size, int64_t word_size) {
  Axis& words = axes_[stored_axes_++];
  words.extent = element_size / word_size;
  for (size_t k = 0; k < operand_count_; ++k) {
    const bool splits = element_sizes_[k] == element_size;
    words.strides[k] = splits ? word_size : 0;
    if (splits) element_sizes_[k] = word_size;
  }
}

void LoopPlan::finish() {
  sort_axes();
  merge_axes();
  while (axis_count_ < 2) {
    Axis& unit = axes_[stored_axes_];
    unit.extent = 1;
    for (size_t k = 0; k < operand_count_; ++k) {
      unit.strides[k] = axis_count_ == 0 ? element_sizes_[k] : 0;
    }
    order_[axis_count_++] = stored_axes_++;
  }
  choose_rows();
}

void LoopPlan::join_columns() {
  for (size_t k = 0; k < operand_count_; ++k) element_sizes_[k] *= cols();
  axis_count_ = 0;
  axes_[order_[0]].extent = 1;
  sort_axes();
  merge_axes();
  choose_rows();
}

/// Drops axes of one element, and makes the first operand ascend along the rest.
void LoopPlan::sort_axes() {
  for (size_t i = stored_axes_; i-- > 0;) {
    Axis& next = axes_[i];
    if (next.extent == 1) continue;
    if (next.strides[0] < 0) {
      for (size_t k = 0; k < operand_count_; ++k) {
        shifts_[k] += (next.extent - 1) * next.strides[k];
        next.strides[k] = -next.strides[k];
      }
    }
    size_t level = axis_count_++;
    for (; level > 0 && axis(level - 1).strides[0] > next.strides[0]; --level) {
      order_[level] = order_[level - 1];
    }
    order_[level] = i;
  }
}

void LoopPlan::merge_axes() {
  if (axis_count_ == 0) return;
  size_t kept = 1;
  for (size_t level = 1; level < axis_count_; ++level) {
    Axis& inner = axes_[order_[kept - 1]];
    Axis& outer = axes_[order_[level]];
    size_t k = 0;
    while (k < operand_count_ && outer.strides[k] == inner.strides[k] * inner.extent) ++k;
    if (k == operand_count_) {
      inner.extent *= outer.extent;
      outer.extent = 1;
    } else {
      order_[kept++] = order_[level];
    }
  }
  axis_count_ = kept;
}

void LoopPlan::choose_rows() {
  if (axis_count_ <= 2) return;
  size_t best = 0;
  // An operand that is strided along the columns can be transposed if the rows are its own
  // innermost axis.
  for (size_t k = 0; k < operand_count_ && best == 0; ++k) {
    int64_t narrowest = std::abs(col_stride(k));
    for (size_t level = 1; level < axis_count_; ++level) {
      const int64_t stride = std::abs(axis(level).strides[k]);
      if (stride != 0 && stride < narrowest) {
        narrowest = stride;
        best = level;
      }
    }
  }
  best = std::max<size_t>(best, 1);
  for (size_t level = 1; level < axis_count_; ++level) {
    const bool is_small = cols() * axis(best).extent < kSmallTile;
    if (is_small && axis(level).extent > 2 * axis(best).extent) best = level;
  }
  std::rotate(order_ + 1, order_ + best, order_ + best + 1);
}

}  // namespace lanewise
