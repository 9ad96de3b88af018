#include "kernels/attention/query_rows.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace lanewise {
namespace {

// Keys that must be copied stay in L2.
constexpr int64_t kKeysAtOnce = 512;

}  // namespace

QueryRows::QueryRows(const GemmMethod& method, const HeadLayout& layout, int64_t most_queries,
                     int64_t keys)
    : layout_(layout),
      keys_(keys),
      scoring_(method.isa, method.type, layout.key_size, GemmMethod::Form::kDots),
      mixing_(method.isa, method.type, keys),
      kernels_(attention_kernels_for(method)),
      lanes_(method.kernels->lanes),
      vector_bytes_(lanes_ * method.size),
      query_pitch_(vectors_in(layout.key_size) * vector_bytes_),
      score_pitch_(vectors_in(keys) * vector_bytes_),
      result_pitch_(vectors_in(layout.value_size) * vector_bytes_),
      queries_(most_queries * query_pitch_),
      scores_((most_queries + 1) * score_pitch_),
      mask_(scores_.data() + (most_queries * score_pitch_)),
      results_(most_queries * result_pitch_),
      scorer_(scoring_, {most_queries, std::min(keys, kKeysAtOnce)}),
      mixer_(mixing_, {most_queries, layout.value_size}) {
  // Lanes that nobody fills could hold subnormal numbers, which are slow.
  std::memset(queries_.data(), 0, most_queries * query_pitch_);
  std::memset(results_.data(), 0, most_queries * result_pitch_);
  // Neither as a flag nor as a term does this raise a score past the last key.
  fill_sums(method, 1, lanes_, mask_ + score_pitch_ - vector_bytes_);
}

void QueryRows::score(const Head& head, int64_t queries) {
  const DataType type = scoring_.type;
  const int64_t size = scoring_.size;
  alignas(kCacheLineBytes) std::byte scale[kCacheLineBytes];
  fill_sums(scoring_, layout_.scale, lanes_, scale);
  convert(scoring_.isa, {queries, layout_.key_size},
          {head.q.data, layout_.q_type, {head.q.row_stride, head.q.col_stride}},
          {queries_.data(), type, {query_pitch_, size}});
  kernels_.scale(queries_.data(), vector_bytes_, queries * vectors_in(layout_.key_size), lanes_,
                 scale);
  const GemmRight keys{
      head.k.data, layout_.k_type, head.k.row_stride, {{layout_.key_size, head.k.col_stride}}};
  for (int64_t key = 0; key < keys_; key += kKeysAtOnce)
    scorer_.multiply({queries_.data(), type, query_pitch_, size}, queries, keys, key,
                     std::min(kKeysAtOnce, keys_ - key),
                     {scores_.data() + (key * size), score_pitch_}, type);
}

void QueryRows::weigh(const Head& head, int64_t query, std::byte* total) const {
  const int64_t size = scoring_.size;
  const int64_t vectors = vectors_in(keys_);
  std::byte* const scores = scores_.data() + (query * score_pitch_);
  fill_sums(scoring_, -HUGE_VAL, (vectors * lanes_) - keys_, scores + (keys_ * size));
  alignas(kCacheLineBytes) std::byte running[3][kCacheLineBytes] = {};
  fill_sums(scoring_, -HUGE_VAL, lanes_, running[0]);
  ukernels::ScoreBlock block{vectors,
                             lanes_,
                             scores,
                             vector_bytes_,
                             {},
                             layout_.mask_type == DataType::BOOL,
                             vectors,
                             running[0],
                             running[1],
                             running[2],
                             layout_.hidden_score,
                             true};
  if (layout_.mask_type != DataType::UNKNOWN) {
    if (query == 0 || head.mask.row_stride != 0)
      convert(scoring_.isa, {keys_},
              {head.mask.data + (query * head.mask.row_stride),
               layout_.mask_type,
               {head.mask.col_stride}},
              {mask_, scoring_.type, {size}});
    block.mask = {mask_, vector_bytes_, size};
  }
  kernels_.weigh(block);
  std::memcpy(total, block.totals, size);
}

ukernels::Matrix QueryRows::attend(const Head& head, int64_t queries) {
  const DataType type = mixing_.type;
  const int64_t size = mixing_.size;
  alignas(double) std::byte totals[kMost * sizeof(double)];
  score(head, queries);
  for (int64_t query = 0; query < queries; ++query) weigh(head, query, totals + (query * size));
  mixer_.multiply({scores_.data(), type, score_pitch_, size}, queries,
                  {head.v.data, layout_.v_type, head.v.col_stride, {{keys_, head.v.row_stride}}}, 0,
                  layout_.value_size, {results_.data(), result_pitch_}, type);

  const ukernels::Matrix results{results_.data(), result_pitch_, size};
  resolve_undefined(mixing_, layout_, head, queries, keys_, totals, results);
  for (int64_t query = 0; query < queries; ++query) {
    alignas(kCacheLineBytes) std::byte total[kCacheLineBytes];
    fill_sums(mixing_, read_scalar(totals + (query * size), type), lanes_, total);
    kernels_.normalize(results.data + (query * result_pitch_), vector_bytes_,
                       vectors_in(layout_.value_size), lanes_, total);
  }
  return results;
}

}  // namespace lanewise
