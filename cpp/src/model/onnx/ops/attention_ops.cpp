#include <cmath>

#include "model/lower/attention.h"
#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

/// From (batch, length, heads * size) to (batch, heads, length, size).
Symbol split_heads(Symbol x, int64_t heads) {
  if (x.rank() != 3 || x.extent(2) % heads != 0) expected("three axes, the last of ", heads, " heads, got shape ", x.shape());
  return transpose(reshape(x, {x.extent(0), x.extent(1), heads, x.extent(2) / heads}), {0, 2, 1, 3});
}

Symbol join_heads(Symbol x) {
  return reshape(transpose(x, {0, 2, 1, 3}), {x.extent(0), x.extent(2), x.extent(1) * x.extent(3)});
}

/// Either may be absent. `mask` may be of floats.
Symbol restricted(Symbol mask, Symbol allowed) {
  if (!mask || !allowed) return mask ? mask : allowed;
  return mask.type() == DataType::BOOL ? mask & allowed : where(allowed, mask, like(mask, -HUGE_VAL));
}

/// Step by step, for a node that caps its scores or gives them as an output.
Symbol attend_in_steps(NodeContext& at, Symbol q, Symbol k, Symbol v, Symbol mask, double scale) {
  const auto for_each_query_head = [&q](Symbol x) {
    const TensorShape& s = x.shape();
    const int64_t group = q.extent(1) / std::max<int64_t>(s[1], 1);
    return reshape(expand(unsqueeze(x, 2), {group, 1, 1}), {s[0], q.extent(1), s[2], s[3]});
  };
  const Symbol raw = matmul(q, move_axis(for_each_query_head(k), -1, -2)) * scale;
  const double cap = at.real("softcap", 0);
  const Symbol capped = cap > 0 ? cap * apply(Op::kTanh, raw / cap) : raw;
  const Symbol masked = !mask ? capped : mask.type() == DataType::BOOL ? restricted(capped, mask) : capped + mask;
  const Symbol sees_nothing = equal(reduce("Max", masked, {-1}), like(raw, -HUGE_VAL));
  const Symbol weights = where(sees_nothing, like(raw, 0), call("Softmax", {masked}, {{"axis", -1}}));
  const Symbol stages[] = {raw, capped, masked, weights};
  at.set(3, stages[at.integer("qk_matmul_output_mode", 0)]);
  return matmul(weights, for_each_query_head(v));
}

Symbol attention(NodeContext& at) {
  enum { kQ, kK, kV, kMask, kPastKeys, kPastValues, kLengths };
  const auto with_heads = [&at](size_t input, const char* heads) {
    return at[input].rank() == 4 ? at[input] : split_heads(at[input], at.positive(heads));
  };
  const auto after = [](Symbol past, Symbol x) { return past ? concat({past, x}, 2) : x; };
  const Symbol q = with_heads(kQ, "q_num_heads");
  const Symbol k = after(at[kPastKeys], with_heads(kK, "kv_num_heads"));
  const Symbol v = after(at[kPastValues], with_heads(kV, "kv_num_heads"));
  at.set(1, k);
  at.set(2, v);
  const int64_t keys = k.extent(2);
  Symbol mask = at[kMask];
  if (mask && mask.type() != DataType::BOOL) mask = cast(mask, q.type());
  if (mask && mask.rank() > 0 && mask.extent(-1) < keys && (mask.extent(-1) != 1 || at.node.opset >= 24))
    mask = pad(mask, -1, 0, keys - mask.extent(-1), like(mask, mask.type() == DataType::BOOL ? 0 : -HUGE_VAL));

  AttentionOptions options;
  options.scale = at.real("scale", 1 / std::sqrt(static_cast<double>(std::max<int64_t>(q.extent(3), 1))));
  const bool is_in_steps = at.wants(3) || at.real("softcap", 0) > 0;
  const int64_t past = at[kPastKeys] ? at[kPastKeys].extent(2) : 0;
  options.is_causal = at.is_set("is_causal") && !is_in_steps && !at[kLengths] && past + q.extent(2) == keys;
  const int64_t behind = at.integer("left_window_size", -1);
  const int64_t ahead = at.is_set("is_causal") ? 0 : at.integer("right_window_size", -1);
  if (at[kLengths] || behind >= 0 || (ahead >= 0 && !options.is_causal)) {
    const Symbol key = iota(at.emit, keys);
    const Symbol lengths = at[kLengths] ? along(at[kLengths], 0, q) : Symbol();
    const Symbol own_key = lengths && !at[kPastKeys] ? iota_along(2, q) + lengths - static_cast<double>(q.extent(2))
                                                     : iota_along(2, q) + static_cast<double>(past);
    if (lengths) mask = restricted(mask, key < lengths);
    if (ahead >= 0) mask = restricted(mask, key - own_key <= static_cast<double>(ahead));
    if (behind >= 0) mask = restricted(mask, own_key - key <= static_cast<double>(behind));
  }
  const Symbol y = is_in_steps ? attend_in_steps(at, q, k, v, mask, *options.scale) : attend(q, k, v, mask, options);
  return cast(at[kQ].rank() == 4 ? y : join_heads(y), q.type());
}

/// Turns pairs of the first elements of each head. The tables broadcast to half of those.
Symbol rotated(Symbol x, Symbol cos, Symbol sin, bool is_interleaved) {
  const int64_t half = cos.extent(-1);
  const Symbol a = is_interleaved ? slice(x, -1, 0, half, 2) : slice(x, -1, 0, half);
  const Symbol b = is_interleaved ? slice(x, -1, 1, half, 2) : slice(x, -1, half, half);
  Symbols parts{(cos * a) - (sin * b), (sin * a) + (cos * b)};
  if (is_interleaved) {
    const Symbol pairs = concat({unsqueeze(parts[0], -1), unsqueeze(parts[1], -1)}, -1);
    parts = {reshape(pairs, joined(extents_from(x.shape(), 0, x.rank() - 1), {2 * half}))};
  }
  if (x.extent(-1) > 2 * half) parts.push_back(slice(x, -1, 2 * half, x.extent(-1) - (2 * half)));
  return concat(parts, -1);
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
      {"Attention", "Q K V attn_mask? past_key? past_value? nonpad_kv_seqlen? -> Y present_key? present_value? qk_matmul_output?",
       "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode=0|1|2|3 right_window_size scale softcap softmax_precision",
       attention, OnnxOp::kWidens},
      {"RotaryEmbedding", "X cos_cache sin_cache position_ids? -> Y", "interleaved num_heads rotary_embedding_dim", rotary_embedding, OnnxOp::kWidens},
  };
}

}  // namespace lanewise::onnx
