// The primitives that need their operands in memory, and so become steps.

#include <algorithm>
#include <utility>

#include "graph/lower/lowering_context.h"
#include "ukernels/normalize/normalize.h"

namespace lanewise::graph {
namespace {

/// Calls `compute(x, home)` on as much of the first operand as the needed results depend on.
template <class Compute>
LazyTensor compute_needed(const LoweringContext& at, Compute compute) {
  if (!at.use_info.needed) return compute(at.operand(0), at.shape(), at.use_info.home);
  Box box = box_to_compute(at.operation, at.operand(0).shape, *at.use_info.needed);
  LazyTensor part = cropped(at.exprs(), at.operand(0), box);
  if (std::holds_alternative<ReductionInfo>(at.operation)) box = *at.use_info.needed;
  return embedded(at.exprs(), compute(part, shape_of(box), std::nullopt), box, at.shape());
}

/// A weight or a bias, which broadcasts to a group, by the positions of all the groups.
Access on_group_axes(const LoweringContext& at, LazyTensor& value, AxisSet axes) {
  Access access = at.builder.keep(value);
  const Strides own = std::exchange(access.strides, Strides::filled(at.shape().size(), 0));
  for (size_t axis = at.shape().size(), left = own.size(); axis-- > 0 && left > 0;) {
    if (contains(axes, axis)) access.strides[axis] = own[--left];
  }
  return access;
}

bool has_rows(const Access& access) { return access.strides.end()[-1] == access.element_size(); }

/// Whether a softmax can do without its kernel, whose micro-kernel it would only call.
bool is_softmax_of_long_rows(const Step& step, Normalization op) {
  // The kernel may cut longer rows, and the two must give the same bits.
  constexpr int64_t kLongestRowBytes = 8192;
  const Access& result = step.accesses[0];
  const Access& x = step.accesses[1];
  const int64_t length = step.shape.end()[-1];
  return op == Normalization::kSoftmax &&
         step.whole_axes == AxisSet{1} << (step.shape.size() - 1) && x.type == result.type &&
         !is_half(x.type) && has_rows(x) && has_rows(result) &&
         length >= ukernels::kOverlappedRow && length * x.element_size() <= kLongestRowBytes;
}

}  // namespace

LazyTensor lower(const LoweringContext& at, Unfused /*op*/) {
  const auto& apply = std::get<Apply>(at.vertex.op);
  return call(at, apply, apply.inferred->outputs);
}

LazyTensor call(const LoweringContext& at, std::variant<Apply, HostCall> callee,
                const std::vector<TensorDesc>& outputs) {
  CallWork work{std::move(callee), outputs};
  std::vector<Access> accesses;
  std::vector<LazyTensor>& results = at.outputs;
  for (const TensorDesc& output : outputs) {
    const DataType stored = storage_type(output.data_type);
    accesses.push_back(at.builder.place_for(results.empty() ? at.use_info.home : std::nullopt,
                                            *output.shape, stored));
    results.push_back(at.builder.load(accesses.back(), *output.shape));
  }
  for (const Id input : at.vertex.inputs) {
    accesses.push_back(at.builder.keep(at.values[input]));
    work.descs.push_back(at.graph.desc(input).with_shape(at.values[input].shape));
  }
  at.builder.add_step({std::move(work), {}, 0, std::move(accesses), outputs.size()});
  return results[0];
}

LazyTensor lower(const LoweringContext& at, const ReductionInfo& info) {
  const AxisSet axes = *grouped_axes(info, at.operand(0).shape.size());
  // What lies in memory has no chain to fuse, and the eager kernel is made for long reductions.
  if (at.builder.stored(at.operand(0)) != nullptr && !at.use_info.needed &&
      !groups_suit_a_tile(at.builder, at.operand(0), axes)) {
    return lower(at, Unfused{});
  }
  return compute_needed(
      at, [&](LazyTensor& x, const TensorShape& result_shape, std::optional<Access> home) {
        LazyTensor result;
        if (gives_index(info.op) && !info.axes) {
          LazyTensor flat = at.builder.view(x, everything({count_of(x.shape)}));
          result = at.reducer.reduce(info, flat, 1, at.type(), std::nullopt);
        } else {
          const TensorShape kept = collapsed(x.shape, axes);
          if (home) home = home->through(*axis_map_of(everything(kept), result_shape));
          result = at.reducer.reduce(info, x, axes, at.type(), home);
        }
        return at.builder.view(result, everything(result_shape));
      });
}

LazyTensor lower(const LoweringContext& at, const NormalizationInfo& info) {
  const AxisSet axes = *grouped_axes(info, at.shape().size());
  if (!groups_fit_a_tile(at.builder, at.operand(0), axes)) return lower(at, Unfused{});
  return compute_needed(
      at, [&](LazyTensor& x, const TensorShape& part, const std::optional<Access>& home) {
        std::vector<Access> accesses{{}, at.builder.keep(x)};
        for (size_t index = 1; index < at.vertex.inputs.size(); ++index)
          accesses.push_back(on_group_axes(at, at.operand(index), axes));
        const Access place = accesses[0] =
            at.builder.place_for(home, part, at.type(), accesses[1].strides);
        Step step{info, part, axes, std::move(accesses), 1};
        if (!part.empty() && is_softmax_of_long_rows(step, info.op))
          step.work = RowsWork{"softmax", ukernels::NormalizeTable::kSoftmaxRows};
        at.builder.add_step(std::move(step));
        return at.builder.load(place, part);
      });
}

std::optional<LazyTensor> standardize(const LoweringContext& at, const WrittenLayerNorm& written) {
  const size_t last = at.shape().size() - 1;
  const AxisSet axes = AxisSet{1} << last;
  LazyTensor& x = at.values[written.x];
  const auto is_gone = [&at](std::optional<Id> id) { return id && at.values[*id].pieces.empty(); };
  if (is_gone(written.x) || is_gone(written.weight) || is_gone(written.epsilon) ||
      at.shape()[last] < ukernels::kOverlappedRow || at.use_info.needed ||
      !groups_fit_a_tile(at.builder, x, axes)) {
    return std::nullopt;
  }
  std::vector<Access> accesses{at.builder.keep(x)};
  for (const std::optional<Id>& row : {written.weight, written.bias}) {
    if (row) accesses.push_back(on_group_axes(at, at.values[*row], axes));
  }
  if (!std::all_of(accesses.begin(), accesses.end(), has_rows)) return std::nullopt;
  const std::optional<Access>& home = at.use_info.home;
  const Access place =
      at.builder.place_for(home && has_rows(*home) ? home : std::nullopt, at.shape(), at.type());
  accesses.insert(accesses.begin(), place);
  const std::optional<double> epsilon = scalar_in(at.graph.desc(written.epsilon));
  if (!epsilon) {
    LazyTensor given = at.builder.cast(at.values[written.epsilon], at.type());
    accesses.emplace_back(at.builder.keep(given)).strides = Strides::filled(last + 1, 0);
  }
  const RowsWork work{"standardize", ukernels::NormalizeTable::kStandardizeRows, epsilon,
                      written.weight.has_value(), written.bias.has_value()};
  at.builder.add_step({work, at.shape(), axes, std::move(accesses), 1});
  return at.builder.load(place, at.shape());
}

LazyTensor lower(const LoweringContext& at, const Take& take) {
  const Access table = at.builder.keep(at.operand(0));
  const Access indices = at.builder.keep(at.operand(1));
  const size_t index_rank = indices.strides.size();
  const Access place = at.builder.place_for(at.use_info.home, at.shape(), table.type);
  std::vector<Access> accesses{place, table, indices};
  accesses[1].strides = accesses[2].strides = Strides::filled(at.shape().size(), 0);
  for (size_t axis = 0; axis < at.shape().size(); ++axis) {
    if (axis >= take.axis && axis < take.axis + index_rank) {
      accesses[2].strides[axis] = indices.strides[axis - take.axis];
    } else {
      accesses[1].strides[axis] = table.strides[axis < take.axis ? axis : axis + 1 - index_rank];
    }
  }
  const TakeWork work{take.axis, index_rank, at.operand(0).shape[take.axis],
                      table.strides[take.axis]};
  at.builder.add_step({work, at.shape(), 0, std::move(accesses), 1});
  return at.builder.load(place, at.shape());
}

}  // namespace lanewise::graph
