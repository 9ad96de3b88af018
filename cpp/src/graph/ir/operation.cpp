#include "graph/ir/operation.h"

#include <algorithm>

#include "core/rules/promotion.h"
#include "kernels/elementwise/program.h"

namespace lanewise::graph {
namespace {

/// A power of integers must look for negative exponents before it computes.
bool checks_exponents(const Graph& graph, const Vertex& vertex, Op op) {
  if (op != Op::kPower || !is_integer(vertex.desc.data_type)) return false;
  const TensorDesc& exponent = graph.desc(vertex.inputs[1]);
  return is_signed_integer(exponent.data_type) && scalar_in(exponent).value_or(-1) < 0;
}

Selection transposed(const TensorShape& shape, const PerAxis<int64_t>& axes) {
  const Strides strides = everything(shape).strides;
  Selection selection;
  for (const int64_t axis : axes) {
    selection.shape.push_back(shape[axis]);
    selection.strides.push_back(strides[axis]);
  }
  return selection;
}

}  // namespace

std::optional<double> scalar_in(const TensorDesc& desc) {
  if (desc.value == nullptr || desc.value->info()->num_elements() != 1) return std::nullopt;
  return read_scalar(reinterpret_cast<const std::byte*>(desc.value->buffer()), desc.data_type);
}

Operation operation_of(const Graph& graph, const Vertex& vertex) {
  const auto* apply = std::get_if<Apply>(&vertex.op);
  if (apply == nullptr || apply->node.op().origin != Operator::Origin::kBuiltIn) return Unfused{};
  const Attributes attributes(*apply->node.primitive());
  const std::string& name = attributes.op();
  const DataType type = vertex.desc.data_type;
  if (name == "Quantize") return Quantize{};
  if (name == "Dequantize") return Dequantize{};
  const auto is_quantized = [&graph](Id id) {
    return is_data_type_quantized(graph.desc(id).data_type);
  };
  if (std::any_of(vertex.inputs.begin(), vertex.inputs.end(), is_quantized)) return Unfused{};

  if (const auto info = elementwise_of(attributes, type)) {
    const size_t arguments = vertex.inputs.size() + (info->parameter ? 1 : 0);
    const bool fuses =
        arguments == info_of(info->op).arity && !checks_exponents(graph, vertex, info->op);
    return fuses ? Operation(*info) : Unfused{};
  }
  if (name == "Astype") {
    return Cast{attributes.flag("saturate") ? ConvertPolicy::SATURATE : ConvertPolicy::WRAP};
  }
  const TensorShape& first = *graph.desc(vertex.inputs[0]).shape;
  if (name == "Select" && first != *vertex.desc.shape) return ChooseRows{};
  if (name == "Select" || name == "Where") return ElementwiseInfo{Op::kChoose, std::nullopt};
  if (name == "Reshape") return Rearrange{everything(*vertex.desc.shape)};
  if (name == "Transpose") return Rearrange{transposed(first, *attributes.integers("axes"))};
  if (name == "AddMulAdd") {
    return AddMulAdd{static_cast<size_t>(attributes.integer("axis")), activation_of(attributes)};
  }

  // What is left treats empty inputs in ways of its own.
  const auto is_empty = [&graph](Id id) { return count_of(*graph.desc(id).shape) == 0; };
  if (std::any_of(vertex.inputs.begin(), vertex.inputs.end(), is_empty)) return Unfused{};
  if (const auto info = reduction_of(attributes)) return *info;
  if (const auto info = normalization_of(attributes)) return *info;
  if (name != "Take") return Unfused{};
  size_t axis = 0;
  normalize_axis(name, attributes.integer("axis", 0), first.size(), axis).throw_if_error();
  return Take{axis};
}

std::optional<size_t> input_passed_on(const Graph& graph, const Vertex& vertex) {
  const auto is_everything = [&](const Selection& selection) {
    const TensorShape& base = *graph.desc(vertex.inputs[0]).shape;
    return selection.shape == base && is_reshape(selection, base);
  };
  const auto* view = std::get_if<View>(&vertex.op);
  const auto* update = std::get_if<Update>(&vertex.op);
  if (update != nullptr && is_everything(update->selection)) return 1;
  if (view != nullptr && is_everything(view->selection)) return 0;
  return std::nullopt;
}

std::optional<AxisSet> grouped_axes(const Operation& operation, size_t rank) {
  ReductionInfo info;
  if (const auto* reduction = std::get_if<ReductionInfo>(&operation)) {
    info = *reduction;
  } else if (const auto* normalization = std::get_if<NormalizationInfo>(&operation)) {
    info.axes = normalization->axes;
  } else {
    return std::nullopt;
  }
  AxisSet axes = 0;
  reduced_axes(info, rank, axes).throw_if_error();
  return axes;
}

Box box_to_compute(const Operation& operation, const TensorShape& input, const Box& result) {
  Box box = whole_box(input);
  const std::optional<AxisSet> axes = grouped_axes(operation, input.size());
  if (!axes) return box;
  const bool keeps_axes = result.size() == input.size();
  for (size_t axis = 0, kept = 0; axis < input.size(); ++axis) {
    if (!contains(*axes, axis)) box[axis] = result[keeps_axes ? axis : kept++];
  }
  return box;
}

}  // namespace lanewise::graph
