#pragma once

#include <cstdint>

#include "core/platform/thread_scratch.h"
#include "kernels/attention/head.h"
#include "kernels/common/block_sizes.h"

namespace lanewise {

/// One thread's memory for attending with a few queries that see every key, as in decoding. They
/// would leave most of a QueryTile's lanes idle, so here the lanes hold features, and then keys.
class QueryRows {
 public:
  /// Of the queries at once.
  static constexpr int64_t kMost = 8;

  QueryRows(const GemmMethod& method, const HeadLayout& layout, int64_t most_queries, int64_t keys);

  /// Gives the results, by query and then by feature.
  ukernels::Matrix attend(const Head& head, int64_t queries);

 private:
  /// Of a row of so many numbers.
  int64_t vectors_in(int64_t count) const { return divide_up(count, lanes_); }
  void score(const Head& head, int64_t queries);
  /// Turns a query's scores into weights, and stores their total.
  void weigh(const Head& head, int64_t query, std::byte* total) const;

  const HeadLayout& layout_;
  int64_t keys_;
  GemmMethod scoring_;
  GemmMethod mixing_;
  const ukernels::AttentionKernels& kernels_;
  int64_t lanes_;
  int64_t vector_bytes_;
  int64_t query_pitch_;
  int64_t score_pitch_;
  int64_t result_pitch_;
  ThreadScratch queries_;
  /// A row for each query, and then one for its mask.
  ThreadScratch scores_;
  std::byte* mask_;
  ThreadScratch results_;
  Gemm scorer_;
  Gemm mixer_;
};

}  // namespace lanewise
