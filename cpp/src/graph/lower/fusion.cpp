#include "graph/lower/fusion.h"

#include <utility>

#include "graph/lower/lowering_context.h"
#include "graph/lower/written_layer_norm.h"

namespace lanewise::graph {
namespace {

// In additions: what it costs to store an element and load it again, and to run one more step.
constexpr double kCostOfKeeping = 4;
constexpr double kCostOfAStep = 4096;

bool is_worth_keeping(const LoweringContext& at, const LazyTensor& value) {
  if (at.use_info.ends_epilogue && !value.home) return true;
  if (at.use_info.repeats == 0) return false;
  // It will be stored anyway. Its views then share that memory, so that `y.T @ y` is seen to be
  // symmetric.
  if (at.use_info.is_passed_to_call) return true;
  const double wasted = (at.use_info.repeats - 1) * static_cast<double>(at.builder.cost_of(value));
  return wasted > (value.home ? 0 : kCostOfKeeping) &&
         wasted * static_cast<double>(count_of(value.shape)) > kCostOfAStep;
}

/// Gives the value of each kind of vertex.
struct VertexVisitor {
  LazyTensor operator()(const Input& input) const {
    return at.builder.load(inputs[input.index], at.shape());
  }
  LazyTensor operator()(const Constant& constant) const {
    return at.builder.constant(constant.tensor);
  }
  LazyTensor operator()(Empty /*op*/) const {
    return lazy_tensor(at.shape(), at.type(), at.exprs().literal(0.0, at.type()));
  }
  LazyTensor operator()(const View& view) const {
    at.builder.keep_if_large(at.operand(0));
    return at.builder.view(at.operand(0), view.selection);
  }
  LazyTensor operator()(const Update& update) const {
    at.builder.keep_if_large(at.operand(0));
    at.builder.keep_if_large(at.operand(1));
    return at.builder.update(at.operand(0), at.operand(1), update.selection);
  }

  LazyTensor operator()(const LaterOutput& later) const {
    return outputs[at.vertex.inputs[0]][later.index];
  }
  LazyTensor operator()(const Apply& /*op*/) const {
    if (auto pattern = lower_written_layer_norm(at)) return std::move(*pattern);
    return at.operation.lower ? at.operation.lower(at) : at.call();
  }

  LazyTensor operator()(Reinterpret /*op*/) const {
    LazyTensor& x = at.operand(0);
    if (x.type == at.type()) return x;
    if (x.pieces.empty()) return {at.shape(), at.type(), {}, {}, {}};
    const bool resizes = x.shape != at.shape();
    Access access = resizes ? at.builder.keep_dense(x) : at.builder.keep(x);
    access.type = at.type();
    if (resizes)
      access.strides = access_to(access.buffer, TensorInfo(at.shape(), at.type())).strides;
    return at.builder.load(access, at.shape());
  }

  const LoweringContext& at;
  const std::vector<Access>& inputs;
  const std::vector<std::vector<LazyTensor>>& outputs;
};

std::vector<Access> add_buffers(Builder& builder, Buffer::Kind kind,
                                const std::vector<TensorInfo>& infos) {
  std::vector<Access> accesses;
  accesses.reserve(infos.size());
  for (const TensorInfo& info : infos) accesses.push_back(builder.add_buffer(kind, info));
  return accesses;
}

}  // namespace

Schedule fuse(const Graph& graph, const std::vector<TensorInfo>& inputs,
              const std::vector<TensorInfo>& outputs, const std::vector<Overlap>& overlaps) {
  Builder builder(graph.size());

  const std::vector<Access> sources = add_buffers(builder, Buffer::Kind::kInput, inputs);
  const std::vector<Access> places = add_buffers(builder, Buffer::Kind::kOutput, outputs);
  for (const Overlap& overlap : overlaps)
    builder.add_overlap(sources[overlap.input].buffer, places[overlap.output].buffer,
                        overlap.offset);
  std::vector<Operation> operations;
  operations.reserve(graph.size());
  for (Id id = 0; id < graph.size(); ++id) operations.push_back(operation_of(graph, graph[id]));
  const std::vector<UseInfo> use_infos = use_infos_of(graph, operations, places);

  std::vector<LazyTensor> values(graph.size());
  std::vector<std::vector<LazyTensor>> outputs_of(graph.size());
  for (Id id = 0; id < graph.size(); ++id) {
    const LoweringContext at{graph,   graph[id], operations[id], use_infos[id],
                             builder, values,    outputs_of[id]};
    builder.exprs().set_origin(at.vertex.origin);
    const std::optional<size_t> same = input_passed_on(graph, at.vertex);
    LazyTensor& value = values[id] =
        same ? at.operand(*same) : std::visit(VertexVisitor{at, sources, outputs_of}, at.vertex.op);
    value.origin = at.vertex.origin;
    value.home = at.use_info.home;
    value.needed = at.use_info.needed;
    if (is_worth_keeping(at, value)) builder.keep_needed(value);
    builder.release_temporaries(value);
    // A loop of writes would otherwise hold each list of pieces that it went through.
    for (const Id input : at.vertex.inputs) {
      if (use_infos[input].last_user == id && values[input].pieces.size() > 1) values[input] = {};
    }
  }

  std::vector<Builder::Store> stores;
  // The later an input is overwritten, the fewer of its readers are still to come.
  for (const bool overwrites : {false, true}) {
    for (size_t index = 0; index < places.size(); ++index) {
      const BufferId output = places[index].buffer;
      if (builder.is_filled(output) || builder.overlaps_an_input(output) != overwrites) continue;
      const LazyTensor& value = values[graph.outputs()[index]];
      if (!builder.store_by_patching(value, places[index]))
        stores.emplace_back(value, places[index]);
    }
  }
  builder.store(stores);
  return builder.finish();
}

}  // namespace lanewise::graph
