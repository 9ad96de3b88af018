#include "kernels/reduce/reduction_stager.h"

#include <algorithm>

namespace lanewise {
namespace {

using ukernels::kReductionGroup;
using ukernels::ReductionBlock;

// A row of this many elements amortizes a call of a cast.
constexpr int64_t kLongRow = 32;

}  // namespace

bool ReductionStager::lies_in_rows(const Source& source, int64_t rows, int64_t cols,
                                   bool needs_dense) const {
  if (cols > 1 && source.col_stride != config_.input_size) return false;
  return !needs_dense || rows == 1 || source.row_stride == cols * config_.input_size;
}

void ReductionStager::across_uncast(const ukernels::Reducer& reducer,
                                    const ReductionBlock& block) const {
  (config_.widens_across ? reducer.across_float32 : reducer.across)(block);
}

/// The source as dense rows of the reducer's type.
const std::byte* ReductionStager::stage(const Source& source, int64_t rows, int64_t cols) {
  const int64_t size = config_.input_size;
  const bool is_contiguous = cols == 1 || source.col_stride == size;
  const std::byte* data = source.data;
  bool is_dense = is_contiguous && (rows == 1 || source.row_stride == cols * size);
  if (!is_dense && (!is_contiguous || cols < kLongRow || config_.needs_no_cast())) {
    // A copy only reads its source.
    const ukernels::Matrix from{const_cast<std::byte*>(data), source.row_stride, source.col_stride};
    config_.copies->copy({rows, cols, size, from, {buffers_[0], cols * size, size}});
    data = buffers_[0];
    is_dense = true;
  }
  for (const int step : {0, 1}) {
    if (casts_[step] == nullptr) continue;
    std::byte* to = buffers_[data == buffers_[0] ? 1 : 0];
    if (is_dense) {
      casts_[step](data, to, rows * cols);
    } else {
      const size_t row_bytes = cols * data_size_from_type(step == 0 ? config_.via : config_.lanes);
      for (int64_t row = 0; row < rows; ++row) {
        casts_[step](data + (row * source.row_stride), to + (row * row_bytes), cols);
      }
    }
    data = to;
    is_dense = true;
  }
  return data;
}

void ReductionStager::along(const ukernels::Reducer& reducer, Source source, ReductionBlock block) {
  if (config_.needs_no_cast() &&
      lies_in_rows(source, block.rows, block.cols, block.cols <= ukernels::kMostInterleaved)) {
    block.data = source.data;
    block.stride = source.row_stride;
    return reducer.along(block);
  }
  const int64_t most = ReductionLayout::kStageBytes / (block.cols * config_.widest_size);
  block.stride = block.cols * config_.lane_size;
  for (int64_t left = block.rows; left > 0; left -= most) {
    block.rows = std::min(left, most);
    block.data = stage(source, block.rows, block.cols);
    reducer.along(block);
    source.data += block.rows * source.row_stride;
    block.values += block.rows * config_.lane_size;
    block.indices += block.rows * sizeof(int64_t);
    block.centers += block.rows * sizeof(double);
  }
}

void ReductionStager::across(const ukernels::Reducer& reducer, Source source, int64_t fold,
                             ReductionBlock block) {
  const int64_t width = block.cols / fold;
  if (config_.needs_no_cast_across() && lies_in_rows(source, block.rows * fold, width, fold > 1)) {
    block.data = source.data;
    block.stride = fold * source.row_stride;
    block.group_stride = kReductionGroup * block.stride;
    return across_uncast(reducer, block);
  }
  const int64_t group_bytes = kReductionGroup * block.cols * config_.widest_size;
  const int64_t most = ReductionLayout::kStageBytes / group_bytes * kReductionGroup;
  const double divisor = block.divisor;
  block.stride = block.cols * config_.lane_size;
  block.group_stride = kReductionGroup * block.stride;
  for (int64_t left = block.rows; left > 0; left -= most) {
    block.rows = std::min(left, most);
    block.divisor = left <= most ? divisor : 1;
    block.data = stage(source, block.rows * fold, width);
    reducer.across(block);
    source.data += block.rows * fold * source.row_stride;
    block.rows_before += block.rows;
  }
}

void ReductionStager::across_bands(const ukernels::Reducer& reducer, Source source, int64_t fold,
                                   ReductionBlock block) {
  // An odd number, so that the bands spread over as many sets of L1 as the rows' pitch allows.
  const int64_t groups = ((block.rows / kReductionGroup) - 1) | 1;
  if (groups < 2) return across(reducer, source, fold, block);
  const int64_t width = block.cols / fold;
  const int64_t pitch = fold * source.row_stride;
  const int64_t rest = block.rows - (groups * kReductionGroup);

  ReductionBlock banded = block;
  if (lies_in_rows(source, block.rows * fold, width, fold > 1)) {
    banded.data = source.data;
    banded.rows -= rest;
    banded.stride = groups * pitch;
    banded.group_stride = pitch;
    banded.divisor = rest == 0 ? block.divisor : 1;
    across_uncast(reducer, banded);
  } else {
    // A window has left only some columns, whose sums must still round as those of the whole do.
    const int64_t size = config_.input_size;
    banded.data = buffers_[0];
    banded.rows = kReductionGroup;
    banded.stride = block.cols * size;
    banded.group_stride = kReductionGroup * banded.stride;
    for (int64_t group = 0; group < groups; ++group, banded.rows_before += kReductionGroup) {
      for (int64_t band = 0; band < kReductionGroup; ++band) {
        auto* row = const_cast<std::byte*>(source.data) + (((band * groups) + group) * pitch);
        config_.copies->copy({fold,
                              width,
                              size,
                              {row, source.row_stride, source.col_stride},
                              {buffers_[0] + (band * banded.stride), width * size, size}});
      }
      banded.divisor = rest == 0 && group + 1 == groups ? block.divisor : 1;
      across_uncast(reducer, banded);
    }
  }
  if (rest == 0) return;
  source.data += (block.rows - rest) * pitch;
  block.rows_before += block.rows - rest;
  block.rows = rest;
  across(reducer, source, fold, block);
}

}  // namespace lanewise
