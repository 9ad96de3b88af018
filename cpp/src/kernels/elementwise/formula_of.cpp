#include "kernels/elementwise/formula_of.h"

#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "kernels/elementwise/byte_functions.h"
#include "kernels/elementwise/exact_reciprocal.h"

namespace lanewise {
namespace {

using jit::Node;
using jit::NodeKind;
using Term = Program::Term;
using Kind = Program::Kind;

void add_word(ConstantWords& constants, const void* bytes, size_t size) {
  std::memcpy(&constants.emplace_back(), bytes, size);
}

/// For a dividend that is a function of one byte.
template <class T>
bool divides_exactly(const Program& program, const Term& quotient, T divisor,
                     ReciprocalParts<T> parts) {
  T dividends[kByteCodes];
  std::memcpy(dividends, values_by_code(program, quotient.inputs[0]).data(), sizeof(dividends));
  for (const T x : dividends) {
    const T product = std::fma(x, parts.high, x * parts.low);
    if (product != x / divisor || std::signbit(product) != std::signbit(x / divisor)) return false;
  }
  return true;
}

/// Makes a division by a constant a product, where that has the same bits.
template <class T>
void reduce_division(const Program& program, const Term& term, T divisor, Node& node,
                     ConstantWords& constants) {
  node.index = constants.size();
  if (const auto reciprocal = exact_reciprocal(divisor)) {
    node.kind = NodeKind::kScale;
    return add_word(constants, &*reciprocal, sizeof(T));
  }
  if (!byte_source_of(program, term.inputs[0])) return;
  const auto parts = reciprocal_parts(divisor);
  if (!parts || !divides_exactly(program, term, divisor, *parts)) return;
  node.kind = NodeKind::kScaleByParts;
  add_word(constants, &parts->high, sizeof(T));
  add_word(constants, &parts->low, sizeof(T));
}

/// Picks a cheaper kind of node for an op on floats, if its constants allow one.
void use_constants(const Program& program, const Term& term, Node& node, ConstantWords& constants) {
  const auto number = [&](size_t i) {
    return program.terms[node.inputs[i]].number().value_or(NAN);
  };
  if (term.op == Op::kMinimum || term.op == Op::kMaximum || term.op == Op::kClip) {
    if (term.op != Op::kClip && !std::isnan(number(0))) std::swap(node.inputs[0], node.inputs[1]);
    if (!std::isnan(number(1)) && !std::isnan(number(term.arity - 1)))
      node.kind = NodeKind::kBoundedOp;
  } else if (term.op == Op::kDivide && !std::isnan(number(1))) {
    term.type == DataType::F64
        ? reduce_division(program, term, number(1), node, constants)
        : reduce_division(program, term, static_cast<float>(number(1)), node, constants);
  }
}

Node node_of(const Program& program, const Term& term, const BlockLayout& layout,
             ConstantWords& constants) {
  Node node(NodeKind::kOp, term.type);
  std::memcpy(node.inputs, term.inputs, term.arity);
  switch (term.kind) {
    case Kind::kInput:
      node.kind = has(layout.scalars, term.operand)  ? NodeKind::kScalar
                  : has(layout.splats, term.operand) ? NodeKind::kPerRow
                                                     : NodeKind::kDense;
      node.index = term.operand;
      break;
    case Kind::kConstant:
      node.kind = NodeKind::kConstant;
      node.index = constants.size();
      add_word(constants, term.constant, term.size);
      break;
    case Kind::kCast:
      node.kind = term.saturates ? NodeKind::kSaturatingCast : NodeKind::kCast;
      break;
    case Kind::kQuantize:
      node.kind = NodeKind::kQuantize;
      break;
    case Kind::kDequantize:
      node.kind = NodeKind::kDequantize;
      break;
    case Kind::kOp:
      node.op = term.op;
      if (is_data_type_float(term.type) && program.input_of(term, 0).type == term.type)
        use_constants(program, term, node, constants);
  }
  return node;
}

}  // namespace

bool can_generate(const Program& program, const Term& term) {
  const DataType given = program.input_of(term, 0).type;
  if (term.kind == Kind::kOp) return jit::can_generate(program.isa, term.op, given);
  return term.kind != Kind::kCast ||
         (term.lookup == nullptr && jit::can_generate_cast(given, term.type));
}

jit::Formula formula_of(const Program& program, const BlockLayout& layout,
                        ConstantWords& constants) {
  jit::Formula formula;
  formula.isa = program.isa;
  for (const Term& term : program.terms)
    formula.nodes.push_back(node_of(program, term, layout, constants));
  for (const Program::Output& output : program.outputs) {
    const Term& term = program.terms[output.term];
    const NodeKind store =
        has(layout.streamed, output.operand) ? NodeKind::kStream : NodeKind::kStore;
    Node& node = formula.nodes.emplace_back(Node(term.is_sum ? NodeKind::kSum : store, term.type));
    node.inputs[0] = output.term;
    node.index = output.operand;
  }
  formula.constant_count = constants.size();
  formula.prefetched = layout.prefetched;
  return formula;
}

}  // namespace lanewise
