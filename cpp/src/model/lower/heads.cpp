#include "model/lower/heads.h"

#include <algorithm>
#include <cmath>

namespace lanewise::model {

Symbol split_heads(Symbol x, int64_t heads) {
  if (x.rank() != 3 || x.extent(2) % heads != 0)
    expected("three axes, the last of ", heads, " heads, got shape ", x.shape());
  return transpose(reshape(x, {x.extent(0), x.extent(1), heads, x.extent(2) / heads}),
                   {0, 2, 1, 3});
}

Symbol join_heads(Symbol x) {
  return reshape(transpose(x, {0, 2, 1, 3}), {x.extent(0), x.extent(2), x.extent(1) * x.extent(3)});
}

Symbol restricted(Symbol mask, Symbol allowed) {
  if (!mask || !allowed) return mask ? mask : allowed;
  return mask.type() == DataType::BOOL ? mask & allowed
                                       : where(allowed, mask, like(mask, -HUGE_VAL));
}

AttentionSteps::AttentionSteps(Symbol q, Symbol k, Symbol v, Symbol mask, double scale,
                               double cap) {
  const auto for_each_query_head = [&q](Symbol x) {
    const TensorShape& s = x.shape();
    const int64_t group = q.extent(1) / std::max<int64_t>(s[1], 1);
    return reshape(expand(unsqueeze(widened(x), 2), {group, 1, 1}),
                   {s[0], q.extent(1), s[2], s[3]});
  };
  const Symbol raw = matmul(widened(q), move_axis(for_each_query_head(k), -1, -2)) * scale;
  const Symbol capped = cap > 0 ? cap * apply(Op::kTanh, raw / cap) : raw;
  const Symbol masked = !mask                           ? capped
                        : mask.type() == DataType::BOOL ? restricted(capped, mask)
                                                        : capped + mask;
  Symbol weights = masked;
  if (masked.count() > 0) {
    const Symbol sees_nothing = equal(reduce("Max", masked, {-1}), like(raw, -HUGE_VAL));
    weights = where(sees_nothing, like(raw, 0), call("Softmax", {masked}, {{"axis", -1}}));
  }
  scores = {raw, capped, masked, weights};
  result = cast(matmul(weights, for_each_query_head(v)), q.type());
}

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

}  // namespace lanewise::model
