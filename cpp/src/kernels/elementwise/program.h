#pragma once

#include <cstddef>
#include <cstdint>

#include "core/internal.h"
#include "core/rules/elementwise_ops.h"
#include "core/tensor/loop_plan.h"
#include "lanewise/convert_policy.h"
#include "lanewise/cpu_info.h"
#include "ukernels/block.h"
#include "ukernels/cast/casts.h"
#include "ukernels/loop.h"

namespace lanewise {

/// Casts one double to a numeric type.
LANEWISE_INTERNAL void write_scalar(double value, DataType type, std::byte* element);
/// The reverse.
double read_scalar(const std::byte* element, DataType type);

/// Elementwise instructions that run together, a stretch at a time, with intermediates in L1.
///
/// Build one from inputs to outputs, then `finish` it; it is immutable from then on. It lives
/// inline and never allocates, since an eager call builds one each time. Going past a limit throws
/// Error: a longer chain must be cut into several programs.
class LANEWISE_INTERNAL Program {
 public:
  static constexpr size_t kMaxValues = 128;
  static constexpr size_t kMaxOperands = LoopPlan::kMaxOperands;
  /// A row shorter than this spends more time between instructions than in them.
  static constexpr int64_t kShortRow = 256;

  /// An input, a constant or the result of an instruction.
  enum class Value : uint8_t {};
  enum class Kind : uint8_t { kInput, kConstant, kCast, kOp, kQuantize, kDequantize };

  explicit Program(Isa isa) : isa_(isa) {}  // NOLINT(*-member-init): filled as it is built.

  /// Null if the op does not compute in the type.
  static ukernels::Loop loop_for(Isa isa, Op op, DataType type);
  static ukernels::Cast cast_for(Isa isa, DataType from, DataType to, ConvertPolicy policy);
  /// What an op adds to `cost` beyond its loads and stores.
  static size_t extra_cost(Op op, DataType type);

  /// Reads operand number `operand` of each block.
  Value input(size_t operand, DataType type);
  Value constant(double value, DataType type);
  Value constant_from(const std::byte* element, DataType type);
  /// `value` itself if it has the type.
  Value cast(Value value, DataType type, ConvertPolicy policy = ConvertPolicy::WRAP);
  /// An op on values that have one type, which it computes in. Inputs past its arity are ignored.
  /// To work on the bits of `b`, pass as `a` an integer of its size: the result has b's type.
  Value apply(Op op, Value a, Value b = {}, Value c = {});
  /// From float32, with a float32 scale and an int32 zero point, to codes of an integer type.
  Value quantize(Value real, Value scale, Value zero_point, DataType code_type);
  Value dequantize(Value codes, Value scale, Value zero_point);
  /// Writes a value to operand number `operand`, which may be an input exactly.
  void output(size_t operand, Value value);
  void finish();

  Isa isa() const { return isa_; }
  DataType type_of(Value value) const { return node(value).type; }
  /// A bit for each operand that it writes.
  uint32_t outputs() const { return outputs_; }
  /// The time that it spends on an element, as the bytes that could be streamed meanwhile.
  size_t cost() const { return cost_; }

  /// Any input operand may be a splat.
  void run(const ukernels::Block& block) const;

 private:
  friend struct Formula;

  enum class Home : uint8_t { kScratch, kOperand, kConstant };

  struct Node {
    // At most one of these is set.
    ukernels::Loop loop;
    ukernels::Cast cast;
    alignas(8) std::byte constant[8];
    DataType type;
    uint8_t size;
    Home home;
    uint8_t place;  ///< The operand, or the slot of scratch memory.
    uint8_t arity;
    Value inputs[kMaxArity];
    Kind kind;
    Op op;  ///< For Kind::kOp.
  };

  const Node& node(Value value) const { return nodes_[static_cast<size_t>(value)]; }
  Value add(const Node& node);
  Value add_loop(Kind kind, ukernels::Loop loop, DataType type, size_t arity, Value a, Value b,
                 Value c, Op op = {});
  Value add_cast(Value value, DataType type, ConvertPolicy policy);
  bool may_write_directly(Value value) const;
  void run_only_loop(const ukernels::Block& block) const;
  void run_cast(const Node& node, const std::byte* from, bool is_splat, std::byte* to,
                int64_t count) const;

  Isa isa_;
  Node nodes_[kMaxValues];
  size_t node_count_ = 0;
  uint32_t outputs_ = 0;
  size_t cost_ = 0;
  size_t slot_bytes_ = 0;
  bool is_one_loop_ = false;     // The last node is a loop, and all the others are operands.
  int64_t stretch_ = INT64_MAX;  // Elements at a time.
};

}  // namespace lanewise
