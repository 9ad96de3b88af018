#include "kernels/elementwise/formula_of.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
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

/// Null if it is an output, or has several users.
const Term* only_user_of(const Program& program, const Term& term) {
  const auto place = static_cast<Program::Value>(&term - program.terms.begin());
  for (const Program::Output& output : program.outputs) {
    if (output.term == place) return nullptr;
  }
  const Term* found = nullptr;
  for (const Term& user : program.terms) {
    if (std::count(user.inputs, user.inputs + user.arity, place) == 0) continue;
    if (std::exchange(found, &user) != nullptr) return nullptr;
  }
  return found;
}

/// For a quotient that is only rounded, shifted by a zero point and saturated to a byte: the
/// magnitude beyond which it saturates whatever its sign.
std::optional<int> byte_code_range(const Program& program, const Term& quotient) {
  constexpr int kCodes = kByteCodes;
  const Term* user = only_user_of(program, quotient);
  if (user == nullptr || !user->is(Op::kRint)) return std::nullopt;
  user = only_user_of(program, *user);
  double zero_point = 0;
  if (user != nullptr && user->is(Op::kAdd)) {
    zero_point = std::abs(program.input_of(*user, 1).number().value_or(NAN));
    user = only_user_of(program, *user);
  }
  if (user == nullptr || user->kind != Kind::kCast ||
      (user->type != DataType::U8 && user->type != DataType::S8) || !(zero_point < kCodes))
    return std::nullopt;
  return kCodes + static_cast<int>(zero_point) + 1;
}

/// The product and the quotient are both monotonic and odd, so they round alike everywhere if they
/// do around each positive tie.
template <class T>
bool rounds_exactly(int range, T divisor, ReciprocalParts<T> parts) {
  constexpr T kSpacing = std::numeric_limits<T>::epsilon();
  for (int below = 0; below < range; ++below) {
    const T tie = (static_cast<T>(below) + T{0.5}) * std::abs(divisor);
    const T last = tie * (1 + (2 * kSpacing));
    T x = tie * (1 - (2 * kSpacing));
    while (x <= last) {
      if (std::rint(std::fma(x, parts.high, x * parts.low)) != std::rint(x / divisor)) return false;
      x = std::nextafter(x, 2 * last);
    }
  }
  return true;
}

/// Makes a division by a constant a product, where the outputs then have the same bits.
template <class T>
void reduce_division(const Program& program, const Term& term, T divisor, Node& node,
                     ConstantWords& constants) {
  node.index = constants.size();
  if (const auto reciprocal = exact_reciprocal(divisor)) {
    node.kind = NodeKind::kScale;
    return add_word(constants, &*reciprocal, sizeof(T));
  }
  const auto parts = reciprocal_parts(divisor);
  if (!parts) return;
  const std::optional<int> range = byte_code_range(program, term);
  const bool is_exact = range ? rounds_exactly(*range, divisor, *parts)
                              : byte_source_of(program, term.inputs[0]) &&
                                    divides_exactly(program, term, divisor, *parts);
  if (!is_exact) return;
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
