#include "graph/fusion.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/quantization.h"
#include "graph/builder.h"
#include "graph/demand.h"
#include "graph/patterns.h"
#include "graph/reducer.h"
#include "lanewise/tensor.h"
#include "ukernels/normalize.h"

namespace lanewise::graph {
namespace {

// In additions: what it costs to store an element and load it again, and to run one more step.
constexpr double kCostOfKeeping = 4;
constexpr double kCostOfAStep = 4096;

/// A shape that has `extent` along one of `rank` axes.
TensorShape along(size_t axis, size_t rank, int64_t extent) {
  TensorShape shape = TensorShape::filled(rank, 1);
  shape[axis] = extent;
  return shape;
}

/// Visits a graph's values in order, and makes a Deferred of each.
class Fusion {
 public:
  Fusion(const Graph& graph, const std::vector<TensorInfo>& inputs,
         const std::vector<TensorInfo>& outputs)
      : graph_(graph), reducer_(builder_), values_(graph.size()) {
    for (const TensorInfo& info : inputs)
      inputs_.push_back(builder_.add_buffer(Buffer::Kind::kInput, info));
    for (const TensorInfo& info : outputs)
      outputs_.push_back(builder_.add_buffer(Buffer::Kind::kOutput, info));
    for (Id id = 0; id < graph.size(); ++id) operations_.push_back(operation_of(graph, graph[id]));
    demands_ = demands_of(graph, operations_, outputs_);
  }

  Schedule run() {
    for (id_ = 0; id_ < graph_.size(); ++id_) {
      Deferred& value = values_[id_];
      value = std::visit([this](const auto& op) { return lower(op); }, vertex().op);
      value.home = demand().home;
      value.needed = demand().needed;
      if (is_worth_keeping(value)) builder_.keep_needed(value);
      // A loop of writes would otherwise hold each list of pieces that it went through.
      for (const Id input : vertex().inputs) {
        if (demands_[input].last_user == id_ && values_[input].pieces.size() > 1)
          values_[input] = {};
      }
    }
    std::vector<Builder::Store> stores;
    for (size_t index = 0; index < outputs_.size(); ++index) {
      const Access& place = outputs_[index];
      if (!builder_.is_filled(place.buffer))
        stores.emplace_back(values_[graph_.outputs()[index]], place);
    }
    builder_.store(stores);
    return builder_.finish();
  }

 private:
  const Vertex& vertex() const { return graph_[id_]; }
  const Demand& demand() const { return demands_[id_]; }
  const TensorShape& shape() const { return *vertex().desc.shape; }
  DataType type() const { return storage_type(vertex().desc.data_type); }
  Deferred& operand(size_t index) { return values_[vertex().inputs[index]]; }
  Terms& terms() { return builder_.terms(); }

  bool is_worth_keeping(const Deferred& value) const {
    if (demand().repeats == 0) return false;
    const double wasted = (demand().repeats - 1) * static_cast<double>(builder_.cost_of(value));
    return wasted > (value.home ? 0 : kCostOfKeeping) &&
           wasted * static_cast<double>(count_of(value.shape)) > kCostOfAStep;
  }

  // --- Vertices ---

  Deferred lower(const Input& input) {
    return builder_.load(inputs_[input.index], shape(), type());
  }
  Deferred lower(const Constant& constant) { return builder_.constant(constant.tensor); }
  Deferred lower(Empty /*op*/) { return deferred(shape(), type(), terms().literal(0.0, type())); }
  Deferred lower(const View& view) { return builder_.view(operand(0), view.selection); }
  Deferred lower(const Update& update) {
    return builder_.update(operand(0), operand(1), update.selection);
  }
  Deferred lower(Contiguous /*op*/) { return operand(0); }
  Deferred lower(const HostCall& host) { return call(host, host.outputs); }
  Deferred lower(const LaterOutput& later) {
    return later_outputs_.at(vertex().inputs[0]).at(later.index);
  }
  Deferred lower(const Apply& /*op*/) {
    return std::visit([this](const auto& operation) { return lower(operation); }, operations_[id_]);
  }

  Deferred lower(Reinterpret /*op*/) {
    Deferred& x = operand(0);
    if (x.type == type()) return x;
    if (x.pieces.empty()) return {shape(), type(), {}, {}, {}};
    const bool resizes = x.shape != shape();
    Access access = builder_.keep_exactly(x, resizes);
    if (resizes) access.strides = access_to(access.buffer, TensorInfo(shape(), type())).strides;
    access.type = type();
    return builder_.load(access, shape(), type());
  }

  // --- Primitives that work element by element ---

  Deferred lower(const ElementwiseInfo& info) {
    if (const auto written = layer_norm_ending_in(graph_, vertex())) {
      if (auto standardized = standardize(*written)) return std::move(*standardized);
    }
    std::vector<Deferred*> operands;
    for (size_t index = 0; index < vertex().inputs.size(); ++index)
      operands.push_back(&operand(index));
    Deferred parameter;
    if (info.parameter) {
      parameter = builder_.scalar(*info.parameter, compute_type_for(type()));
      operands.push_back(&parameter);
    }
    return builder_.apply(info.op, operands, shape());
  }

  Deferred lower(const Cast& cast) { return builder_.cast(operand(0), type(), cast.policy); }
  Deferred lower(const Rearrange& rearrange) {
    return builder_.view(operand(0), rearrange.selection);
  }

  /// A vector, as an operand that runs along one axis of this vertex.
  Deferred vector_along(Deferred& vector, size_t axis) {
    return builder_.view(vector, everything(along(axis, shape().size(), count_of(vector.shape))));
  }

  Deferred lower(ChooseRows /*op*/) {
    Deferred condition = vector_along(operand(0), 0);
    return builder_.apply(Op::kChoose, {&condition, &operand(1), &operand(2)}, shape());
  }

  template <class T>
  Deferred parameters(std::vector<T> values, DataType data_type, std::optional<size_t> axis) {
    const auto count = static_cast<int64_t>(values.size());
    Tensor tensor(
        TensorInfo(axis ? along(*axis, shape().size(), count) : TensorShape(), data_type));
    if (count == 0) return {tensor.info()->tensor_shape(), data_type, {}, {}, {}};
    tensor.import_memory(values.data(), values.size() * sizeof(T));
    return builder_.constant(MakeValue(tensor));
  }

  Deferred with_parameters(const QuantizationInfo& quantization, const Builder::Combine& combine) {
    Deferred scale = parameters(quantization.scale(), DataType::F32, quantization.axis());
    Deferred zero_point = parameters(quantization.offset(), DataType::S32, quantization.axis());
    return builder_.combine({&operand(0), &scale, &zero_point}, shape(), type(), combine);
  }

  Deferred lower(Quantize /*op*/) {
    return with_parameters(vertex().desc.quantization, [this](const std::vector<TermId>& in) {
      return terms().quantize(terms().cast(in[0], operand(0).type), in[1], in[2], type());
    });
  }

  Deferred lower(Dequantize /*op*/) {
    return with_parameters(graph_.desc(vertex().inputs[0]).quantization,
                           [this](const std::vector<TermId>& in) {
                             return terms().cast(terms().dequantize(in[0], in[1], in[2]), type());
                           });
  }

  Deferred lower(const AddMulAdd& info) {
    const DataType wide = compute_type_for(type());
    Deferred sum = builder_.apply(Op::kAdd, {&operand(0), &operand(1)}, shape());
    Deferred mul = vector_along(operand(2), info.axis);
    Deferred add = vector_along(operand(3), info.axis);
    Deferred result =
        builder_.combine({&sum, &mul, &add}, shape(), type(), [&](const std::vector<TermId>& in) {
          const TermId scaled = terms().apply(Op::kMultiply, wide, {in[0], in[1]});
          return terms().activate(info.activation, terms().apply(Op::kAdd, wide, {scaled, in[2]}));
        });
    later_outputs_[id_] = {result, sum};
    return result;
  }

  // --- Primitives that need their operands in memory ---

  Deferred lower(Unfused /*op*/) {
    const auto& apply = std::get<Apply>(vertex().op);
    return call(apply, apply.inferred->outputs);
  }

  Deferred call(std::variant<Apply, HostCall> callee, const std::vector<TensorDesc>& outputs) {
    CallWork work{std::move(callee), outputs};
    std::vector<Access> accesses;
    std::vector<Deferred>& results = later_outputs_[id_];
    for (const TensorDesc& output : outputs) {
      const DataType stored = storage_type(output.data_type);
      accesses.push_back(builder_.place_for(results.empty() ? demand().home : std::nullopt,
                                            *output.shape, stored));
      results.push_back(builder_.load(accesses.back(), *output.shape, stored));
    }
    for (const Id input : vertex().inputs) {
      accesses.push_back(builder_.keep_exactly(values_[input]));
      work.descs.push_back(graph_.desc(input).with_shape(values_[input].shape));
    }
    builder_.add_step({std::move(work), {}, 0, std::move(accesses), outputs.size()});
    return results[0];
  }

  /// Calls `compute(x, home)` on as much of the first operand as the needed results depend on.
  template <class Compute>
  Deferred compute_needed(Compute compute) {
    if (!demand().needed) return compute(operand(0), shape(), demand().home);
    Box box = box_to_compute(operations_[id_], operand(0).shape, *demand().needed);
    Deferred part = cropped(terms(), operand(0), box);
    if (std::holds_alternative<ReductionInfo>(operations_[id_])) box = *demand().needed;
    return embedded(terms(), compute(part, shape_of(box), std::nullopt), box, shape());
  }

  Deferred lower(const ReductionInfo& info) {
    const AxisSet axes = *grouped_axes(info, operand(0).shape.size());
    // What lies in memory has no chain to fuse, and the eager kernel is made for long reductions.
    const Access* stored = builder_.stored(operand(0));
    if (stored != nullptr && stored->type == operand(0).type && !demand().needed &&
        !groups_suit_a_tile(builder_, operand(0), axes)) {
      return lower(Unfused{});
    }
    return compute_needed(
        [&](Deferred& x, const TensorShape& result_shape, std::optional<Access> home) {
          Deferred result;
          if (gives_index(info.op) && !info.axes) {
            Deferred flat = builder_.view(x, everything({count_of(x.shape)}));
            result = reducer_.reduce(info, flat, 1, type(), std::nullopt);
          } else {
            const TensorShape kept = collapsed(x.shape, axes);
            if (home) home = home->through(*axis_map_of(everything(kept), result_shape));
            result = reducer_.reduce(info, x, axes, type(), home);
          }
          return builder_.view(result, everything(result_shape));
        });
  }

  Deferred lower(const NormalizationInfo& info) {
    const AxisSet axes = *grouped_axes(info, shape().size());
    if (!groups_fit_a_tile(builder_, operand(0), axes)) return lower(Unfused{});
    return compute_needed(
        [&](Deferred& x, const TensorShape& part, const std::optional<Access>& home) {
          std::vector<Access> accesses{{}, builder_.keep(x)};
          DataType types[] = {accesses[1].type, DataType::UNKNOWN, DataType::UNKNOWN};
          for (size_t index = 1; index < vertex().inputs.size(); ++index) {
            accesses.push_back(on_group_axes(operand(index), axes));
            types[index] = accesses.back().type;
          }
          DataType computed = DataType::UNKNOWN;
          normalization_type(info.op, types[0], types[1], types[2], computed).throw_if_error();
          const Access place = accesses[0] =
              builder_.place_for(home, part, computed, accesses[1].strides);
          builder_.add_step({info, part, axes, std::move(accesses), 1});
          return builder_.load(place, part, type());
        });
  }

  /// Nothing unless the rows are long and contiguous. The steps that this replaces go unread.
  std::optional<Deferred> standardize(const WrittenLayerNorm& written) {
    const size_t last = shape().size() - 1;
    const AxisSet axes = AxisSet{1} << last;
    Deferred& x = values_[written.x];
    const auto is_gone = [this](std::optional<Id> id) { return id && values_[*id].pieces.empty(); };
    if (is_gone(written.x) || is_gone(written.weight) || shape()[last] < ukernels::kOverlappedRow ||
        demand().needed || !groups_fit_a_tile(builder_, x, axes)) {
      return std::nullopt;
    }
    std::vector<Access> accesses{builder_.keep(x)};
    for (const std::optional<Id>& row : {written.weight, written.bias}) {
      if (row) accesses.push_back(on_group_axes(values_[*row], axes));
    }
    const auto has_rows = [last](const Access& access) {
      return access.strides[last] == access.element_size();
    };
    if (!std::all_of(accesses.begin(), accesses.end(), has_rows)) return std::nullopt;
    const std::optional<Access>& home = demand().home;
    const Access place =
        builder_.place_for(home && has_rows(*home) ? home : std::nullopt, shape(), type());
    accesses.insert(accesses.begin(), place);
    const StandardizeWork work{written.epsilon, written.weight.has_value(),
                               written.bias.has_value()};
    builder_.add_step({work, shape(), axes, std::move(accesses), 1});
    return builder_.load(place, shape(), type());
  }

  /// A weight or a bias, which broadcasts to a group, by the positions of all the groups.
  Access on_group_axes(Deferred& value, AxisSet axes) {
    Access access = builder_.keep(value);
    const Strides own = std::exchange(access.strides, Strides::filled(shape().size(), 0));
    for (size_t axis = shape().size(), left = own.size(); axis-- > 0 && left > 0;) {
      if (contains(axes, axis)) access.strides[axis] = own[--left];
    }
    return access;
  }

  Deferred lower(const Take& take) {
    const Access table = builder_.keep(operand(0));
    const Access indices = builder_.keep(operand(1));
    const size_t index_rank = indices.strides.size();
    const Access place = builder_.place_for(demand().home, shape(), table.type);
    std::vector<Access> accesses{place, table, indices};
    accesses[1].strides = accesses[2].strides = Strides::filled(shape().size(), 0);
    for (size_t axis = 0; axis < shape().size(); ++axis) {
      if (axis >= take.axis && axis < take.axis + index_rank) {
        accesses[2].strides[axis] = indices.strides[axis - take.axis];
      } else {
        accesses[1].strides[axis] = table.strides[axis < take.axis ? axis : axis + 1 - index_rank];
      }
    }
    const TakeWork work{take.axis, index_rank, operand(0).shape[take.axis],
                        table.strides[take.axis]};
    builder_.add_step({work, shape(), 0, std::move(accesses), 1});
    return builder_.load(place, shape(), type());
  }

  const Graph& graph_;
  Builder builder_;
  Reducer reducer_;
  std::vector<Access> inputs_;
  std::vector<Access> outputs_;
  std::vector<Operation> operations_;
  std::vector<Demand> demands_;
  std::vector<Deferred> values_;
  std::unordered_map<Id, std::vector<Deferred>> later_outputs_;
  Id id_ = 0;
};

}  // namespace

Schedule fuse(const Graph& graph, const std::vector<TensorInfo>& inputs,
              const std::vector<TensorInfo>& outputs) {
  return Fusion(graph, inputs, outputs).run();
}

}  // namespace lanewise::graph
