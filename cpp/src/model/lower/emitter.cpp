#include "model/lower/emitter.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/errors.h"
#include "core/rules/shape_rules.h"
#include "core/tensor/view.h"
#include "graph/ir/access.h"

#include "kernels/elementwise/lowering.h"
#include "ops/common/built_in.h"
#include "registry/call.h"

namespace lanewise::model {
namespace {

// Far beyond any memory, and low enough that sums of extents cannot overflow.
constexpr int64_t kMostElements = int64_t{1} << 56;

bool is_small_constant(Symbol x) { return x.constant() && x.count() <= kSmallCount; }

bool is_uniform_mask(const graph::ConstantTensor& constant) {
  const ITensorInfo& info = constant.info();
  if (info.data_type() != DataType::BOOL || info.num_elements() <= kSmallCount) return false;
  const graph::ConstantTensor::Values values = constant.values();
  return std::memcmp(values->buffer(), values->buffer() + 1, info.total_size() - 1) == 0;
}

/// The elements of `outer`, which selects from `inner`, among those that `inner` selects from.
std::optional<Selection> composed(const Selection& outer, const Selection& inner) {
  if (graph::is_reshape(inner, inner.shape))
    return Selection{outer.shape, outer.strides, outer.offset + inner.offset};
  if (const auto map = graph::axis_map_of(outer, inner.shape)) {
    const graph::Access access =
        graph::Access{0, DataType::U8, inner.offset, inner.strides}.through(*map);
    return Selection{outer.shape, access.strides, access.offset};
  }
  if (!graph::is_reshape(outer, inner.shape)) return std::nullopt;
  const auto strides = reshaped_strides(inner.shape, inner.strides, outer.shape);
  return strides ? std::optional(Selection{outer.shape, *strides, inner.offset}) : std::nullopt;
}

/// One element at a time, by the loops that a plan would call.
ConstantPtr fold_elementwise(Op op, const Symbols& operands, const TensorShape& shape) {
  DataType given[kMaxArity] = {};
  Strides strides[kMaxArity];
  for (size_t k = 0; k < operands.size(); ++k) {
    given[k] = operands[k].type();
    strides[k] = broadcast_strides(operands[k].constant()->info(), shape.size());
  }
  OpTypes types{};
  resolve_types(op, given, types).throw_if_error();
  const size_t size = data_size_from_type(types.result);
  return make_constant(shape, types.result, [&](std::byte* memory) {
    for (int64_t index = 0; index < count_of(shape); ++index) {
      Program program(get_isa());
      Program::Value arguments[kMaxArity] = {};
      for (size_t k = 0; k < operands.size(); ++k) {
        const std::byte* element = origin_of(*operands[k].constant()->values());
        int64_t rest = index;
        for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
          element += rest % shape[axis] * strides[k][axis];
        arguments[k] = program.constant_from(element, given[k]);
      }
      const auto result = program.cast(lower_op(program, op, types, arguments), types.result);
      std::memcpy(memory + (index * size), program.terms[result].constant, size);
    }
  });
}

/// With one position along each axis that a view repeats.
Symbol without_repeats(Symbol x) {
  if (x.selection() == nullptr) return x;
  Selection once = *x.selection();
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    if (once.strides[axis] == 0) once.shape[axis] = 1;
  }
  return once.shape == x.shape() ? x : x.emitter().view(x.operand(0), once);
}

TensorShape broadcast_of(Op op, const Symbols& operands) {
  ShapeOut shape = TensorShape{};
  for (size_t k = 0; k < operands.size(); ++k) {
    broadcast_shape(op == Op::kChoose ? "where" : public_name(op), argument_name(op, k),
                    &operands[k].shape(), shape)
        .throw_if_error();
  }
  return *shape;
}

}  // namespace

size_t Symbol::axis(int64_t given) const {
  const auto count = static_cast<int64_t>(rank());
  if (given >= -count && given < count) return given < 0 ? given + count : given;
  throw Error({ErrorCode::INVALID_AXIS,
               "expected an axis of shape " + text_of(shape()) + ", got " + text_of(given)});
}

std::optional<double> Symbol::number() const {
  if (!constant() || count() != 1) return std::nullopt;
  return read_scalar(origin_of(*constant()->values()), type());
}

Weight Symbol::weight() const {
  if (selection() == nullptr || !operand(0).constant()) return {constant()};
  return {operand(0).constant(), std::make_shared<Selection>(*selection())};
}

const Primitive* Symbol::made_by() const {
  if (!entry_->id || entry_->is_view) return nullptr;
  const auto* apply = std::get_if<graph::Apply>(&emitter().graph_[*entry_->id].op);
  return apply != nullptr && apply->node.op().built_in ? apply->node.primitive().get() : nullptr;
}

bool Symbol::is(std::string_view primitive) const {
  return made_by() != nullptr && made_by()->name() == primitive;
}

Symbol Emitter::add(const TensorShape& shape, DataType type) {
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(count, std::max<int64_t>(extent, 1), &count) ||
        count > kMostElements) {
      throw Error({ErrorCode::INVALID_VALUE,
                   "expected a shape of fewer than 2^56 elements, got " + text_of(shape)});
    }
  }
  return Symbol(&entries_.emplace_back(this, shape, type));
}

graph::Id Emitter::id_of(Symbol symbol) {
  // Not by recursion, since a file may chain any number of views.
  Symbols missing;
  for (Symbol each = symbol; !each.entry_->id; each = each.operand(0)) {
    missing.push_back(each);
    if (each.constant()) break;
  }
  for (auto each = missing.rbegin(); each != missing.rend(); ++each) {
    each->entry_->id = each->constant()
                           ? graph_.borrow(each->constant())
                           : graph_.view(*each->operand(0).entry_->id, *each->selection());
  }
  return *symbol.entry_->id;
}

Symbol Emitter::input(const TensorShape& shape, DataType type) {
  const Symbol symbol = add(shape, type);
  symbol.entry_->id = graph_.input(shape, type);
  return symbol;
}

Symbol Emitter::constant(ConstantPtr tensor) {
  const Symbol symbol = add(tensor->info().tensor_shape(), tensor->info().data_type());
  symbol.entry_->constant = std::move(tensor);
  return symbol;
}

Symbol Emitter::constant(const Weight& weight) {
  // Exporters leave masks that hide nothing.
  if (const auto& flags = *weight.tensor; !weight.view && is_uniform_mask(flags))
    return view(constant(select_from(flags, {})),
                {flags.info().tensor_shape(), Strides::filled(flags.info().num_dimensions(), 0)});
  return weight.view ? view(constant(weight.tensor), *weight.view) : constant(weight.tensor);
}

Symbol Emitter::scalar(double value, DataType type) {
  return constant(constant_from(&value, DataType::F64, {}, type));
}

Symbol Emitter::view(Symbol base, const Selection& selection) {
  const Symbol symbol = add(selection.shape, base.type());
  if (symbol.count() == 0) {
    symbol.entry_->constant = make_constant(selection.shape, base.type(), [](std::byte*) {});
    return symbol;
  }
  // Of the symbols that it is a view of, it takes the earliest whose axes it does not cut across.
  // Such a view needs no copy, whatever the layout. A few steps undo what exporters write.
  constexpr int kMostSteps = 4;
  Selection best = selection;
  std::optional<Selection> through = selection;
  Symbol ancestor = base;
  for (int step = 0; step < kMostSteps && ancestor.selection() != nullptr; ++step) {
    through = composed(*through, *ancestor.selection());
    if (!through) break;
    ancestor = ancestor.operand(0);
    if (ancestor.constant() || graph::is_reshape(*through, ancestor.shape()) ||
        graph::axis_map_of(*through, ancestor.shape())) {
      base = ancestor;
      best = *through;
    }
  }
  if (best.shape == base.shape() && graph::is_reshape(best, base.shape())) return base;
  if (base.constant() && symbol.count() <= kSmallCount) {
    symbol.entry_->constant = select_from(*base.constant(), best);
    return symbol;
  }
  symbol.entry_->is_view = true;
  symbol.entry_->view = best;
  symbol.entry_->operands.push_back(base);
  return symbol;
}

Symbol Emitter::elementwise(Op op, Symbol a, Symbol b, Symbol c) {
  Symbols operands{a, b, c};
  operands.resize(info_of(op).arity);
  const TensorShape shape = broadcast_of(op, operands);
  // What all the operands repeat, as an expanded mask does, is computed once.
  for (Symbol& operand : operands) operand = without_repeats(operand);
  const TensorShape distinct = broadcast_of(op, operands);

  // A power of integers has exponents to refuse.
  const bool folds = std::all_of(operands.begin(), operands.end(), is_small_constant) &&
                     count_of(add(distinct, a.type()).shape()) <= kSmallCount &&
                     (op != Op::kPower || !is_integer(a.type()));
  const char* name = op == Op::kChoose ? "Where" : info_of(op).functor;
  const Symbol result = folds ? constant(fold_elementwise(op, operands, distinct))
                              : apply(Node(built_in_primitive(name)), operands)[0];
  if (distinct == shape) return result;
  return view(result, {shape, broadcast_strides(TensorInfo(distinct, DataType::U8), shape.size())});
}

Symbol Emitter::cast(Symbol x, DataType type) {
  if (x.type() == type) return x;
  if (is_small_constant(x))
    return constant(constant_from(origin_of(*x.constant()->values()), x.type(), x.shape(), type));
  return apply(Node(built_in_primitive("Astype", {{"dtype", type}})), {x})[0];
}

Symbols Emitter::apply(Node node, const Symbols& inputs) {
  const bool may_fold = node.op().built_in && !inputs.empty() &&
                        std::all_of(inputs.begin(), inputs.end(), is_small_constant);
  std::vector<graph::Id> ids;
  ids.reserve(inputs.size());
  for (const Symbol input : inputs) ids.push_back(id_of(input));
  Symbols outputs;
  for (const graph::Id id : graph_.apply(may_fold ? node.clone() : std::move(node), ids)) {
    const TensorDesc& desc = graph_.desc(id);
    if (!is_numeric(desc.data_type))
      throw Error({ErrorCode::INVALID_TYPE, "expected numbers for a result, got " + text_of(desc)});
    outputs.push_back(add(*desc.shape, desc.data_type));
    outputs.back().entry_->id = id;
    outputs.back().entry_->operands.append(inputs.data(), inputs.size());
  }
  if (!may_fold || outputs.size() != 1 || outputs[0].count() > kSmallCount) return outputs;

  // NOLINTNEXTLINE(bugprone-use-after-move): only a clone was given away.
  return {constant(make_constant(outputs[0].shape(), outputs[0].type(), [&](std::byte* memory) {
    Tensor result = Tensor::wrap(memory, TensorInfo(outputs[0].shape(), outputs[0].type()));
    Call(std::move(node), graph_.descs_of(ids), context()).run({&result});
  }))};
}

Symbol Emitter::random_key() {
  if (random_key_) return random_key_;
  random_input_ = graph_.inputs().size();
  return random_key_ = input({2}, DataType::U64);
}

graph::Graph Emitter::finish(const Symbols& outputs) {
  std::vector<graph::Id> ids;
  ids.reserve(outputs.size());
  for (const Symbol output : outputs) ids.push_back(id_of(output));
  graph_.set_outputs(std::move(ids));
  graph_.remove_dead_values();
  return std::move(graph_);
}

}  // namespace lanewise::model
