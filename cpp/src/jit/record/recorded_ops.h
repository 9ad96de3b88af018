#pragma once

// The functors of ukernels/elementwise/, run on the recorder's vectors. For record.cpp alone.

#include <optional>
#include <utility>

#include "jit/record/formula.h"
#include "jit/record/recorded_casts.h"
#include "ukernels/elementwise/arithmetic.h"
#include "ukernels/elementwise/bitwise.h"
#include "ukernels/elementwise/division.h"
#include "ukernels/elementwise/maths.h"
#include "ukernels/elementwise/predicates.h"

namespace lanewise::ukernels::recorder {
namespace {

// They are in the list of ops, but are not recorded.
struct AddSaturated;
struct SubtractSaturated;
struct MultiplySaturated;

}  // namespace
}  // namespace lanewise::ukernels::recorder

namespace lanewise::jit {
namespace {

/// Records one vector of an op. The result is a mask only if the op gives bools.
using Recording = Flags (*)(const Value* inputs);

template <class Functor, class T, size_t... Input>
Flags record_functor(const Value* inputs) {
  const auto result = Functor::apply(Vec<T>::of(inputs[Input])...);
  if constexpr (kIs<decltype(result), const Vec<T>>) {
    return {result.id()};
  } else {
    return flags_from(result);
  }
}

template <class Functor, Op Which, class T, size_t... Input>
constexpr Recording recording_in(std::index_sequence<Input...> /*inputs*/) {
  constexpr DataType kType = data_type_of<T>();
  if constexpr (is_recordable(Which, kType) && computes_in(info_of(Which).rule, kType)) {
    return record_functor<Functor, T, Input...>;
  } else {
    return nullptr;
  }
}

/// Indexed by the type of the lanes.
struct Recordings {
  Recording by_type[kNumericTypeSlots];
};

template <class Functor, Op Which, class... T>
constexpr Recordings recordings_of() {
  constexpr auto kInputs = std::make_index_sequence<info_of(Which).arity>();
  Recordings all{};
  ((all.by_type[slot_of(data_type_of<T>())] = recording_in<Functor, Which, T>(kInputs)), ...);
  return all;
}

#define LANEWISE_RECORDINGS(functor, name, arity, rule)                                            \
  recordings_of<ukernels::recorder::functor, Op::k##functor, int32_t, uint32_t, int64_t, uint64_t, \
                float, double>(),
constexpr Recordings kRecordings[] = {LANEWISE_EXACT_OPS(LANEWISE_RECORDINGS)
                                          LANEWISE_MATHS_OPS(LANEWISE_RECORDINGS)};
#undef LANEWISE_RECORDINGS

/// The masks of a partial step's columns: for 4-byte lanes, and for each vector of 8-byte lanes.
struct TailMasks {
  Value narrow;
  Value wide[2];
};

/// An op on bools that is logic on their masks, which then never become numbers.
inline std::optional<Columns> record_logic(Op op, const Columns& a, const Columns& b) {
  const bool wide =
      std::max(a.flag_bytes, b.flag_bytes) == 8 && a.flag_bytes != 4 && b.flag_bytes != 4;
  const auto by = [&](auto logic) {
    return bools_of(wide, [&](int part) {
      const Flags first = truth_of(a, wide, part);
      return logic(first, truth_of(b, wide, part));
    });
  };
  switch (op) {
    case Op::kLogicalAnd:
    case Op::kBitwiseAnd:
    case Op::kMultiply:
      return by([](Flags x, Flags y) { return x & y; });
    case Op::kLogicalOr:
    case Op::kBitwiseOr:
    case Op::kAdd:
      return by([](Flags x, Flags y) { return x | y; });
    case Op::kLogicalXor:
    case Op::kBitwiseXor:
      return by([](Flags x, Flags y) { return x ^ y; });
    case Op::kLogicalNot:
    case Op::kInvert:
      return by([](Flags x, Flags /*y*/) { return ~x; });
    default:
      return std::nullopt;
  }
}

inline Columns record_choice(const Columns& condition, const Columns& x, const Columns& y) {
  if (!is_wide(x.type))
    return {x.type,
            {select(truth_of(condition, false, 0), x.part<uint32_t>(), y.part<uint32_t>()).id()}};
  return columns_of(x.type, [&](int part) {
    const Flags flags = truth_of(condition, true, part);
    return select({flags.id, flags.is_inverted}, x.part<uint64_t>(part), y.part<uint64_t>(part));
  });
}

/// Whether an op on narrow integers, done in 32 bits, stays within their range.
constexpr bool keeps_range(Op op) {
  return op == Op::kMinimum || op == Op::kMaximum || op == Op::kClip || op == Op::kRelu ||
         op == Op::kBitwiseAnd || op == Op::kBitwiseOr || op == Op::kBitwiseXor ||
         op == Op::kRightShift;
}

/// As `Program::apply`: it computes in the type of the first input, on the bits of the others.
inline Columns record_op(Op op, DataType result_type, Columns (&inputs)[kMaxArity],
                         const TailMasks& tail) {
  const DataType type = inputs[0].type;
  const size_t arity = info_of(op).arity;
  if (op == Op::kChoose && is_integer(type)) return record_choice(inputs[0], inputs[1], inputs[2]);
  if (type == DataType::BOOL) {
    if (const auto logic = record_logic(op, inputs[0], inputs[arity - 1])) return *logic;
  }
  for (size_t i = 0; i < arity; ++i) {
    if (type == DataType::BOOL) inputs[i] = from_bools(inputs[i], type);
    if (inputs[i].type != type) inputs[i] = reinterpreted(inputs[i], type);
  }

  const auto record_part = [&](int part) {
    const Value values[] = {inputs[0].parts[part], inputs[1].parts[part], inputs[2].parts[part]};
    lanes_in_use = is_wide(type) ? tail.wide[part] : tail.narrow;
    return kRecordings[static_cast<size_t>(op)].by_type[slot_of(lane_type_of(type))](values);
  };
  if (info_of(op).gives_bool()) return bools_of(is_wide(type), record_part);
  const Columns result =
      columns_of(type, [&](int part) { return Vec<uint32_t>::of(record_part(part).id); });
  return type == result_type && keeps_range(op) ? result : reinterpreted(result, result_type);
}

/// NodeKind::kBoundedOp, which takes a third of the instructions of the general op on x86.
template <class T>
Columns record_bounded(Op op, const Columns (&inputs)[kMaxArity]) {
  return columns_of(inputs[0].type, [&](int part) {
    const auto input = [&](size_t i) { return inputs[i].part<T>(part); };
    if (op == Op::kMinimum) return at_most(input(0), input(1));
    const Vec<T> raised = at_least(input(0), input(1));
    return op == Op::kClip ? at_most(raised, input(2)) : raised;
  });
}

}  // namespace
}  // namespace lanewise::jit
