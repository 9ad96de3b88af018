#include "core/tensor/loop_plan.h"

#include <algorithm>
#include <cstdlib>

namespace lanewise {
namespace {

// A tile with fewer elements than this costs more to set up than to compute.
constexpr int64_t kSmallTile = 128;

}  // namespace

LoopPlan::LoopPlan(const TensorShape& shape, size_t operand_count) : operand_count_(operand_count) {
  words_.extend((2 + std::max<size_t>(shape.size() + 1, 2)) * pitch());
  for (size_t i = shape.size(); i-- > 0;) {
    if (shape[i] == 1) continue;
    kept_axes_ |= 1U << i;
    axis(axis_count_++)[operand_count] = shape[i];
  }
}

LoopPlan::LoopPlan(const TensorShape& shape, const View& first, const View& second)
    : LoopPlan(shape, 2) {
  add(first);
  add(second);
  finish();
}

void LoopPlan::add(int64_t element_size, const Strides& strides) {
  const size_t step = pitch();
  int64_t* word = &words_[added_++];
  *word = element_size;
  *(word += step) = 0;
  for (size_t i = strides.size(); i-- > 0;) {
    if (has(kept_axes_, i)) *(word += step) = strides[i];
  }
}

void LoopPlan::split_elements(int64_t element_size, int64_t word_size) {
  int64_t* words = axis(axis_count_++);
  words[operand_count_] = element_size / word_size;
  for (size_t k = 0; k < operand_count_; ++k) {
    const bool splits = words_[k] == element_size;
    words[k] = splits ? word_size : 0;
    if (splits) words_[k] = word_size;
  }
}

void LoopPlan::finish() {
  sort_axes();
  merge_axes();
  for (; axis_count_ < 2; ++axis_count_) {
    int64_t* unit = axis(axis_count_);
    const int64_t scale = axis_count_ == 0 ? 1 : 0;
    for (size_t k = 0, count = operand_count_; k < count; ++k) unit[k] = scale * words_[k];
    unit[operand_count_] = 1;
  }
  if (axis_count_ > 2) choose_rows();
  tile_count_ = 1;
  for (size_t level = 2; level < axis_count_; ++level) tile_count_ *= extent(level);
}

void LoopPlan::join_columns() {
  for (size_t k = 0; k < operand_count_; ++k) words_[k] *= cols();
  std::copy(axis(1), axis(0) + (axis_count_ * pitch()), axis(0));
  --axis_count_;
  finish();
}

bool LoopPlan::have_same_strides(size_t a, size_t b) const {
  for (size_t level = 0; level < axis_count_; ++level) {
    if (stride(level, a) != stride(level, b)) return false;
  }
  return true;
}

void LoopPlan::find_corners(std::byte* const* origins, const Part& part, std::byte** corners,
                            int64_t* position) const {
  const int64_t* shifts = &words_[pitch()];
  const int64_t* along_row = axis(0);
  const int64_t* along_col = axis(1);
  for (size_t k = 0, count = operand_count_; k < count; ++k) {
    corners[k] = origins[k] +
                 (shifts[k] + (part.first_col * along_row[k]) + (part.first_row * along_col[k]));
  }
  int64_t tile = part.first_tile;
  for (size_t level = 2; level < axis_count_; ++level) {
    position[level] = tile % extent(level);
    tile /= extent(level);
    for (size_t k = 0; k < operand_count_; ++k) corners[k] += position[level] * stride(level, k);
  }
}

void LoopPlan::swap_inward(size_t level) {
  std::swap_ranges(axis(level - 1), axis(level), axis(level));
}

/// Makes the first operand ascend along each axis, and from one axis to the next.
void LoopPlan::sort_axes() {
  for (size_t next = 0; next < axis_count_; ++next) {
    if (int64_t* strides = axis(next); strides[0] < 0) {
      is_reversed_ = true;
      for (size_t k = 0; k < operand_count_; ++k) {
        words_[pitch() + k] += (extent(next) - 1) * strides[k];
        strides[k] = -strides[k];
      }
    }
    for (size_t level = next; level > 0 && stride(level - 1, 0) > stride(level, 0); --level)
      swap_inward(level);
  }
}

void LoopPlan::merge_axes() {
  if (axis_count_ < 2) return;
  const size_t count = operand_count_;
  size_t kept = 1;
  for (size_t level = 1; level < axis_count_; ++level) {
    int64_t* inner = axis(kept - 1);
    const int64_t* outer = axis(level);
    size_t k = 0;
    while (k < count && outer[k] == inner[k] * inner[count]) ++k;
    if (k == count) {
      inner[count] *= outer[count];
    } else if (kept++ != level) {
      std::copy_n(outer, pitch(), inner + pitch());
    }
  }
  axis_count_ = kept;
}

void LoopPlan::choose_rows() {
  size_t best = 0;
  // An operand that is strided along the columns can be transposed if the rows are its own
  // innermost axis.
  for (size_t k = 0; k < operand_count_ && best == 0; ++k) {
    int64_t narrowest = std::abs(col_stride(k));
    for (size_t level = 1; level < axis_count_; ++level) {
      const int64_t spacing = std::abs(stride(level, k));
      if (spacing != 0 && spacing < narrowest) {
        narrowest = spacing;
        best = level;
      }
    }
  }
  best = std::max<size_t>(best, 1);
  for (size_t level = 1; level < axis_count_; ++level) {
    const bool is_small = cols() * extent(best) < kSmallTile;
    if (is_small && extent(level) > 2 * extent(best)) best = level;
  }
  for (; best > 1; --best) swap_inward(best);
}

}  // namespace lanewise
