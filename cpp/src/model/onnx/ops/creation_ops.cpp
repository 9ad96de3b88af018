// Operators that make a tensor of a few numbers, or of random ones.

#include <cmath>
#include <cstring>

#include "core/rules/promotion.h"
#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

Symbol constant_of_shape(NodeContext& at) {
  const Symbol value =
      at.find("value") != nullptr
          ? at.emit.constant(constant_from(
                at.node.primitive->RequireAttr("value", Value::Kind::TENSOR).as_tensor()))
          : at.emit.scalar(0, DataType::F32);
  return expand(reshape(value, {}), at.integers_in(0));
}

int64_t range_length(NodeContext& at) {
  if (at.real_in(2) == 0) expected("a delta other than 0");
  double length = std::ceil((at.real_in(1) - at.real_in(0)) / at.real_in(2));
  if (is_integer(at[0].type())) {
    // Doubles do not hold every int64.
    const bool rises = at.integer_in(2) > 0;
    const int64_t low = at.integer_in(rises ? 0 : 1);
    const int64_t high = at.integer_in(rises ? 1 : 0);
    const uint64_t step = rises ? at.integer_in(2) : -static_cast<uint64_t>(at.integer_in(2));
    const uint64_t count = low < high ? ((static_cast<uint64_t>(high) - low - 1) / step) + 1 : 0;
    length = static_cast<double>(count);
  }
  if (!(length < 0x1p53)) expected("a range of fewer than 2^53 elements, got ", length);
  return static_cast<int64_t>(std::max(length, 0.0));
}

Symbol range(NodeContext& at) {
  const Symbol steps = cast(iota(at.emit, range_length(at)), at[0].type());
  if (at[0].number() == 0.0 && at[2].number() == 1.0) return steps;
  return reshape(at[0], {}) + (steps * reshape(at[2], {}));
}

/// A column's index less its row's, for the last two axes.
Symbol diagonal_of(Symbol x) { return iota_along(-1, x) - iota_along(-2, x); }

Symbol eye_like(NodeContext& at) {
  const Symbol k = at.emit.constant(std::vector{at.integer("k", 0)});
  return cast(equal(diagonal_of(at[0]), k), at.data_type("dtype", at[0].type()));
}

Symbol triangle(NodeContext& at) {
  const Symbol k = at[1] ? reshape(at[1], {}) : at.emit.scalar(0, DataType::S64);
  const Symbol diagonal = diagonal_of(at[0]);
  return where(at.is_set("upper", true) ? diagonal >= k : diagonal <= k, at[0], like(at[0], 0));
}

Symbol one_hot(NodeContext& at) {
  const double depth = std::trunc(at.real_in(1));
  if (std::isnan(depth) || depth < 1 || depth >= 0x1p53)
    expected("a depth from 1 to 2^53, got ", depth);
  if (at[2].shape() != TensorShape{2}) expected("two values, got shape ", at[2].shape());
  const int64_t axis = at.integer("axis", -1);
  Symbol indices = unsqueeze(cast(at[0], DataType::S64), axis);
  if (at.node.opset >= 11) indices = where(indices < 0, indices + depth, indices);
  const Symbol places = along(iota(at.emit, static_cast<int64_t>(depth)), axis, indices);
  return where(equal(indices, places), select(at[2], 0, 1), select(at[2], 0, 0));
}

/// The finaliser of SplitMix64. Applied to a counter, it is a generator with no state, so threads
/// and fusion cannot change what it draws.
Symbol scrambled(Symbol bits) {
  const auto word = [&bits](uint64_t value) {
    return bits.emitter().constant(std::vector{value}, DataType::U64, TensorShape{});
  };
  const auto folded = [&](Symbol x, uint64_t shift) {
    return apply(Op::kBitwiseXor, x, apply(Op::kRightShift, x, word(shift)));
  };
  bits = bits * word(0x9E3779B97F4A7C15);
  return folded(folded(folded(bits, 30) * word(0xBF58476D1CE4E5B9), 27) * word(0x94D049BB133111EB),
                31);
}

class Draw {
 public:
  explicit Draw(NodeContext& at)
      : at_(at),
        shape_(at[0] ? at[0].shape() : TensorShape(at.required_list("shape"))),
        type_(at.data_type("dtype", at[0] ? at[0].type() : DataType::F32)) {
    if (!is_data_type_float(type_)) expected("a float type, got ", type_);
    expand(at.emit.scalar(0, type_), shape_);
  }

  /// From 0 up to 1, in `type`, with as many random bits as `exact_in` holds.
  Symbol uniform(int stream, DataType type, DataType exact_in) const {
    const bool is_seeded = at_.find("seed") != nullptr;
    const double seed = at_.real("seed", 0);
    // A node's own seed gives the same numbers in any model.
    uint64_t salt = at_.node.outputs[0];
    if (is_seeded) std::memcpy(&salt, &seed, sizeof(salt));
    const Symbol key = select(at_.emit.random_key(), 0, is_seeded ? 1 : 0);
    const Symbol start = scrambled(scrambled(key + stream) + at_.emit.constant(std::vector{salt}));
    const Symbol bits = scrambled(start + cast(iota(at_.emit, count_of(shape_)), DataType::U64));
    const int digits = exact_in == DataType::F64   ? 53
                       : exact_in == DataType::F32 ? 24
                       : exact_in == DataType::F16 ? 11
                                                   : 8;
    const Symbol top = cast(apply(Op::kRightShift, bits, like(bits, 64 - digits)),
                            digits < 32 ? DataType::S32 : DataType::S64);
    return reshape(cast(top, type) * std::ldexp(1, -digits), shape_);
  }

  DataType type() const { return type_; }

 private:
  NodeContext& at_;
  TensorShape shape_;
  DataType type_;
};

Symbol random_uniform(NodeContext& at) {
  const Draw draw(at);
  const double low = at.real("low", 0);
  const Symbol unit = draw.uniform(0, compute_type_for(draw.type()), draw.type());
  return cast(low + (unit * (at.real("high", 1) - low)), draw.type());
}

/// By Box and Muller's transform.
Symbol random_normal(NodeContext& at) {
  const Draw draw(at);
  const DataType type = compute_type_for(draw.type());
  const Symbol radius = apply(Op::kSqrt, -2 * apply(Op::kLog, 1 - draw.uniform(0, type, type)));
  const Symbol unit = radius * apply(Op::kCos, 2 * M_PI * draw.uniform(1, type, type));
  return cast(at.real("mean", 0) + (unit * at.real("scale", 1)), draw.type());
}

}  // namespace

OnnxOps creation_ops() {
  constexpr unsigned kRandom = OnnxOp::kRandom;
  return {
      {"ConstantOfShape", "input -> output", "value", constant_of_shape},
      {"EyeLike", "input -> output", "dtype:type k", eye_like},
      {"OneHot", "indices depth values -> output", "axis", one_hot},
      {"RandomNormal", "-> output", "dtype:type mean scale seed shape", random_normal, kRandom},
      {"RandomNormalLike", "input -> output", "dtype:type mean scale seed", random_normal, kRandom},
      {"RandomUniform", "-> output", "dtype:type high low seed shape", random_uniform, kRandom},
      {"RandomUniformLike", "input -> output", "dtype:type high low seed", random_uniform, kRandom},
      {"Range", "start limit delta -> output", "stash_type=1", range, OnnxOp::kWidens},
      {"Trilu", "input k? -> output", "upper", triangle},
  };
}

}  // namespace lanewise::onnx
