#include <cmath>

#include "model/lower/attention.h"
#include "model/lower/heads.h"
#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

Symbol attention(NodeContext& at) {
  enum { kQ, kK, kV, kMask, kPastKeys, kPastValues, kLengths };
  const auto with_heads = [&at](size_t input, const char* heads) {
    return at[input].rank() == 4 ? at[input] : split_heads(at[input], at.positive(heads));
  };
  const Symbol q = widened(with_heads(kQ, "q_num_heads"));
  const Symbol k = after_past(at[kPastKeys], with_heads(kK, "kv_num_heads"));
  const Symbol v = after_past(at[kPastValues], with_heads(kV, "kv_num_heads"));
  at.set(1, k);
  at.set(2, v);
  const int64_t keys = k.extent(2);
  Symbol mask = at[kMask];
  if (mask && mask.type() != DataType::BOOL) mask = cast(mask, q.type());
  if (mask && mask.rank() > 0 && mask.extent(-1) < keys &&
      (mask.extent(-1) != 1 || at.node.opset >= 24))
    mask = pad(mask, -1, 0, keys - mask.extent(-1),
               like(mask, mask.type() == DataType::BOOL ? 0 : -HUGE_VAL));

  AttentionOptions options;
  options.scale =
      at.real("scale", 1 / std::sqrt(static_cast<double>(std::max<int64_t>(q.extent(3), 1))));
  const double cap = std::abs(at.real("softcap", 0));
  const bool is_in_steps = at.wants(3) || cap > 0;
  const int64_t past = at[kPastKeys] ? at[kPastKeys].extent(2) : 0;
  options.is_causal =
      at.is_set("is_causal") && !is_in_steps && !at[kLengths] && past + q.extent(2) == keys;
  const int64_t behind = at.integer("left_window_size", -1);
  const int64_t ahead = at.is_set("is_causal") ? 0 : at.integer("right_window_size", -1);
  if (at[kLengths] || behind >= 0 || (ahead >= 0 && !options.is_causal)) {
    const Symbol key = iota(at.emit, keys);
    const Symbol lengths = at[kLengths] ? along(at[kLengths], 0, q) : Symbol();
    const Symbol own_key = lengths && !at[kPastKeys]
                               ? iota_along(2, q) + lengths - static_cast<double>(q.extent(2))
                               : iota_along(2, q) + static_cast<double>(past);
    if (lengths) mask = restricted(mask, key < lengths);
    if (ahead >= 0) mask = restricted(mask, key - own_key <= static_cast<double>(ahead));
    if (behind >= 0) mask = restricted(mask, own_key - key <= static_cast<double>(behind));
  }
  Symbol y;
  if (is_in_steps) {
    const AttentionSteps steps(q, k, v, mask, *options.scale, cap);
    at.set(3, cast(steps.scores.at(at.integer("qk_matmul_output_mode", 0)), at[kQ].type()));
    y = steps.result;
  } else {
    y = attend(q, widened(k), widened(v), mask, options);
  }
  return cast(at[kQ].rank() == 4 ? y : join_heads(y), at[kQ].type());
}

Symbol rotary_embedding(NodeContext& at) {
  const Symbol x = at[0].rank() == 4 ? at[0] : split_heads(at[0], at.positive("num_heads"));
  const int64_t turned = at.integer("rotary_embedding_dim", 0);
  const auto table = [&](size_t input) {
    const Symbol rows = at[3] ? take(at[input], at[3], 0) : at[input];
    return unsqueeze(slice(rows, -1, 0, (turned != 0 ? turned : x.extent(3)) / 2), 1);
  };
  const Symbol y = rotated(x, table(1), table(2), at.is_set("interleaved"));
  return at[0].rank() == 4 ? y : join_heads(y);
}

}  // namespace

OnnxOps attention_ops() {
  return {
      // The softmax is always taken in float32 or better.
      {"Attention",
       "Q K V attn_mask? past_key? past_value? nonpad_kv_seqlen? -> Y present_key? present_value? "
       "qk_matmul_output?",
       "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode=0|1|2|3 "
       "right_window_size scale softcap softmax_precision",
       attention},
      {"RotaryEmbedding", "X cos_cache sin_cache position_ids? -> Y",
       "interleaved num_heads rotary_embedding_dim", rotary_embedding, OnnxOp::kWidens},
  };
}

}  // namespace lanewise::onnx
