#include "graph/passes/simplify.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>

#include "core/rules/promotion.h"
#include "graph/ir/operation.h"
#include "graph/passes/patterns.h"
#include "ops/common/built_in.h"
#include "ops/run/node_for.h"
#include "ops/run/weak_numbers.h"
#include "registry/call.h"
#include "registry/fingerprint.h"

namespace lanewise::graph {
namespace {

/// Copies a graph through `add(copy, id, vertex)`, which is given each vertex with its inputs
/// renumbered, and returns the value that stands for it.
template <class Add>
Graph rewrite(const Graph& graph, Add add) {
  Graph copy(graph.context());
  copy.reserve(graph.size());
  std::vector<Id> renumbered(graph.size());
  for (Id id = 0; id < graph.size(); ++id) {
    Vertex vertex = graph[id];
    for (Id& input : vertex.inputs) input = renumbered[input];
    copy.set_origin(vertex.origin);
    renumbered[id] = add(copy, id, std::move(vertex));
  }
  std::vector<Id> outputs = graph.outputs();
  for (Id& output : outputs) output = renumbered[output];
  copy.set_outputs(std::move(outputs));
  return copy;
}

/// Whether casting the promoted inputs to their common type first changes nothing. Comparisons and
/// float functions have finer rules.
bool computes_in_common_type(const Graph& graph, const Vertex& vertex) {
  if (vertex.inputs.size() != 2 || !operation_of(graph, vertex).is_elementwise) return false;
  const std::optional<Op> op = elementwise_op_of(std::get<Apply>(vertex.op).node.op());
  return op && info_of(*op).rule == TypeRule::kAnyType;
}

void promote(Graph& graph, Vertex& vertex) {
  const Node& node = std::get<Apply>(vertex.op).node;
  std::vector<Signature> signature(vertex.inputs.size());
  for (const size_t index : node.op().promoted_input_indexes) signature[index].type_group = 0;
  const PrimitivePtr function = node.primitive()->Clone();
  function->set_signatures(signature);
  const std::vector<TensorDesc> promoted =
      signed_arguments({function->name(), function}, graph.descs_of(vertex.inputs));
  for (size_t i = 0; i < promoted.size(); ++i) {
    Id& input = vertex.inputs[i];
    if (promoted[i].data_type == graph.desc(input).data_type) continue;
    input =
        graph.apply(built_in_primitive("Astype", {{"dtype", promoted[i].data_type}}), {input})[0];
  }
}

bool is_worth_folding(const Graph& graph, const Vertex& vertex) {
  const auto* apply = std::get_if<Apply>(&vertex.op);
  if (apply == nullptr || apply->inferred->outputs.size() != 1) return false;
  int64_t most_elements = 1;
  // A wider type is harmless while the result stays in L1.
  size_t most_bytes = size_t{16} << 10;
  for (const Id input : vertex.inputs) {
    const ITensor* value = graph.desc(input).value;
    if (value == nullptr) return false;
    most_elements = std::max(most_elements, value->info()->num_elements());
    most_bytes = std::max(most_bytes, value->info()->total_size());
  }
  // Any other operator may have a state, also inside a wrapper.
  if (apply->node.op().origin != Operator::Origin::kBuiltIn)
    return apply->node.primitive()->is_const_prim();
  const TensorInfo result = vertex.desc.to_info();
  return result.num_elements() <= most_elements && result.total_size() <= most_bytes;
}

Id fold(Graph& graph, const Vertex& vertex) {
  const auto& apply = std::get<Apply>(vertex.op);
  Tensor result(vertex.desc.to_info());
  result.allocate();
  Call(apply.node.clone(), graph.descs_of(vertex.inputs), graph.context(), apply.inferred)
      .run({&result});
  return graph.borrow(std::make_shared<ConstantTensor>(std::move(result)));
}

/// Equal for two vertices only if their values are; empty for one that must stay apart.
std::string identity_of(const Vertex& vertex) {
  Fingerprint key(Fingerprint::kEnoughToHash);
  const auto add_selection = [&key](const Selection& selection) {
    for (const int64_t stride : selection.strides) key.add_number(stride);
    key.add_number(selection.offset);
  };
  key.add_number(vertex.op.index());
  key.add(vertex.desc);
  key.add_number(vertex.inputs.size());
  for (const Id input : vertex.inputs) key.add_number(input);
  if (const auto* apply = std::get_if<Apply>(&vertex.op)) {
    // A custom operator may have a state, or draw random numbers.
    if (apply->node.op().origin != Operator::Origin::kBuiltIn) return {};
    key.add_text(apply->node.op().name);
    key.add(apply->node.primitive()->attrs());
  }
  if (const auto* constant = std::get_if<Constant>(&vertex.op)) {
    if (vertex.desc.value == nullptr) key.add_number(constant->tensor->serial());
  }
  if (const auto* later = std::get_if<LaterOutput>(&vertex.op)) key.add_number(later->index);
  if (const auto* view = std::get_if<View>(&vertex.op)) add_selection(view->selection);
  if (const auto* update = std::get_if<Update>(&vertex.op)) add_selection(update->selection);
  const bool is_unique = std::holds_alternative<Input>(vertex.op);
  return key.is_complete() && !is_unique ? key.bytes() : std::string();
}

/// Evaluates what depends on constants alone, unless that takes more memory than they do.
Graph fold_constants(const Graph& graph) {
  return rewrite(graph, [](Graph& copy, Id /*id*/, Vertex vertex) {
    return is_worth_folding(copy, vertex) ? fold(copy, vertex) : copy.add(std::move(vertex));
  });
}

Graph merge_equal_values(const Graph& graph) {
  std::unordered_map<std::string, Id> seen;
  return rewrite(graph, [&seen](Graph& copy, Id /*id*/, Vertex vertex) {
    std::string identity = identity_of(vertex);
    if (identity.empty()) return copy.add(std::move(vertex));
    const auto [entry, is_new] = seen.try_emplace(std::move(identity));
    if (is_new) entry->second = copy.add(std::move(vertex));
    return entry->second;
  });
}

/// A softmax that is written out becomes the built-in, unless its exponentials have another use.
Graph recognize_softmax(const Graph& graph) {
  std::vector<size_t> uses(graph.size());
  for (Id id = 0; id < graph.size(); ++id) {
    for (const Id input : graph[id].inputs) ++uses[input];
  }
  for (const Id output : graph.outputs()) ++uses[output];
  return rewrite(graph, [&](Graph& copy, Id id, Vertex vertex) {
    const std::optional<WrittenSoftmax> found = softmax_ending_in(copy, vertex);
    if (!found || uses[graph[id].inputs[0]] > 2) return copy.add(std::move(vertex));
    return copy.apply(built_in_primitive("Softmax", {{"axis", found->axis}}), {found->x})[0];
  });
}

}  // namespace

Graph promote_inputs(const Graph& graph) {
  return rewrite(graph, [](Graph& copy, Id /*id*/, Vertex vertex) {
    const auto differs = [&](Id input) {
      return copy.desc(input).data_type != vertex.desc.data_type;
    };
    if (std::any_of(vertex.inputs.begin(), vertex.inputs.end(), differs) &&
        computes_in_common_type(copy, vertex)) {
      promote(copy, vertex);
    }
    return copy.add(std::move(vertex));
  });
}

Graph simplify(const Graph& graph) {
  const Graph merged = merge_equal_values(fold_constants(promote_inputs(graph)));
  Graph simple = recognize_softmax(merged);
  simple.remove_dead_values();
  return simple;
}

}  // namespace lanewise::graph
