#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/reduce/reduction_layout.h"

namespace lanewise {

/// Feeds a reducer from a strided matrix of any type. What does not lie in contiguous rows of the
/// reducer's own type is gathered and cast in L1, a few rows at a time.
class ReductionStager {
 public:
  struct Source {
    const std::byte* data;
    int64_t row_stride;
    int64_t col_stride;
  };

  /// `memory` holds its two buffers.
  ReductionStager(const ReductionConfig& config, std::byte* memory)
      : config_(config),
        casts_{config.cast(config.input, config.via), config.cast(config.via, config.lanes)},
        buffers_{memory, memory + ReductionLayout::kStageBytes} {}

  /// `block` gives the extents, and where the results go.
  void along(const ukernels::Reducer& reducer, Source source, ukernels::ReductionBlock block);
  /// Each row of `block` is `fold` rows of the source, end to end.
  void across(const ukernels::Reducer& reducer, Source source, int64_t fold,
              ukernels::ReductionBlock block);
  /// The same for a source that needs no cast, with each group taking a row from each of as
  /// many bands of rows. Indices would come out wrong.
  void across_bands(const ukernels::Reducer& reducer, Source source, int64_t fold,
                    ukernels::ReductionBlock block);

  /// Two buffers of kStageBytes, which others may use between calls.
  std::byte* buffer(int which) { return buffers_[which]; }

 private:
  bool lies_in_rows(const Source& source, int64_t rows, int64_t cols, bool needs_dense) const;
  /// `block` holds elements of the input's type.
  void across_uncast(const ukernels::Reducer& reducer, const ukernels::ReductionBlock& block) const;
  const std::byte* stage(const Source& source, int64_t rows, int64_t cols);

  const ReductionConfig& config_;
  const ukernels::Cast casts_[2];
  std::byte* const buffers_[2];
};

}  // namespace lanewise
