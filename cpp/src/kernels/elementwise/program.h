#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/internal.h"
#include "core/rules/elementwise_ops.h"
#include "core/tensor/loop_plan.h"
#include "kernels/common/cpu_kernel.h"
#include "lanewise/convert_policy.h"
#include "lanewise/cpu_info.h"
#include "ukernels/cast/casts.h"
#include "ukernels/elementwise/lookup.h"
#include "ukernels/loop.h"

namespace lanewise {

/// Casts one double to a numeric type.
LANEWISE_INTERNAL void write_scalar(double value, DataType type, std::byte* element);
/// The reverse.
double read_scalar(const std::byte* element, DataType type);

ukernels::Cast cast_for(Isa isa, DataType from, DataType to, ConvertPolicy policy);

/// What an elementwise loop computes, eager or fused: a list of terms, each made of earlier ones.
///
/// Build one from inputs to outputs, then `finish` it. Constants are folded and equal terms merged
/// as they come. Going past a limit throws Error: a longer expression must be cut into several
/// programs.
class Program {
 public:
  static constexpr size_t kMaxValues = 128;
  static constexpr size_t kMaxOperands = LoopPlan::kMaxOperands;
  /// More than any operator's own program has, so that those need no heap.
  static constexpr size_t kInlineValues = 32;

  /// The place of a term.
  using Value = uint8_t;
  using TermSet = std::bitset<kMaxValues>;
  enum class Kind : uint8_t { kInput, kConstant, kCast, kOp, kQuantize, kDequantize };

  struct Term {
    Term(Kind made_by, DataType result)
        : type(result), kind(made_by), size(static_cast<uint8_t>(data_size_from_type(result))) {}

    bool is(Op which) const { return kind == Kind::kOp && op == which; }
    /// By its loop or its cast.
    void compute(const ukernels::Span& span) const {
      loop != nullptr ? loop(span) : cast(span.inputs[0], span.out, span.count);
    }
    /// The value of a constant of type float32, float64 or int32.
    std::optional<double> number() const;

    DataType type;
    Kind kind;
    uint8_t size;
    Op op{};              ///< For Kind::kOp.
    uint8_t operand = 0;  ///< For Kind::kInput.
    uint8_t arity = 0;
    Value inputs[kMaxArity] = {};
    bool saturates = false;  ///< For Kind::kCast.
    bool is_sum = false;     ///< Its loop adds its input to the output.
    int32_t table = 0;
    // Any other term that has inputs has one of these three.
    ukernels::Loop loop = nullptr;
    ukernels::Cast cast = nullptr;
    ukernels::Lookup lookup = nullptr;  ///< A cast by the table at `table` in `tables`.
    alignas(8) std::byte constant[8] = {};
  };

  struct Output {
    uint8_t operand;
    Value term;
    /// A bit for each input operand that may have exactly its bytes. Those that its term depends
    /// on are read in time anyway, unless another output depends on them too.
    uint32_t overwritten;
  };

  explicit Program(Isa target) : isa(target) {}

  Value input(size_t operand, DataType type);
  Value constant(double value, DataType type);
  Value constant_from(const std::byte* element, DataType type);
  /// `value` itself if it has the type.
  Value cast(Value value, DataType type, ConvertPolicy policy = ConvertPolicy::WRAP) {
    return type_of(value) == type ? value : add(cast_of(value, type, policy));
  }
  /// An op on values that have one type, which it computes in. Inputs past its arity are ignored.
  /// To work on the bits of `b`, pass as `a` an integer of its size: the result has b's type.
  Value apply(Op op, Value a, Value b = {}, Value c = {});
  /// From float32, with a float32 scale and an int32 zero point, to codes of an integer type.
  Value quantize(Value real, Value scale, Value zero_point, DataType code_type);
  Value dequantize(Value codes, Value scale, Value zero_point);
  /// A bool is written as 0 or 1, whatever byte an input had.
  void output(size_t operand, Value value, uint32_t overwritten = 0);
  /// Drops the terms that no output uses.
  void finish();

  /// Adds the terms and outputs of a finished program, with `value` for one of its input operands.
  void append(const Program& other, size_t operand, Value value);
  /// A copy, with these input operands replaced by the elements at their addresses in `origins`.
  Program with_constants(uint32_t operands, const std::byte* const* origins) const;
  /// Has the only output, of float32 or float64, summed instead of stored.
  void sum_output();
  /// Has each output that is merely one of these input operands computed as a copy of it.
  void copy_inputs(uint32_t operands);

  DataType type_of(Value value) const { return terms[value].type; }
  const Term& input_of(const Term& term, size_t index) const { return terms[term.inputs[index]]; }
  /// These terms and all that they depend on.
  TermSet parts_of(TermSet roots) const;
  /// The terms that depend on no input operands but these.
  TermSet terms_made_of(uint32_t operands) const;
  /// A bit for each operand that it reads, and for each that it writes.
  uint32_t input_operands() const;
  uint32_t output_operands() const;
  /// For one element.
  Cost cost() const;
  bool is_summed() const { return terms.back().is_sum; }
  std::string name_of(const Term& term) const;
  /// Those of the terms that it computes.
  std::vector<std::string> op_names() const;

  Isa isa;
  InlineVector<Term, kInlineValues> terms;
  InlineVector<Output, 2> outputs;
  std::vector<std::byte> tables;

 private:
  Term cast_of(Value value, DataType type, ConvertPolicy policy) const;
  Value add_loop(Term term, ukernels::Loop loop, size_t arity, Value a, Value b, Value c);
  Value add(const Term& term);
  Value fold(const Term& term);
};

}  // namespace lanewise
