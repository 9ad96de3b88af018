#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "graph/ir/boxes.h"
#include "graph/ir/graph.h"
#include "lanewise/convert_policy.h"
#include "ops/family_infos.h"

namespace lanewise::graph {

/// Runs as it is, between fused passes; or is not a primitive at all.
struct Unfused {};
struct Cast {
  ConvertPolicy policy;
};
struct Quantize {};
struct Dequantize {};
struct AddMulAdd {
  size_t axis;
  ActivationLayerInfo activation;
};
/// Select with a condition that runs along the first axis.
struct ChooseRows {};
/// Reshape or Transpose.
struct Rearrange {
  Selection selection;
};
struct Take {
  size_t axis;
};

/// What fusion knows of a primitive.
using Operation = std::variant<Unfused, ElementwiseInfo, Cast, Quantize, Dequantize, AddMulAdd,
                               ChooseRows, Rearrange, ReductionInfo, NormalizationInfo, Take>;

/// The value of a constant with one element.
std::optional<double> scalar_in(const TensorDesc& desc);

Operation operation_of(const Graph& graph, const Vertex& vertex);

/// Which input has exactly the elements of a vertex that is not a primitive, if any does.
std::optional<size_t> input_passed_on(const Graph& graph, const Vertex& vertex);

/// The axes of its first input that a reduction or a normalisation works along; else nothing.
std::optional<AxisSet> grouped_axes(const Operation& operation, size_t rank);

/// The box of its first input that an operation needs, to give this box of its result.
Box box_to_compute(const Operation& operation, const TensorShape& input, const Box& result);

/// Whether each element of the result comes from the same position of the broadcast inputs.
inline bool is_elementwise(const Operation& operation) {
  return std::holds_alternative<ElementwiseInfo>(operation) ||
         std::holds_alternative<Cast>(operation) || std::holds_alternative<Quantize>(operation) ||
         std::holds_alternative<Dequantize>(operation);
}

}  // namespace lanewise::graph
