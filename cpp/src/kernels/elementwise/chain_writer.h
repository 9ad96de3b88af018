#pragma once

// The terms of a program, lowered to the links of a chain.

#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/elementwise/program.h"
#include "ukernels/elementwise/chain.h"

namespace lanewise {

using Links = InlineVector<ukernels::Link, 2 * Program::kInlineValues>;
using Constants = InlineVector<std::byte, 8 * Program::kInlineValues>;

/// Null if the ISA has no chains of this type.
ukernels::Chain chain_for(Isa isa, DataType type);

/// Whether a chain can compute the term. A choice needs flags that are bytes, or a cast of bytes.
bool has_links(const Program& program, const Program::Term& term);

/// The first and the last of the inputs that the accumulator may hold when the term begins.
std::pair<uint8_t, uint8_t> holdable_inputs(const Program::Term& term);

inline bool is_square(const Program::Term& term) {
  return term.is(Op::kMultiply) && term.inputs[0] == term.inputs[1];
}

/// Appends a constant to those at kConstantBase.
ukernels::Place add_constant(Constants& constants, const void* bytes, size_t size);

struct ChainWriter {
  /// Leaves the term in the accumulator, which has input `held` already if `is_carried`.
  void write(const Program::Term& term, size_t held, bool is_carried);

  /// Ends the chain that began at this link.
  void finish(size_t start);

  const Program& program;
  const ukernels::Place* places;  ///< Of each term.
  Links& links;
  Constants& constants;

 private:
  void add(ukernels::LinkOp op, const ukernels::Place& place = {});
  /// Takes the op's form for a splat where that is needed.
  void combine(ukernels::LinkOp op, const ukernels::Place& place);
  ukernels::Place number(double value, DataType type);
  void load(uint8_t term);
  void bound(Op op, uint8_t term);
  template <class T>
  void divide(const Program::Term& term);
};

}  // namespace lanewise
