// The operators of attention that ONNX Runtime's optimizer and exporters write.

#include <algorithm>
#include <cmath>

#include "model/lower/attention.h"
#include "model/lower/heads.h"
#include "model/lower/products.h"
#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

double scale_of(const NodeContext& at, Symbol q) {
  const double given = at.real("scale", 0);
  return given != 0 ? given : 1 / std::sqrt(static_cast<double>(std::max<int64_t>(q.extent(3), 1)));
}

/// Which keys count, from lengths, from ends and then starts, or from a flag for each.
Symbol unpadded_keys(Symbol given, Symbol q, int64_t keys) {
  const int64_t batch = q.extent(0);
  if (given.rank() == 2) return unsqueeze(unsqueeze(given > 0, 1), 1);
  if (given.rank() == 3) return unsqueeze(given > 0, 1);
  if (given.shape() != TensorShape{batch} && given.shape() != TensorShape{2 * batch})
    expected("a mask of two or three axes, or one or two numbers for each of the batch, got ",
             given.shape());
  const Symbol key = iota(q.emitter(), keys);
  const Symbol before_end = key < along(slice(given, 0, 0, batch), 0, q);
  return given.count() == batch ? before_end
                                : before_end & (key >= along(slice(given, 0, batch, batch), 0, q));
}

/// Padding lowers a score by `mask_filter_value`, and causality hides it.
Symbol attend_with_padding(const NodeContext& at, Symbol q, Symbol k, Symbol v, Symbol padding,
                           Symbol bias) {
  AttentionOptions options;
  options.scale = scale_of(at, q);
  options.is_causal = at.is_set("unidirectional");
  Symbol mask = bias;
  if (padding) {
    const Symbol lowered = where(unpadded_keys(padding, q, k.extent(2)), like(q, 0),
                                 like(q, at.real("mask_filter_value", -10000)));
    mask = bias ? bias + lowered : lowered;
  }
  return join_heads(attend(q, k, v, mask, options));
}

Symbol projected_attention(NodeContext& at) {
  enum { kInput, kWeights, kBias, kPadding, kPast, kScoreBias };
  const Symbol product = multiply_weights(at[kInput], at[kWeights]);
  const Symbol all = at[kBias] ? product + at[kBias] : product;
  const Axes sizes = at.integers("qkv_hidden_sizes").value_or(Axes::filled(3, all.extent(-1) / 3));
  if (sizes.size() != 3) expected("three qkv_hidden_sizes, got ", sizes);
  Symbols parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    parts.push_back(split_heads(slice(all, -1, start, size), at.positive("num_heads")));
    start += size;
  }
  for (int64_t k = 1; at[kPast] && k < 3; ++k)
    parts[k] = after_past(select(at[kPast], 0, k - 1), parts[k]);
  if (at.wants(1)) at.set(1, concat({unsqueeze(parts[1], 0), unsqueeze(parts[2], 0)}, 0));
  return attend_with_padding(at, parts[0], parts[1], parts[2], at[kPadding], at[kScoreBias]);
}

Symbol multi_head_attention(NodeContext& at) {
  enum { kQ, kK, kV, kBias, kPadding, kScoreBias, kPastKeys, kPastValues };
  const int64_t heads = at.positive("num_heads");
  Symbols parts;
  int64_t start = 0;
  for (int64_t k = 0; k < 3; ++k) {
    // One input may hold those that follow it, along the fourth of five axes.
    const int64_t holder = at[k] ? k : at[kK] ? int64_t{kK} : int64_t{kQ};
    const Symbol given = at[holder];
    Symbol part = given.rank() == 5   ? transpose(select(given, 3, k - holder), {0, 2, 1, 3})
                  : given.rank() == 4 ? given
                                      : split_heads(given, heads);
    const int64_t size = part.extent(1) * part.extent(3);
    // Keys and values that have their heads are projected already.
    if (at[kBias] && given.rank() != 4)
      part = part + reshape(slice(at[kBias], 0, start, size), {heads, 1, -1});
    start += size;
    parts.push_back(k == kQ ? part : after_past(at[kPastKeys + k - kK], part));
    if (k != kQ) at.set(k, parts.back());
  }
  return attend_with_padding(at, parts[0], parts[1], parts[2], at[kPadding], at[kScoreBias]);
}

/// With rows of the tables for positions of (batch, length).
Symbol rotated_at(Symbol x, Symbol positions, Symbol cos, Symbol sin, bool is_interleaved) {
  return rotated(x, unsqueeze(take(cos, positions, 0), 1), unsqueeze(take(sin, positions, 0), 1),
                 is_interleaved);
}

Symbol microsoft_rotary_embedding(NodeContext& at) {
  const int64_t turned = at.integer("rotary_embedding_dim", 0);
  const int64_t size = std::max<int64_t>(2 * at[2].extent(-1), 1);
  const int64_t heads = at.integer("num_heads", 0) > 0
                            ? at.positive("num_heads")
                            : std::max<int64_t>(at[0].extent(-1) / size, 1);
  const Symbol x = at[0].rank() == 4 ? at[0] : split_heads(at[0], heads);
  // One number is the position of the first token.
  if (at[1].rank() < 2 && at[1].count() != 1)
    expected("position_ids of (batch, length), or one number, got shape ", at[1].shape());
  const Symbol positions =
      at[1].rank() < 2 ? unsqueeze(at[1] + iota(at.emit, x.extent(2)), 0) : at[1];
  const auto table = [&](size_t input) {
    return turned > 0 ? slice(at[input], 1, 0, turned / 2) : at[input];
  };
  const Symbol y = rotated_at(x, positions, table(2), table(3), at.is_set("interleaved"));
  return at[0].rank() == 4 ? y : join_heads(y);
}

/// Each of the batch has its own length of past, in a buffer that may be longer.
class GroupQueryAttention {
 public:
  explicit GroupQueryAttention(NodeContext& at) : at_(at), totals_(at.integers_in(kLastKeys)) {
    const int64_t heads = at.positive("num_heads");
    const int64_t shared = at.positive("kv_num_heads");
    if (at[kK] && at[kK].count() > 0) {
      parts_ = {split_heads(at[kQ], heads), split_heads(at[kK], shared),
                split_heads(required(kV), shared)};
    } else {
      const Symbol all = split_heads(at[kQ], heads + (2 * shared));
      parts_ = {slice(all, 1, 0, heads), slice(all, 1, heads, shared),
                slice(all, 1, heads + shared, shared)};
    }
    length_ = parts_[kQ].extent(2);
    room_ = std::max(at.integer_in(kTotal), at[kPastKeys] ? at[kPastKeys].extent(2) : 0);
    if (totals_.empty() || static_cast<int64_t>(totals_.size()) != parts_[kQ].extent(0))
      expected("a length in seqlens_k for each of a batch of ", parts_[kQ].extent(0), ", got ",
               totals_.size());
    // A first prompt may be padded after its end.
    const bool is_first = is_first_prompt();
    for (int64_t& total : totals_) {
      if (total < (is_first ? 0 : length_ - 1) || total >= room_)
        expected("seqlens_k within the ", room_, " keys, got ", total);
      pasts_.push_back(is_first ? 0 : total + 1 - length_);
      ++total;
    }
  }

  Symbol lower() {
    if (at_.is_set("do_rotary")) rotate();
    const Symbol k = present(kK);
    const Symbol v = present(kV);
    const int64_t keys = *std::max_element(pasts_.begin(), pasts_.end()) + length_;
    const Symbol q = parts_[kQ];
    const int64_t window = at_.integer("local_window_size", -1);
    const double cap = at_.real("softcap", 0);
    AttentionOptions options;
    options.scale = scale_of(at_, q);
    options.is_causal = cap == 0 && std::count(totals_.begin(), totals_.end(), keys) == q.extent(0);

    Symbol mask = at_[kBias] ? slice(at_[kBias], -1, 0, keys) : Symbol();
    const bool has_window = window > 0 && window < keys;
    if (!options.is_causal || has_window) {
      const Symbol key = iota(at_.emit, keys);
      const Symbol behind = iota_along(2, q) + along(at_.emit.constant(pasts_), 0, q) - key;
      mask = restricted(mask, (behind >= 0) & (key < along(at_.emit.constant(totals_), 0, q)));
      if (has_window) mask = restricted(mask, behind < static_cast<double>(window));
    }
    const auto used = [keys](Symbol x) { return slice(x, 2, 0, keys); };
    return join_heads(cap == 0
                          ? attend(q, used(k), used(v), mask, options)
                          : AttentionSteps(q, used(k), used(v), mask, *options.scale, cap).result);
  }

 private:
  enum { kQ, kK, kV, kPastKeys, kPastValues, kLastKeys, kTotal, kCos, kSin, kPositions, kBias };

  bool is_first_prompt() const { return at_.integer_in(kTotal) == length_; }

  Symbol required(size_t input) const {
    if (!at_[input]) expected("input ", input, ", got none");
    return at_[input];
  }

  void rotate() {
    const Symbol steps = iota(at_.emit, length_);
    Symbol positions =
        at_[kPositions] ? at_[kPositions] : unsqueeze(at_.emit.constant(pasts_), 1) + steps;
    // A first prompt counts on from the first position, whatever the others are.
    if (positions.count() == 1 || is_first_prompt())
      positions = slice(reshape(positions, {1, positions.count()}), 1, 0, 1) + steps;
    for (const size_t k : {kQ, kK})
      parts_[k] = rotated_at(parts_[k], positions, required(kCos), required(kSin),
                             at_.is_set("rotary_interleaved"));
  }

  /// The past, the new tokens, and zeros in the room that is left.
  Symbol present(size_t which) {
    const Symbol added = parts_[which];
    const bool are_alike = std::equal(pasts_.begin() + 1, pasts_.end(), pasts_.begin());
    const int64_t count = are_alike ? added.extent(0) : 1;
    Symbols rows;
    for (int64_t row = 0; row < added.extent(0); row += count) {
      const int64_t past = pasts_[row];
      const Symbol old =
          past > 0 ? slice(slice(required(kPastKeys + which - kK), 0, row, count), 2, 0, past)
                   : Symbol();
      rows.push_back(pad(after_past(old, slice(added, 0, row, count)), 2, 0, room_ - past - length_,
                         like(added, 0)));
    }
    const Symbol all = concat(rows, 0);
    at_.set(which, all);
    return all;
  }

  NodeContext& at_;
  Symbols parts_;
  /// For each of the batch: its keys with the new ones, and without.
  std::vector<int64_t> totals_;
  std::vector<int64_t> pasts_;
  int64_t length_;
  int64_t room_;
};

Symbol group_query_attention(NodeContext& at) { return GroupQueryAttention(at).lower(); }

}  // namespace

OnnxOps microsoft_attention_ops() {
  return {
      {"com.microsoft.Attention",
       "input weights bias? mask_index? past? attention_bias? -> output present?",
       "do_rotary=0 mask_filter_value num_heads past_present_share_buffer=0 qkv_hidden_sizes scale "
       "unidirectional",
       projected_attention},
      {"com.microsoft.GroupQueryAttention",
       "query key? value? past_key? past_value? seqlens_k total_sequence_length cos_cache? "
       "sin_cache? position_ids? attention_bias? "
       "-> output present_key? present_value?",
       "causal=1 do_rotary kv_num_heads local_window_size num_heads qk_output=0 rotary_interleaved "
       "scale smooth_softmax=-1|0 softcap",
       group_query_attention},
      {"com.microsoft.MultiHeadAttention",
       "query key? value? bias? key_padding_mask? attention_bias? past_key? past_value? -> output "
       "present_key? present_value?",
       "mask_filter_value num_heads scale unidirectional", multi_head_attention},
      {"com.microsoft.RotaryEmbedding", "input position_ids cos_cache sin_cache -> output",
       "interleaved is_packed_batching=0 num_heads rotary_embedding_dim scale=1.0",
       microsoft_rotary_embedding},
  };
}

}  // namespace lanewise::onnx
