#include "kernels/elementwise/program.h"

#include <algorithm>
#include <cstring>

#include "core/errors.h"
#include "core/platform/thread_scratch.h"
#include "kernels/common/block_sizes.h"
#include "ukernels/copy/copy.h"

namespace lanewise {
namespace {

constexpr const char* kName = "Program";
constexpr size_t kScratchBytes = size_t{32} * 1024;
// Short enough that every stream stays in flight while the instructions take turns.
constexpr size_t kSlotBytes = 2048;
// What a maths function or a floored division costs beyond its loads and stores, in passes over its
// elements.
constexpr size_t kMathsCost = 4;

size_t index_of(Program::Value value) { return static_cast<size_t>(value); }

uint8_t size_of(DataType type) { return data_size_from_type(type); }

uint8_t checked_operand(size_t operand) {
  if (operand < Program::kMaxOperands) return operand;
  throw Error(runtime_error(kName, "expected at most ", Program::kMaxOperands, " operands"));
}

}  // namespace

void write_scalar(double value, DataType type, std::byte* element) {
  if (type == DataType::F64) {
    std::memcpy(element, &value, sizeof(value));
  } else if (type == DataType::F32) {
    const auto single = static_cast<float>(value);
    std::memcpy(element, &single, sizeof(single));
  } else {
    const auto cast = Program::cast_for(get_isa(), DataType::F64, type, ConvertPolicy::WRAP);
    cast(reinterpret_cast<const std::byte*>(&value), element, 1);
  }
}

double read_scalar(const std::byte* element, DataType type) {
  double value = 0;
  const auto cast = Program::cast_for(get_isa(), type, DataType::F64, ConvertPolicy::WRAP);
  cast(element, reinterpret_cast<std::byte*>(&value), 1);
  return value;
}

ukernels::Loop Program::loop_for(Isa isa, Op op, DataType type) {
  if (op == Op::kInvert && type == DataType::BOOL) op = Op::kLogicalNot;
  // Few ISAs multiply bytes.
  if (op == Op::kMultiply && type == DataType::BOOL) op = Op::kBitwiseAnd;
  const ukernels::LoopTable* table =
      info_of(op).is_exact ? ukernels::exact_loops_for(isa) : ukernels::maths_loops_for(isa);
  return table->loops[static_cast<size_t>(op)][slot_of(type)];
}

ukernels::Cast Program::cast_for(Isa isa, DataType from, DataType to, ConvertPolicy policy) {
  const ukernels::CastTable& table = *ukernels::casts_for(isa);
  return (policy == ConvertPolicy::SATURATE ? table.saturating
                                            : table.wrapping)[slot_of(from)][slot_of(to)];
}

size_t Program::extra_cost(Op op, DataType type) {
  const bool divides = op == Op::kFloorDivide || op == Op::kRemainder;
  return info_of(op).is_exact && !divides ? 0 : kMathsCost * size_of(type);
}

Program::Value Program::add(const Node& node) {
  if (node_count_ == kMaxValues)
    throw Error(runtime_error(kName, "expected at most ", kMaxValues, " values"));
  if (node.home != Home::kConstant) cost_ += node.size;
  nodes_[node_count_] = node;
  return static_cast<Value>(node_count_++);
}

Program::Value Program::input(size_t operand, DataType type) {
  return add({nullptr,
              nullptr,
              {},
              type,
              size_of(type),
              Home::kOperand,
              checked_operand(operand),
              0,
              {},
              Kind::kInput,
              {}});
}

Program::Value Program::constant(double value, DataType type) {
  Node made{nullptr, nullptr,         {}, type, size_of(type), Home::kConstant, 0, 0,
            {},      Kind::kConstant, {}};
  write_scalar(value, type, made.constant);
  return add(made);
}

Program::Value Program::constant_from(const std::byte* element, DataType type) {
  Node made{nullptr, nullptr,         {}, type, size_of(type), Home::kConstant, 0, 0,
            {},      Kind::kConstant, {}};
  std::memcpy(made.constant, element, made.size);
  return add(made);
}

Program::Value Program::add_cast(Value value, DataType type, ConvertPolicy policy) {
  return add({nullptr,
              cast_for(isa_, type_of(value), type, policy),
              {},
              type,
              size_of(type),
              Home::kScratch,
              0,
              1,
              {value},
              Kind::kCast,
              {}});
}

Program::Value Program::cast(Value value, DataType type, ConvertPolicy policy) {
  return type_of(value) == type ? value : add_cast(value, type, policy);
}

Program::Value Program::add_loop(Kind kind, ukernels::Loop loop, DataType type, size_t arity,
                                 Value a, Value b, Value c, Op op) {
  if (loop == nullptr)
    throw Error(runtime_error(kName, "expected a type that the op has, got ", type_of(a)));
  return add({loop,
              nullptr,
              {},
              type,
              size_of(type),
              Home::kScratch,
              0,
              static_cast<uint8_t>(arity),
              {a, b, c},
              kind,
              op});
}

Program::Value Program::apply(Op op, Value a, Value b, Value c) {
  const OpInfo& info = info_of(op);
  const DataType type = type_of(a);
  cost_ += extra_cost(op, type);
  const DataType result = info.gives_bool() ? DataType::BOOL : type_of(info.arity > 1 ? b : a);
  return add_loop(Kind::kOp, loop_for(isa_, op, type), result, info.arity, a, b, c, op);
}

Program::Value Program::quantize(Value real, Value scale, Value zero_point, DataType code_type) {
  return add_loop(Kind::kQuantize, ukernels::quantize_loops_for(isa_)->quantize[slot_of(code_type)],
                  code_type, 3, real, scale, zero_point);
}

Program::Value Program::dequantize(Value codes, Value scale, Value zero_point) {
  return add_loop(Kind::kDequantize,
                  ukernels::quantize_loops_for(isa_)->dequantize[slot_of(type_of(codes))],
                  DataType::F32, 3, codes, scale, zero_point);
}

/// An instruction may write an output itself unless a later one reads an input, which that output
/// could be.
bool Program::may_write_directly(Value value) const {
  if (node(value).home != Home::kScratch) return false;
  for (size_t later = index_of(value) + 1; later < node_count_; ++later) {
    for (size_t i = 0; i < nodes_[later].arity; ++i) {
      const Node& source = node(nodes_[later].inputs[i]);
      if (source.home == Home::kOperand && source.arity == 0) return false;
    }
  }
  return true;
}

void Program::output(size_t operand, Value value) {
  if (!may_write_directly(value)) value = add_cast(value, type_of(value), ConvertPolicy::WRAP);
  nodes_[index_of(value)].home = Home::kOperand;
  nodes_[index_of(value)].place = checked_operand(operand);
  outputs_ |= 1U << operand;
}

/// Gives each intermediate a slot, which it hands on after its last use.
void Program::finish() {
  uint8_t last_use[kMaxValues];
  size_t widest = 0;
  for (size_t index = 0; index < node_count_; ++index) {
    last_use[index] = index;
    for (size_t i = 0; i < nodes_[index].arity; ++i)
      last_use[index_of(nodes_[index].inputs[i])] = index;
    if (nodes_[index].home == Home::kScratch) widest = std::max<size_t>(widest, nodes_[index].size);
  }
  const auto is_input = [](const Node& each) { return each.kind == Kind::kInput; };
  is_one_loop_ = widest == 0 && node_count_ > 0 && nodes_[node_count_ - 1].loop != nullptr &&
                 std::all_of(nodes_, nodes_ + node_count_ - 1, is_input);
  if (widest == 0) return;

  uint8_t busy_until[kMaxValues];
  size_t slots = 0;
  for (size_t index = 0; index < node_count_; ++index) {
    if (nodes_[index].home != Home::kScratch) continue;
    size_t slot = 0;
    while (slot < slots && busy_until[slot] >= index) ++slot;
    slots = std::max(slots, slot + 1);
    busy_until[slot] = last_use[index];
    nodes_[index].place = slot;
  }
  const size_t stretch =
      std::min(kSlotBytes, kScratchBytes / slots) / widest / kWidestVector * kWidestVector;
  if (stretch == 0) throw Error(runtime_error(kName, "expected fewer live values, got ", slots));
  stretch_ = static_cast<int64_t>(stretch);
  slot_bytes_ = stretch * widest;
}

void Program::run_cast(const Node& node, const std::byte* from, bool is_splat, std::byte* to,
                       int64_t count) const {
  if (!is_splat) return node.cast(from, to, count);
  std::byte element[8];
  node.cast(from, element, 1);
  ukernels::copies_for(isa_)->copy({1, count, node.size, {element, 0, 0}, {to, 0, node.size}});
}

/// Interpreting it again for each row would take a short row longer than the loop does.
void Program::run_only_loop(const ukernels::Block& block) const {
  const Node& only = nodes_[node_count_ - 1];
  const ukernels::Rows& out = block.operands[only.place];
  ukernels::Span span{out.data, {}, block.cols, 0, out.is_streaming};
  int64_t strides[kMaxArity] = {};
  for (size_t i = 0; i < only.arity; ++i) {
    const ukernels::Rows& input = block.operands[node(only.inputs[i]).place];
    span.inputs[i] = input.data;
    span.splats |= unsigned{input.is_splat} << i;
    strides[i] = input.stride;
  }
  for (int64_t left = block.rows;;) {
    only.loop(span);
    if (--left == 0) return;
    span.out += out.stride;
    for (size_t i = 0; i < only.arity; ++i) span.inputs[i] += strides[i];
  }
}

void Program::run(const ukernels::Block& block) const {
  if (is_one_loop_) return run_only_loop(block);
  const ThreadScratch scratch(kScratchBytes);
  const std::byte* addresses[kMaxValues];
  bool is_splat[kMaxValues];

  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t col = 0, count = 0; col < block.cols; col += count) {
      count = std::min(stretch_, block.cols - col);
      for (size_t index = 0; index < node_count_; ++index) {
        const Node& next = nodes_[index];
        if (next.home == Home::kConstant) {
          addresses[index] = next.constant;
          is_splat[index] = true;
          continue;
        }
        ukernels::Span span{nullptr, {}, count, 0};
        for (size_t i = 0; i < next.arity; ++i) {
          span.inputs[i] = addresses[index_of(next.inputs[i])];
          span.splats |= unsigned{is_splat[index_of(next.inputs[i])]} << i;
        }
        if (next.home == Home::kOperand) {
          const ukernels::Rows& rows = block.operands[next.place];
          is_splat[index] = rows.is_splat;
          span.is_streaming =
              rows.is_streaming && index + 1 == node_count_;  // Nothing reads it back.
          span.out = rows.data + (row * rows.stride) + (rows.is_splat ? 0 : col * next.size);
        } else {
          // What is made of splats alone is one too, and is computed once.
          is_splat[index] = span.splats == (1U << next.arity) - 1;
          span.out = scratch.data() + (next.place * slot_bytes_);
          if (is_splat[index]) span.count = 1;
        }
        addresses[index] = span.out;
        if (next.loop != nullptr) next.loop(span);
        if (next.cast != nullptr) {
          run_cast(next, span.inputs[0], span.splats != 0 && span.count > 1, span.out, span.count);
        }
      }
    }
  }
}

}  // namespace lanewise
