#pragma once

#include <cmath>
#include <optional>

#include "core/rules/shape_rules.h"
#include "kernels/attention/query_tile.h"
#include "kernels/elementwise/epilogue.h"
#include "kernels/gemm/gemm.h"

namespace lanewise {

struct AttentionOptions {
  /// By default, one over the root of a query's size.
  std::optional<double> scale;
  /// Whether a query sees no key after its own. The last query's is the last key.
  bool is_causal = false;
  /// What a mask of bools puts in place of a score.
  double hidden_score = -HUGE_VAL;
  UndefinedWeights undefined_weights = UndefinedWeights::kZeroIfHidden;
};

/// `softmax(q k^T * scale + mask) v`, for tensors of (..., heads, length, size). It keeps the
/// scores of one tile at a time. Slots: ACL_SRC_0 to 3, and ACL_DST.
class CpuAttentionKernel final : public CpuKernel {
 public:
  // These throw Error for what is certainly wrong. A type of UNKNOWN is a missing mask.
  static DataType result_type(DataType q, DataType k, DataType v, DataType mask,
                              const AttentionOptions& options);
  static ShapeOut result_shape(ShapeIn q, ShapeIn k, ShapeIn v, ShapeIn mask);

  /// A mask of bools keeps the keys where it is true, and one of floats is added.
  void configure(const ITensorInfo* q, const ITensorInfo* k, const ITensorInfo* v,
                 const ITensorInfo* mask, ITensorInfo* output, const AttentionOptions& options,
                 const FusedProgram* fused = nullptr);

  std::string describe() const override { return CpuKernel::describe() + epilogue_->describe(); }
  const char* name() const override { return "CpuAttentionKernel"; }

 private:
  enum { kOut, kQ, kK, kV, kMask };

  void compute(const KernelCall& call) const override;

  AttentionOptions options_;
  GemmMethod method_;
  /// The axis of the output along which a tile lies, and the most queries that it takes.
  size_t lane_axis_ = 0;
  int64_t tile_ = 0;
  /// Whether a tile is so few lone queries that each is a row.
  bool has_rows_ = false;
  std::optional<Epilogue> epilogue_;
};

}  // namespace lanewise
