#pragma once

#include <cstdint>

#include "core/platform/thread_scratch.h"
#include "kernels/attention/head.h"
#include "kernels/gemm/gemm.h"

namespace lanewise {

/// One thread's memory for attending with a panel of queries, one to a lane.
///
/// It computes the transposes, k q^T and then v^T p^T. Keys and values are so the left operands,
/// which are read in place, and the weights p^T come out as the panel that the second product
/// needs.
class QueryTile {
 public:
  QueryTile(const GemmMethod& method, const HeadLayout& layout);

  /// Query j sees the keys below `keys` that are at most j + `diagonal`. Gives the results, by
  /// query and then by feature.
  ukernels::Matrix attend(const Head& head, int64_t queries, int64_t keys, int64_t diagonal);

 private:
  /// Some keys or values as a left operand, which is a copy only if their type is another.
  class LeftOperand {
   public:
    LeftOperand(const GemmMethod& method, const ukernels::Matrix& strides, DataType type,
                int64_t features, bool is_transposed);
    /// Sets A in a product.
    void select(const ukernels::Matrix& all, int64_t first, int64_t count,
                ukernels::GemmPanel& product) const;

   private:
    const GemmMethod& method_;
    DataType type_;
    int64_t features_;
    bool is_transposed_;
    ThreadScratch copy_;
    ThreadScratch tables_;
  };

  /// Copies a matrix, whose rows become lanes.
  void load_panel(const ukernels::Matrix& from, DataType type, int64_t lanes, int64_t rows,
                  std::byte* panel) const;
  void fill_row(double value, std::byte* row) const {
    fill_sums(method_, value, method_.kernels->tile_cols, row);
  }
  std::byte* row_at(int64_t row) const { return panels_.data() + (row * pitch_); }

  const GemmMethod& method_;
  const HeadLayout& layout_;
  const ukernels::AttentionKernels& kernels_;
  int64_t pitch_;
  LeftOperand keys_;
  LeftOperand values_;
  ThreadScratch panels_;
};

}  // namespace lanewise
