#pragma once

#include <cstdint>

#include "core/platform/thread_scratch.h"
#include "kernels/gemm/gemm.h"
#include "ukernels/attention/attention.h"

namespace lanewise {

/// The matrices of one head.
struct Head {
  /// By position and then by feature. The mask is by query and then by key.
  ukernels::Matrix q, k, v, mask;
};

/// What becomes of a query whose softmax is 0 / 0, or has a NaN. The last two are for models.
enum class UndefinedWeights {
  kZeroIfHidden,  ///< Its result is zero if it sees no key, and else NaN.
  kNan,           ///< As in a plain softmax.
  kZero,          ///< Its weights are zero.
};

/// What all the heads of a call have in common.
struct HeadLayout {
  /// Only the strides count.
  Head strides;
  /// That of a missing mask is UNKNOWN.
  DataType q_type, k_type, v_type, mask_type;
  int64_t key_size;
  int64_t value_size;
  double scale;
  double hidden_score;
  UndefinedWeights undefined_weights;
};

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
  /// Sets the totals, and if need be the sums, of the queries whose weights are undefined.
  void resolve_undefined(const Head& head, int64_t queries, int64_t keys, std::byte* sums) const;
  void fill_row(double value, std::byte* row) const;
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
