#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "core/tensor/quantization.h"
#include "graph/lower/builder.h"
#include "graph/lower/reducer.h"
#include "graph/lower/use_info.h"
#include "graph/passes/patterns.h"

namespace lanewise::graph {

/// The vertex that fusion has come to, and what it has made of those before.
struct LoweringContext {
  const TensorShape& shape() const { return *vertex.desc.shape; }
  DataType type() const { return storage_type(vertex.desc.data_type); }
  LazyTensor& operand(size_t index) const { return values[vertex.inputs[index]]; }
  ExprPool& exprs() const { return builder.exprs(); }

  const Graph& graph;
  const Vertex& vertex;
  const Operation& operation;
  const UseInfo& use_info;
  Builder& builder;
  Reducer& reducer;
  std::vector<LazyTensor>& values;
  /// To be filled if the vertex may have several.
  std::vector<LazyTensor>& outputs;
};

// Each gives the value of a vertex with this operation.

LazyTensor lower(const LoweringContext& at, const ElementwiseInfo& info);
LazyTensor lower(const LoweringContext& at, const Cast& cast);
LazyTensor lower(const LoweringContext& at, Quantize op);
LazyTensor lower(const LoweringContext& at, Dequantize op);
LazyTensor lower(const LoweringContext& at, const AddMulAdd& info);
LazyTensor lower(const LoweringContext& at, ChooseRows op);
LazyTensor lower(const LoweringContext& at, const Rearrange& rearrange);
LazyTensor lower(const LoweringContext& at, const ReductionInfo& info);
LazyTensor lower(const LoweringContext& at, const NormalizationInfo& info);
LazyTensor lower(const LoweringContext& at, const Take& take);
LazyTensor lower(const LoweringContext& at, Unfused op);

/// Runs an operator or a function of the host's on whole tensors, and gives its first output.
LazyTensor call(const LoweringContext& at, std::variant<Apply, HostCall> callee,
                const std::vector<TensorDesc>& outputs);
/// Nothing unless the rows are long and contiguous. The steps that this replaces go unread.
std::optional<LazyTensor> standardize(const LoweringContext& at, const WrittenLayerNorm& written);

}  // namespace lanewise::graph
