#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/elementwise/program.h"
#include "ukernels/elementwise/lookup.h"

namespace lanewise {

/// What a program computes, with constants folded, equal terms merged and unused ones dropped.
struct Formula {
  using Kind = Program::Kind;
  using TermSet = std::bitset<Program::kMaxValues>;

  struct Term {
    Kind kind;
    Op op;  ///< For Kind::kOp.
    DataType type;
    uint8_t size;
    uint8_t operand;  ///< For Kind::kInput.
    uint8_t arity;
    uint8_t inputs[kMaxArity];  ///< Earlier terms.
    // A term that has inputs has one of these three, unless only a chain can compute it.
    ukernels::Loop loop;
    ukernels::Cast cast;
    ukernels::Lookup lookup;  ///< A cast by the table at `table` in the formula's `tables`.
    int32_t table;
    alignas(8) std::byte constant[8];
    bool is_sum = false;  ///< Instead, it passes its input on to a chain that adds it up.

    bool is(Op which) const { return kind == Kind::kOp && op == which; }
    /// By its loop or its cast.
    void compute(const ukernels::Span& span) const {
      loop != nullptr ? loop(span) : cast(span.inputs[0], span.out, span.count);
    }
  };

  struct Output {
    uint8_t operand;
    uint8_t term;
    /// A bit for each input operand that has exactly its bytes.
    uint32_t overwritten = 0;
  };

  explicit Formula(const Program& program);

  /// The same, with these input operands replaced by the elements at their addresses in `origins`.
  Formula with_constants(uint32_t operands, const std::byte* const* origins) const;

  /// Has the only output, of float32, summed instead of stored.
  void sum_output();
  /// Has each output that is merely one of these input operands computed as a copy of it.
  void copy_inputs(uint32_t operands);
  void drop_unused_terms();
  /// These terms and all that they depend on.
  TermSet parts_of(TermSet roots) const;

  const Term& input_of(const Term& term, size_t index) const { return terms[term.inputs[index]]; }
  /// The value of a constant of type float32, float64 or int32.
  static std::optional<double> number(const Term& term);

  Isa isa;
  std::vector<Term> terms;
  std::vector<Output> outputs;
  std::vector<std::byte> tables;

 private:
  uint8_t add(Term term);
};

}  // namespace lanewise
