#pragma once

// What a generated loop computes. It holds no address, stride or number, so one code serves all the
// programs that differ only in those.

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "core/rules/elementwise_ops.h"
#include "lanewise/cpu_info.h"
#include "lanewise/detail/inline_vector.h"

namespace lanewise::jit {

enum class NodeKind : uint8_t {
  // These three read the operand `index`.
  kDense,
  kPerRow,
  kScalar,
  kConstant,  ///< The word `index` of the constants.
  kCast,
  kSaturatingCast,
  kOp,
  kBoundedOp,  ///< A minimum, maximum or clip of floats, whose other inputs are not NaN.
  kQuantize,
  kDequantize,
  kScale,         ///< Multiplies by the constant `index`.
  kScaleByParts,  ///< x * high + x * low, fused, for that constant and the next.
  // These three write the operand `index`. They come last, so an output may replace any input.
  kStore,
  kStream,
  kSum,  ///< Adds up each row of floats into a float64, as `ukernels::row_sums` does.
};

struct Node {
  Node(NodeKind what, DataType result) : kind(what), type_slot(static_cast<uint8_t>(result)) {}

  DataType type() const { return static_cast<DataType>(type_slot); }

  NodeKind kind;
  uint8_t type_slot;
  Op op{};
  uint8_t inputs[kMaxArity] = {};  ///< Earlier nodes.
  uint16_t index = 0;
};
static_assert(std::has_unique_object_representations_v<Node>, "its bytes are a key");

struct Formula {
  Isa isa;
  detail::InlineVector<Node, 40> nodes;
  size_t constant_count = 0;
  uint32_t prefetched = 0;  ///< A bit for each dense input to ask for ahead of its use.
};

/// Whether an op that computes in this type can be a node, on some ISA.
constexpr bool is_recordable(Op op, DataType type) {
  switch (op) {
    case Op::kAddSaturated:
    case Op::kSubtractSaturated:
    case Op::kMultiplySaturated:
      return false;
    case Op::kFloorDivide:
    case Op::kRemainder:
    case Op::kPower:
    case Op::kIsnan:
    case Op::kIsinf:
    case Op::kIsfinite:
      return is_data_type_float(type);
    default:
      return true;
  }
}

constexpr bool can_generate(Isa isa, Op op, DataType type) {
  const bool multiplies_long = (op == Op::kMultiply || op == Op::kSquare) && is_integer(type) &&
                               data_size_from_type(type) == 8;
  return is_recordable(op, type) && (!multiplies_long || isa == Isa::AVX512);
}

/// AVX2 has no instruction for the one that is left out.
constexpr bool can_generate_cast(DataType from, DataType to) {
  return from != DataType::U32 || to != DataType::F32;
}

}  // namespace lanewise::jit
