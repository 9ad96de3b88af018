#include "graph/ir/graph.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/errors.h"
#include "core/rules/promotion.h"
#include "core/tensor/overlap.h"
#include "core/tensor/quantization.h"
#include "graph/ir/boxes.h"
#include "ops/common/built_in.h"
#include "ops/run/node_for.h"
#include "registry/dense.h"
#include "registry/desc_checks.h"
#include "runtime/threads/scheduler_of.h"

namespace lanewise::graph {
namespace {

/// Throws Error for a type that no value may have, or a size that no tensor may.
TensorDesc checked(TensorDesc desc) {
  if (!is_numeric(storage_type(desc.data_type))) {
    throw Error(invalid_type(kName, "expected a bool, integer or float type, got ", desc));
  }
  desc.to_info();
  return desc;
}

TensorDesc unquantized(const TensorDesc& desc) {
  if (is_numeric(desc.data_type)) return desc;
  throw Error(invalid_type(kName, "expected a value that is not quantized, got ", desc));
}

/// The selected positions, as a tensor of bytes that starts at the lowest.
TensorInfo positions_of(const Selection& selection, const TensorDesc& base) {
  TensorInfo positions;
  positions.init(selection.shape, DataType::U8, selection.strides);
  if (positions.num_elements() == 0) return positions;
  const auto before = static_cast<int64_t>(positions.offset_first_element_in_bytes());
  const int64_t room = base.to_info().num_elements() - static_cast<int64_t>(positions.total_size());
  if (selection.offset < before || selection.offset - before > room) {
    throw Error(invalid_value(kName, "expected a view inside ", *base.shape, ", got one of shape ",
                              selection.shape, " with strides ", selection.strides, " from ",
                              selection.offset));
  }
  return positions;
}

}  // namespace

const TensorDesc& Graph::desc(Id id) const {
  if (id < size()) return vertices_[id].desc;
  throw Error(invalid_value(kName, "expected a value below ", size(), ", got ", id));
}

std::vector<TensorDesc> Graph::descs_of(const std::vector<Id>& ids) const {
  std::vector<TensorDesc> descs;
  descs.reserve(ids.size());
  for (const Id id : ids) descs.push_back(desc(id));
  return descs;
}

Id Graph::add(Vertex vertex) {
  const auto id = static_cast<Id>(size());
  if (std::holds_alternative<Input>(vertex.op)) inputs_.push_back(id);
  vertex.origin = origin_;
  vertices_.push_back(std::move(vertex));
  return id;
}

Id Graph::input(const TensorShape& shape, DataType type) {
  return add({Input{inputs_.size()}, {}, unquantized(checked({shape, type}))});
}

Id Graph::constant(const ITensor& tensor) {
  checked(TensorDesc(*tensor.info()));
  check_allocated(kName, {"constant", size()}, &tensor).throw_if_error();
  return borrow(std::make_shared<ConstantTensor>(dense_copy(tensor, scheduler_of(context_))));
}

Id Graph::borrow(ConstantPtr constant) {
  TensorDesc desc = checked(TensorDesc(constant->info()));
  if (!constant->is_large_weight()) {
    desc.value = constant->values().get();
    check_allocated(kName, {"constant", size()}, desc.value).throw_if_error();
  }
  return add({Constant{std::move(constant)}, {}, std::move(desc)});
}

Id Graph::empty(const TensorShape& shape, DataType type) {
  return add({Empty{}, {}, unquantized(checked({shape, type}))});
}

std::vector<Id> Graph::add_with_outputs(Vertex vertex, const std::vector<TensorDesc>& outputs) {
  if (outputs.empty()) throw Error(invalid_value(kName, "expected an output, got none"));
  for (const TensorDesc& output : outputs) checked(output);
  vertex.desc = outputs[0];
  std::vector<Id> ids{add(std::move(vertex))};
  for (size_t index = 1; index < outputs.size(); ++index) {
    ids.push_back(add({LaterOutput{index}, {ids[0]}, outputs[index]}));
  }
  return ids;
}

std::vector<Id> Graph::apply(const Primitive& primitive, const std::vector<Id>& inputs) {
  return apply(node_for(primitive), inputs);
}

std::vector<Id> Graph::apply(Node node, const std::vector<Id>& inputs) {
  const InferredPtr inferred = node.infer(descs_of(inputs));
  if (!has_known_shapes(*inferred)) {
    throw Error(failure(ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME, node.primitive()->name(),
                        "expected shapes that do not depend on the inputs' values"));
  }
  const BuiltIn* built_in = node.op().built_in.get();
  if (built_in != nullptr && built_in->pieces != nullptr &&
      is_numeric(inferred->outputs[0].data_type))
    return assemble(node, inputs, inferred->outputs);
  return add_with_outputs({Apply{std::move(node), inferred}, inputs, {}}, inferred->outputs);
}

std::vector<Id> Graph::assemble(const Node& node, const std::vector<Id>& inputs,
                                const std::vector<TensorDesc>& outputs) {
  // Among dense bytes, the pieces' offsets and strides number the elements.
  std::vector<TensorInfo> positions;
  positions.reserve(outputs.size() + inputs.size());
  for (const TensorDesc& output : outputs)
    positions.emplace_back(*checked(output).shape, DataType::U8);
  for (const Id input : inputs) positions.emplace_back(*desc(input).shape, DataType::U8);
  const std::vector<CopyPiece> pieces =
      node.op().built_in->pieces({*node.primitive(), positions, outputs.size()});

  std::vector<Id> values;
  values.reserve(outputs.size() + inputs.size() + 1);
  for (const TensorDesc& output : outputs) values.push_back(empty(*output.shape, output.data_type));
  values.insert(values.end(), inputs.begin(), inputs.end());
  values.push_back(empty({}, outputs[0].data_type));  // A plan reads it as zero.
  const auto select = [this](Id base, const Selection& selection) {
    const TensorShape& shape = *desc(base).shape;
    return selection.shape == shape && is_reshape(selection, shape) ? base : view(base, selection);
  };
  for (const CopyPiece& piece : pieces) {
    if (piece.is_empty()) continue;
    const auto& [shape, to, from] = piece;
    const Id part = select(values[from.operand], {shape, from.strides, from.offset});
    const Selection place{shape, to.strides, to.offset};
    const TensorShape& whole = *outputs[to.operand].shape;
    values[to.operand] = is_reshape(place, whole) ? select(part, everything(whole))
                                                  : update(values[to.operand], part, place);
  }
  values.resize(outputs.size());
  return values;
}

Id Graph::view(Id base, const Selection& selection) {
  positions_of(selection, unquantized(desc(base)));
  return add({View{selection}, {base}, checked(desc(base).with_shape(selection.shape))});
}

Id Graph::update(Id base, Id value, const Selection& selection) {
  const TensorDesc whole = unquantized(desc(base));
  if (desc(value) != whole.with_shape(selection.shape)) {
    throw Error(invalid_value(kName, "expected to write ", whole.with_shape(selection.shape),
                              ", got ", desc(value)));
  }
  if (overlaps_itself(positions_of(selection, whole))) {
    throw Error(invalid_value(kName, "expected to write each element once, got strides ",
                              selection.strides, " for shape ", selection.shape));
  }
  return add({Update{selection}, {base, value}, whole.with_shape(whole.shape)});
}

Id Graph::reinterpret(Id value, DataType type, const QuantizationInfo& quantization) {
  const TensorDesc& from = desc(value);
  checked({{}, storage_type(type)});
  TensorShape shape = *from.shape;
  const auto old_size = static_cast<int64_t>(data_size_from_type(from.data_type));
  const auto new_size = static_cast<int64_t>(data_size_from_type(type));
  if (old_size != new_size) {
    if (shape.empty() || shape[shape.size() - 1] * old_size % new_size != 0) {
      throw Error(invalid_value(kName, "expected a last axis that holds whole elements of ", type,
                                ", got ", from));
    }
    shape[shape.size() - 1] = shape[shape.size() - 1] * old_size / new_size;
  }
  if (!is_data_type_quantized(type)) return add({Reinterpret{}, {value}, {shape, type}});
  check_quantization(kName, "a value", type, shape, quantization).throw_if_error();
  return add({Reinterpret{}, {value}, {shape, type, quantization}});
}

void Graph::remove_dead_values() {
  constexpr Id kDead = std::numeric_limits<Id>::max();
  std::vector<Id> places(size(), kDead);
  for (const std::vector<Id>* roots : {&inputs_, &outputs_}) {
    for (const Id id : *roots) places[id] = 0;
  }
  for (Id id = size(); id-- > 0;) {
    if (places[id] == kDead) continue;
    for (const Id input : vertices_[id].inputs) places[input] = 0;
  }
  Id count = 0;
  for (Id id = 0; id < size(); ++id) {
    if (places[id] == kDead) continue;
    for (Id& input : vertices_[id].inputs) input = places[input];
    if (count != id) vertices_[count] = std::move(vertices_[id]);
    places[id] = count++;
  }
  vertices_.erase(vertices_.begin() + count, vertices_.end());
  for (std::vector<Id>* roots : {&inputs_, &outputs_}) {
    for (Id& id : *roots) id = places[id];
  }
}

void Graph::set_outputs(std::vector<Id> outputs) {
  for (const Id output : outputs) unquantized(desc(output));
  outputs_ = std::move(outputs);
}

}  // namespace lanewise::graph
