// This file sees simd/ through the recorder, so it must not be compiled together with another.
#define LANEWISE_TARGET_RECORDER

#include "jit/record/record.h"

#include <vector>

#include "jit/ir/convention.h"
#include "jit/record/recorded_ops.h"
#include "simd/convert/quantization.h"
#include "simd/math/exact.h"

namespace lanewise::jit {
namespace {

/// Walks a formula, with this thread's `trace` set.
class FormulaRecorder {
 public:
  explicit FormulaRecorder(const Formula& formula)
      : formula_(formula),
        target_(trace->target()),
        tail_(tail_masks()),
        values_(formula.nodes.size()) {}

  void record_all() {
    for (size_t index = 0; index < formula_.nodes.size(); ++index) {
      const Node& node = formula_.nodes[index];
      if (node.kind >= NodeKind::kStore) {
        node.kind == NodeKind::kSum ? sum(node) : store(node);
      } else if (node.kind > NodeKind::kConstant) {
        values_[index] = compute(node);
      }
    }
  }

 private:
  static Address operand_at(const Node& node, int32_t offset = 0) {
    return {Base::kOperand, static_cast<uint8_t>(node.index), offset};
  }

  static Address constant_at(size_t index) {
    return {Base::kConstants, 0, static_cast<int32_t>(index * sizeof(uint64_t))};
  }

  TailMasks tail_masks() const {
    const Address numbers = trace->add_words({0x0706050403020100, 0x0F0E0D0C0B0A0908});
    const Value bytes =
        trace->add(Instruction(Opcode::kLoad, DataType::U8).with(target_.step()).at(numbers));
    const auto columns = Vec<int32_t>::of(emit<uint8_t>(Opcode::kWiden, bytes));
    const Address tail{Base::kArguments, 0, offsetof(Arguments, tail)};
    const auto wide = [&](int part) {
      const Vec<int64_t> count = broadcast(DataType::S64, tail).part<int64_t>();
      return (widen_part<int64_t>(columns, part) < count).id;
    };
    return {(columns < broadcast(DataType::S32, tail).part<int32_t>()).id, {wide(0), wide(1)}};
  }

  /// Makes lanes of elements as they lie in memory.
  static Columns extended(DataType type, Value low, Value high) {
    if (data_size_from_type(type) >= 4) return {type, {low, high}};
    return {type, {trace->add(Instruction(Opcode::kWiden, bits_type_of(type), low))}};
  }

  static Columns broadcast(DataType type, Address address, Section section = Section::kSetup) {
    const Value v =
        trace->add(Instruction(Opcode::kBroadcast, bits_type_of(type)).at(address).in(section));
    return extended(type, v, v);
  }

  /// A load or a store of one of an operand's vectors.
  Instruction access(Opcode op, const Node& node, int part, Value stored = kNoValue) const {
    Instruction move(op, bits_type_of(node.type()), stored);
    const int32_t bytes = std::min(target_.step() * move.lane_bytes(), target_.vector_bytes);
    return move.with(bytes).at(operand_at(node, part * bytes)).in(Section::kStep);
  }

  Columns load(const Node& node) const {
    // About what one core takes in while DRAM answers.
    constexpr int32_t kPrefetchBytes = 2048;
    Value parts[2] = {};
    for (int part = 0; part < part_count(is_wide(node.type())); ++part) {
      parts[part] = trace->add(access(Opcode::kLoad, node, part));
      if ((formula_.prefetched >> node.index & 1) == 0) continue;
      Instruction prefetch = access(Opcode::kPrefetch, node, part);
      prefetch.address.offset += kPrefetchBytes;
      trace->add(prefetch);
    }
    return extended(node.type(), parts[0], parts[1]);
  }

  /// Operands and constants are read where they are first used, which shortens their live ranges.
  Columns input(const Node& user, size_t which) const {
    const Node& node = formula_.nodes[user.inputs[which]];
    switch (node.kind) {
      case NodeKind::kDense:
        return load(node);
      case NodeKind::kPerRow:
        return broadcast(node.type(), operand_at(node), Section::kRowStart);
      case NodeKind::kScalar:
        return broadcast(node.type(), operand_at(node));
      case NodeKind::kConstant:
        return broadcast(node.type(), constant_at(node.index));
      default:
        return values_[user.inputs[which]];
    }
  }

  template <class T>
  static Columns scale(const Node& node, const Columns& x) {
    const auto factor = [&](size_t index) {
      return broadcast(x.type, constant_at(node.index + index)).part<T>();
    };
    return columns_of(x.type, [&](int part) {
      const Vec<T> v = x.part<T>(part);
      return node.kind == NodeKind::kScale ? v * factor(0) : mul_add(v, factor(0), v * factor(1));
    });
  }

  Columns compute(const Node& node) const {
    const DataType type = node.type();
    const bool is_op = node.kind == NodeKind::kOp || node.kind == NodeKind::kBoundedOp;
    const bool has_codes = node.kind == NodeKind::kQuantize || node.kind == NodeKind::kDequantize;
    const size_t arity = is_op ? info_of(node.op).arity : has_codes ? 3 : 1;
    Columns in[kMaxArity];
    for (size_t i = 0; i < arity; ++i) in[i] = input(node, i);
    switch (node.kind) {
      case NodeKind::kOp:
        return record_op(node.op, type, in, tail_);
      case NodeKind::kBoundedOp:
        return is_wide(type) ? record_bounded<double>(node.op, in)
                             : record_bounded<float>(node.op, in);
      case NodeKind::kQuantize: {
        const auto codes =
            quantized(in[0].part<float>(), in[1].part<float>(), in[2].part<int32_t>());
        return record_cast({DataType::S32, {codes.id()}}, type, true);
      }
      case NodeKind::kDequantize:
        return {
            type,
            {dequantized(in[0].part<int32_t>(), in[1].part<float>(), in[2].part<int32_t>()).id()}};
      case NodeKind::kScale:
      case NodeKind::kScaleByParts:
        return is_wide(type) ? scale<double>(node, in[0]) : scale<float>(node, in[0]);
      default:
        return record_cast(in[0], type, node.kind == NodeKind::kSaturatingCast);
    }
  }

  void store(const Node& node) {
    Columns x = input(node, 0);
    if (data_size_from_type(x.type) < 4)
      x.parts[0] = trace->add(Instruction(Opcode::kNarrow, bits_type_of(x.type), x.parts[0]));
    for (int part = 0; part < part_count(is_wide(x.type)); ++part) {
      Instruction move = access(Opcode::kStore, node, part, x.parts[part]);
      // x86 streams no less than a block of 16 bytes from a vector.
      if (node.kind == NodeKind::kStream && move.immediate >= kBlockBytes)
        move.op = Opcode::kStream;
      stores_.push_back(move);
    }
    // An output that is merely an input is loaded here, and another output may replace that input.
    if (&node != &formula_.nodes.back()) return;
    for (const Instruction& move : stores_) trace->add(move);
  }

  /// One vector, for the steps that are unrolled together.
  Value add_steps(const Columns& x) const {
    Value whole = x.parts[0];
    Value partial = keep_if({tail_.narrow}, x.part<float>()).id();
    if (is_wide(x.type)) {
      const auto in_use = [&](int part) {
        return keep_if({tail_.wide[part]}, x.part<double>(part));
      };
      whole = (x.part<double>(0) + x.part<double>(1)).id();
      partial = (in_use(0) + in_use(1)).id();
    }
    const Value step =
        trace->add(Instruction(Opcode::kIfTail, x.type, partial, whole).in(Section::kStep));
    return trace->add(Instruction(Opcode::kAddCopies, x.type, step));
  }

  void sum(const Node& node) const {
    const auto moved = [](Value v, Section section) {
      return Vec<double>::of(trace->add(Instruction(Opcode::kMove, DataType::U32, v).in(section)));
    };
    const Value group = add_steps(input(node, 0));
    const auto floats = Vec<float>::of(group);
    const Vec<double> sums = moved(Vec<double>(0).id(), Section::kRowStart);
    emit<double>(Opcode::kAccumulate, sums.id(),
                 is_wide(node.type()) ? group : (low_doubles(floats) + high_doubles(floats)).id());

    Vec<double> total = moved(sums.id(), Section::kRowEnd);
    for (int32_t bytes = target_.vector_bytes; bytes > 8; bytes /= 2)
      total = total + Vec<double>::of(emit_with<uint32_t>(Opcode::kUpperHalf, total.id(), bytes));
    total = broadcast(DataType::F64, operand_at(node), Section::kRowEnd).part<double>() + total;
    trace->add(Instruction(Opcode::kStore, DataType::U64, total.id()).with(8).at(operand_at(node)));
  }

  const Formula& formula_;
  const Target& target_;
  TailMasks tail_;
  std::vector<Columns> values_;
  Instructions stores_;
};

}  // namespace

Trace record(const Formula& formula, const Target& target) {
  Trace recorded(target, formula.constant_count);
  trace = &recorded;
  FormulaRecorder(formula).record_all();
  trace = nullptr;
  return recorded;
}

}  // namespace lanewise::jit
