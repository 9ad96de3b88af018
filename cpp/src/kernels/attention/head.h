#pragma once

// What the two ways to attend share.

#include <cstdint>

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

const ukernels::AttentionKernels& attention_kernels_for(const GemmMethod& method);

/// Writes `count` numbers of the type of the sums.
void fill_sums(const GemmMethod& method, double value, int64_t count, std::byte* to);

/// Sets the totals, and if need be the sums, of the queries whose weights are undefined. The totals
/// are dense, and the sums by query and then by feature.
void resolve_undefined(const GemmMethod& method, const HeadLayout& layout, const Head& head,
                       int64_t queries, int64_t keys, std::byte* totals,
                       const ukernels::Matrix& sums);

}  // namespace lanewise
