#include "kernels/elementwise/chain_writer.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "kernels/common/block_loop.h"
#include "kernels/elementwise/byte_functions.h"
#include "kernels/elementwise/exact_reciprocal.h"

namespace lanewise {
namespace {

using Term = Program::Term;
using Kind = Program::Kind;
using ukernels::Link;
using ukernels::LinkOp;
using ukernels::Place;

// A term takes a load, two links and a store at most; an output one more.
static_assert((4 * Program::kMaxValues) + Program::kMaxOperands <= ukernels::kMaxLinks);

bool is_byte(DataType type) {
  return type == DataType::U8 || type == DataType::S8 || type == DataType::BOOL;
}

std::optional<LinkOp> widening_load(DataType type) {
  if (type == DataType::U8) return LinkOp::kLoadU8;
  if (type == DataType::S8) return LinkOp::kLoadS8;
  if (type == DataType::U16) return LinkOp::kLoadU16;
  if (type == DataType::S16) return LinkOp::kLoadS16;
  return std::nullopt;
}

/// The op's form for a splat, where that is needed.
LinkOp form_for(LinkOp op, const Place& place) {
  for (const auto& forms : ukernels::kLinkForms) {
    if (place.is_splat && forms.array == op) return forms.splat;
  }
  return op;
}

/// The link that does an op, or its last part, to its first input.
std::optional<LinkOp> link_for(Op op) {
  switch (op) {
    case Op::kAdd:
      return LinkOp::kAdd;
    case Op::kSubtract:
      return LinkOp::kSubtract;
    case Op::kMultiply:
      return LinkOp::kMultiply;
    case Op::kDivide:
      return LinkOp::kDivide;
    case Op::kMinimum:
    case Op::kClip:
      return LinkOp::kMinimum;
    case Op::kMaximum:
      return LinkOp::kMaximum;
    case Op::kRelu:
      return LinkOp::kAtLeast;
    case Op::kReciprocal:
      return LinkOp::kDivideIntoSplat;
    case Op::kNegative:
      return LinkOp::kNegative;
    case Op::kAbs:
      return LinkOp::kAbs;
    case Op::kSquare:
      return LinkOp::kSquare;
    case Op::kSqrt:
      return LinkOp::kSqrt;
    case Op::kFloor:
      return LinkOp::kFloor;
    case Op::kCeil:
      return LinkOp::kCeil;
    case Op::kTrunc:
      return LinkOp::kTrunc;
    case Op::kRint:
      return LinkOp::kRint;
    default:
      return std::nullopt;
  }
}

/// Whether the link that would run gives the quotient's bits for each value of a dividend that has
/// a byte source.
template <class T>
bool divides_exactly(const Program& program, const Term& quotient, ReciprocalParts<T> parts) {
  std::vector<std::byte> values = values_by_code(program, quotient.inputs[0]);
  std::vector<std::byte> quotients(values.size());
  quotient.loop({quotients.data(),
                 {values.data(), program.input_of(quotient, 1).constant},
                 kByteCodes,
                 0b10});
  const Place array{0, 0, 0, sizeof(T), false};
  Link links[] = {{LinkOp::kLoad, array},
                  {LinkOp::kMultiplyByParts, {0, 0, 1, 0, true}},
                  {LinkOp::kStoreLast, array}};
  for (Link& link : links) link.entry = static_cast<uint8_t>(link.op);
  std::byte* const bases[] = {values.data(), reinterpret_cast<std::byte*>(&parts)};
  chain_for(program.isa, quotient.type)(links, std::size(links), bases, 1, kByteCodes, false);
  return values == quotients;
}

bool is_same(const Place& a, const Place& b) {
  return a.base == b.base && a.offset == b.offset && a.is_splat == b.is_splat;
}

/// Whether the links from `next` on may read what was last stored at a place.
bool is_read_again(const Place& place, const Link* next, const Link* end) {
  const bool is_spill = place.base == kScratchBase && place.col_stride == 0;
  const Link* use =
      std::find_if(next, end, [&](const Link& link) { return is_same(link.place, place); });
  return !is_spill || (use != end && use->op != LinkOp::kStore);
}

/// Where a chain puts its accumulator aside, forms a product and then joins the two, one link does
/// as much with the accumulator in place.
void join_products(Links& links, size_t start) {
  for (size_t index = start; index + 4 <= links.size(); ++index) {
    const Link aside = links[index];
    const Link load = links[index + 1];
    const Link product = links[index + 2];
    const Link join = links[index + 3];
    const bool multiplies = product.op == LinkOp::kMultiply ||
                            product.op == LinkOp::kMultiplySplat || product.op == LinkOp::kSquare;
    if (aside.op != LinkOp::kStore || load.op != LinkOp::kLoad || !multiplies ||
        (join.op != LinkOp::kAdd && join.op != LinkOp::kSubtractFrom) ||
        !is_same(join.place, aside.place))
      continue;
    const Place factor = product.op == LinkOp::kSquare ? load.place : product.place;
    const LinkOp op = join.op == LinkOp::kAdd ? LinkOp::kAddProduct : LinkOp::kSubtractProduct;
    links[index + 1] = {form_for(op, factor), factor};
    links[index + 2] = {LinkOp::kNone, load.place};
    links.erase(index + 3);
    if (!is_read_again(aside.place, &links[index + 1], links.end())) links.erase(index);
  }
}

}  // namespace

ukernels::Chain chain_for(Isa isa, DataType type) {
  const ukernels::ChainTable& chains = *ukernels::chains_for(isa);
  return type == DataType::F32 ? chains.float32 : type == DataType::F64 ? chains.float64 : nullptr;
}

bool has_links(const Program& program, const Term& term) {
  if (term.arity == 0 || term.lookup != nullptr || chain_for(program.isa, term.type) == nullptr)
    return false;
  const Term& first = program.input_of(term, 0);
  if (term.kind == Kind::kCast) return term.type == DataType::F32 && widening_load(first.type);
  if (term.kind == Kind::kDequantize) {
    // A code less such a zero point is as exact in float32 as in int32.
    const std::optional<double> zero_point = program.input_of(term, 2).number();
    return zero_point && std::abs(*zero_point) < 0x1p23;
  }
  if (term.is(Op::kChoose)) {
    if (first.kind != Kind::kCast || is_byte(first.type)) return is_byte(first.type);
    // Saturation would turn a negative flag into zero.
    const DataType flags = program.input_of(first, 0).type;
    return is_byte(flags) &&
           first.cast == cast_for(program.isa, flags, first.type, ConvertPolicy::WRAP);
  }
  return term.kind == Kind::kOp && first.type == term.type && link_for(term.op);
}

std::pair<uint8_t, uint8_t> holdable_inputs(const Term& term) {
  if (term.is(Op::kChoose)) return {1, 2};
  return {0, term.arity == 2 ? 1 : 0};
}

Place add_constant(Constants& constants, const void* bytes, size_t size) {
  const size_t offset = constants.size();
  std::memcpy(constants.extend(size), bytes, size);
  return {0, static_cast<int32_t>(offset), kConstantBase, 0, true};
}

void ChainWriter::add(LinkOp op, const Place& place) { links.push_back({op, place}); }

void ChainWriter::combine(LinkOp op, const Place& place) { add(form_for(op, place), place); }

Place ChainWriter::number(double value, DataType type) {
  std::byte element[sizeof(double)] = {};
  write_scalar(value, type, element);
  return add_constant(constants, element, sizeof(element));
}

void ChainWriter::load(uint8_t term) {
  const std::optional<LinkOp> widening = widening_load(program.terms[term].type);
  widening ? add(*widening, places[term]) : combine(LinkOp::kLoad, places[term]);
}

/// `op` is minimum or maximum.
void ChainWriter::bound(Op op, uint8_t term) {
  const std::optional<double> value = program.terms[term].number();
  if (!value || std::isnan(*value)) return combine(*link_for(op), places[term]);
  add(op == Op::kMinimum ? LinkOp::kAtMost : LinkOp::kAtLeast, places[term]);
}

template <class T>
void ChainWriter::divide(const Term& term) {
  if (const std::optional<double> value = program.input_of(term, 1).number()) {
    const auto divisor = static_cast<T>(*value);
    if (const auto reciprocal = exact_reciprocal(divisor))
      return add(LinkOp::kMultiplySplat, number(*reciprocal, term.type));
    const auto parts = reciprocal_parts(divisor);
    if (parts && byte_source_of(program, term.inputs[0]) && divides_exactly(program, term, *parts))
      return add(LinkOp::kMultiplyByParts, add_constant(constants, &*parts, sizeof(*parts)));
  }
  combine(LinkOp::kDivide, places[term.inputs[1]]);
}

void ChainWriter::finish(size_t start) {
  // Its last term is of use only if it is stored.
  if (links.back().op != LinkOp::kSumLast) links.back().op = LinkOp::kStoreLast;
  join_products(links, start);
  LinkOp next = LinkOp::kNone;
  for (size_t index = links.size(); index-- > start;) {
    links[index].entry =
        ukernels::kEntries.of[static_cast<size_t>(links[index].op)][static_cast<size_t>(next)];
    if (links[index].op != LinkOp::kNone) next = links[index].op;
  }
}

void ChainWriter::write(const Term& term, size_t held, bool is_carried) {
  if (!is_carried) load(term.inputs[held]);
  if (term.kind == Kind::kCast) return;
  if (term.kind == Kind::kDequantize) {
    const double zero_point = *program.input_of(term, 2).number();
    if (zero_point != 0) add(LinkOp::kSubtractSplat, number(zero_point, term.type));
    return combine(LinkOp::kMultiply, places[term.inputs[1]]);
  }
  if (is_square(term)) return add(LinkOp::kSquare);

  const uint8_t other = term.inputs[term.is(Op::kChoose) ? 3 - held : 1 - held];
  switch (term.op) {
    case Op::kChoose:
      combine(held == 1 ? LinkOp::kReplaceUnless : LinkOp::kReplaceIf, places[other]);
      return add(LinkOp::kNone, places[term.inputs[0]]);
    case Op::kClip:
      bound(Op::kMaximum, term.inputs[1]);
      return bound(Op::kMinimum, term.inputs[2]);
    case Op::kMinimum:
    case Op::kMaximum:
      return bound(term.op, other);
    case Op::kRelu:
      return add(LinkOp::kAtLeast, number(0, term.type));
    case Op::kReciprocal:
      return add(LinkOp::kDivideIntoSplat, number(1, term.type));
    case Op::kSubtract:
      return combine(held == 0 ? LinkOp::kSubtract : LinkOp::kSubtractFrom, places[other]);
    case Op::kDivide:
      if (held == 1) return combine(LinkOp::kDivideInto, places[other]);
      return term.type == DataType::F32 ? divide<float>(term) : divide<double>(term);
    default:
      return term.arity == 1 ? add(*link_for(term.op)) : combine(*link_for(term.op), places[other]);
  }
}

}  // namespace lanewise
