#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "core/quantization.h"
#include "graph/builder.h"
#include "graph/demand.h"
#include "graph/patterns.h"
#include "graph/reducer.h"

namespace lanewise::graph {

/// The vertex that fusion has come to, and what it has made of those before.
struct Site {
  const TensorShape& shape() const { return *vertex.desc.shape; }
  DataType type() const { return storage_type(vertex.desc.data_type); }
  Deferred& operand(size_t index) const { return values[vertex.inputs[index]]; }
  Terms& terms() const { return builder.terms(); }

  const Graph& graph;
  const Vertex& vertex;
  const Operation& operation;
  const Demand& demand;
  Builder& builder;
  Reducer& reducer;
  std::vector<Deferred>& values;
  /// To be filled if the vertex may have several.
  std::vector<Deferred>& outputs;
};

// Each gives the value of a vertex with this operation.

Deferred lower(const Site& at, const ElementwiseInfo& info);
Deferred lower(const Site& at, const Cast& cast);
Deferred lower(const Site& at, Quantize op);
Deferred lower(const Site& at, Dequantize op);
Deferred lower(const Site& at, const AddMulAdd& info);
Deferred lower(const Site& at, ChooseRows op);
Deferred lower(const Site& at, const Rearrange& rearrange);
Deferred lower(const Site& at, const ReductionInfo& info);
Deferred lower(const Site& at, const NormalizationInfo& info);
Deferred lower(const Site& at, const Take& take);
Deferred lower(const Site& at, Unfused op);

/// Runs an operator or a function of the host's on whole tensors, and gives its first output.
Deferred call(const Site& at, std::variant<Apply, HostCall> callee,
              const std::vector<TensorDesc>& outputs);
/// Nothing unless the rows are long and contiguous. The steps that this replaces go unread.
std::optional<Deferred> standardize(const Site& at, const WrittenLayerNorm& written);

}  // namespace lanewise::graph
