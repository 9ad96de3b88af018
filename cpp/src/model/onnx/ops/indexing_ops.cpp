// Gathers and scatters. Each works out one index into the rows of a matrix.

#include "core/rules/promotion.h"
#include "kernels/scatter/cpu_scatter_kernel.h"
#include "kernels/take/cpu_positions_kernel.h"
#include "model/lower/apply_kernel.h"
#include "model/onnx/ops/checked.h"
#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

/// Numbers positions in C order, from an index along each axis.
Symbol flat_indices(const Symbols& indices, const TensorShape& shape) {
  Symbol flat = indices[0];
  for (size_t axis = 1; axis < indices.size(); ++axis)
    flat = (flat * static_cast<double>(shape[axis])) + indices[axis];
  return flat;
}

/// For indices along one axis, whose own positions give the others.
Symbol element_positions(Symbol data, Symbol indices, int64_t along_axis) {
  if (indices.rank() != data.rank())
    expected("indices with as many axes as ", data.shape(), ", got ", indices.shape());
  Symbols each;
  for (int64_t axis = 0; axis < static_cast<int64_t>(data.rank()); ++axis) {
    const bool is_given = data.axis(along_axis) == data.axis(axis);
    if (!is_given && indices.extent(axis) > data.extent(axis))
      expected("indices no larger than ", data.shape(), " along the other axes, got ",
               indices.shape());
    each.push_back(is_given ? checked_indices(indices, data.extent(axis))
                            : iota_along(axis, indices));
  }
  data.axis(along_axis);
  return flat_indices(each, data.shape());
}

/// For indices whose last axis has the coordinates that follow those of the batch.
struct RowIndex {
  RowIndex(Symbol data, Symbol indices, int64_t batch_axes) {
    const int64_t coordinates = indices.extent(-1);
    if (batch_axes < 0 || batch_axes >= static_cast<int64_t>(indices.rank()) ||
        batch_axes + coordinates > static_cast<int64_t>(data.rank()) ||
        extents_from(indices.shape(), 0, batch_axes) != extents_from(data.shape(), 0, batch_axes))
      expected("indices into ", data.shape(), " with ", batch_axes, " batch axes, got ",
               indices.shape());
    const TensorShape outer = extents_from(indices.shape(), 0, indices.rank() - 1);
    rows = expand(data.emitter().scalar(0, DataType::S64), outer);
    Symbols each;
    for (int64_t axis = 0; axis < batch_axes; ++axis) each.push_back(iota_along(axis, rows));
    for (int64_t k = 0; k < coordinates; ++k)
      each.push_back(checked_indices(select(indices, -1, k), data.extent(batch_axes + k)));
    if (!each.empty()) rows = expand(flat_indices(each, data.shape()), outer);
    matrix = flatten(data, each.size());
    shape = joined(outer, extents_from(data.shape(), each.size(), data.rank()));
  }

  Symbol matrix;
  Symbol rows;
  /// Of what the indices select.
  TensorShape shape;
};

Symbol gather(NodeContext& at) { return take(at[0], at[1], at.integer("axis", 0)); }

Symbol gather_elements(NodeContext& at) {
  return take(reshape(at[0], {at[0].count()}),
              element_positions(at[0], at[1], at.integer("axis", 0)), 0);
}

Symbol gather_nd(NodeContext& at) {
  const RowIndex index(at[0], at[1], at.integer("batch_dims", 0));
  return reshape(take(index.matrix, index.rows, 0), index.shape);
}

Symbol scattered(Symbol matrix, Symbol rows, Symbol updates, std::optional<Op> combine,
                 DataType type) {
  return apply_dense<CpuScatterKernel>("Scatter", {cast(matrix, type), rows, cast(updates, type)},
                                       {{matrix.shape(), type}}, combine)[0];
}

/// The old element counts as one of those that are averaged.
Symbol scattered_means(Symbol matrix, Symbol rows, Symbol updates) {
  const bool is_whole = is_integer(matrix.type());
  const DataType type = !is_whole                        ? DataType::F64
                        : matrix.type() == DataType::U64 ? DataType::U64
                                                         : DataType::S64;
  const auto sums = [&](Symbol old, Symbol added) {
    return scattered(old, rows, added, Op::kAdd, type);
  };
  const auto ones = [&](Symbol x) { return expand(x.emitter().scalar(1, type), {x.extent(0), 1}); };
  const Symbol counts = sums(ones(matrix), ones(updates));
  if (!is_whole) return sums(matrix, updates) / counts;
  // The sum of the integers themselves could overflow.
  const auto sums_of = [&](Op part) {
    return sums(apply(part, cast(matrix, type), counts),
                apply(part, cast(updates, type), take(counts, rows, 0)));
  };
  return sums_of(Op::kFloorDivide) + apply(Op::kFloorDivide, sums_of(Op::kRemainder), counts);
}

/// Gives a tensor like the node's first input, of which `matrix` is a reshape.
Symbol scatter_rows(NodeContext& at, Symbol matrix, Symbol rows, Symbol updates) {
  if (updates.type() != matrix.type())
    expected("updates of ", matrix.type(), ", got ", updates.type());
  rows = reshape(rows, {rows.count()});
  updates = reshape(updates, {rows.count(), matrix.extent(1)});
  const std::string reduction = at.text("reduction", "none");
  Symbol result = reduction == "mean" ? scattered_means(matrix, rows, updates) : Symbol();
  for (const auto& [name, op] : {std::pair{"add", Op::kAdd},
                                 {"mul", Op::kMultiply},
                                 {"max", Op::kMaximum},
                                 {"min", Op::kMinimum}}) {
    if (reduction == name)
      result = scattered(matrix, rows, updates, op, compute_type_for(matrix.type()));
  }
  if (!result) result = scattered(matrix, rows, updates, std::nullopt, matrix.type());
  return reshape(cast(result, matrix.type()), at[0].shape());
}

void check_updates(Symbol updates, const TensorShape& shape) {
  if (updates.shape() != shape) expected("updates of shape ", shape, ", got ", updates.shape());
}

Symbol scatter_elements(NodeContext& at) {
  check_updates(at[2], at[1].shape());
  return scatter_rows(at, flatten(at[0], at[0].rank()),
                      element_positions(at[0], at[1], at.integer("axis", 0)), at[2]);
}

Symbol scatter_nd(NodeContext& at) {
  const RowIndex index(at[0], at[1], 0);
  check_updates(at[2], index.shape);
  return scatter_rows(at, index.matrix, index.rows, at[2]);
}

Symbol tensor_scatter(NodeContext& at) {
  const Symbol cache = at[0];
  const size_t axis = cache.axis(at.integer("axis", -2));
  if (axis == 0) expected("an axis other than that of the batch");
  TensorShape shape = cache.shape();
  const int64_t room = std::exchange(shape[axis], at[1].extent(static_cast<int64_t>(axis)));
  check_updates(at[1], shape);
  const Symbol outer = expand(like(cache, 0), extents_from(shape, 0, axis + 1));
  Symbol places = iota_along(-1, outer);
  if (at[2]) places = places + along(cast(at[2], DataType::S64), 0, outer);
  if (at.text("mode", "linear") == "circular")
    places = apply(Op::kRemainder, places, like(places, static_cast<double>(room)));
  const Symbol lines = reshape(iota(at.emit, count_of(extents_from(shape, 0, axis))),
                               joined(extents_from(shape, 0, axis), {1}));
  const Symbol rows = (lines * static_cast<double>(room)) + checked_below(places, room);
  return scatter_rows(at, flatten(cache, axis + 1), rows, at[1]);
}

Symbol reverse_sequence(NodeContext& at) {
  const int64_t time_axis = at.integer("time_axis", 0);
  const int64_t batch_axis = at.integer("batch_axis", 1);
  if (time_axis == batch_axis) expected("different axes for the time and the batch");
  const Symbol grid = expand(like(at[0], 0), extents_from(at[0].shape(), 0, 2));
  if (at[1].count() != grid.extent(batch_axis))
    expected("a length for each of a batch of ", grid.extent(batch_axis), ", got ", at[1].shape());
  const Symbol time = iota_along(time_axis, grid);
  const Symbol lengths = along(checked_below(at[1], grid.extent(time_axis) + 1), batch_axis, grid);
  Symbols each(2, iota_along(batch_axis, grid));
  each[time_axis] = where(time < lengths, lengths - 1 - time, time);
  return reshape(take(flatten(at[0], 2), flat_indices(each, grid.shape()), 0), at[0].shape());
}

/// The prelude of an operator whose last input is a mask.
Symbol count_true(NodeContext& at) {
  const Symbol mask = cast(at.inputs.back(), DataType::BOOL);
  at.set(1, call("Sum", {mask}));
  return mask;
}

Symbol true_positions(NodeContext& at) {
  const int64_t count = at.integer_in(1);
  if (count == 0) return iota(at.emit, 0);
  return apply_dense<CpuPositionsKernel>("Positions", {at[0]},
                                         {{TensorShape{count}, DataType::S64}})[0];
}

Symbol non_zero(NodeContext& at) {
  Symbol rest = unsqueeze(true_positions(at), 0);
  if (at[0].rank() == 0) return slice(rest, 0, 0, 0);
  Symbols coordinates(at[0].rank());
  for (size_t axis = at[0].rank() - 1; axis > 0; --axis) {
    const Symbol extent = like(rest, static_cast<double>(at[0].shape()[axis]));
    coordinates[axis] = apply(Op::kRemainder, rest, extent);
    rest = apply(Op::kFloorDivide, rest, extent);
  }
  coordinates[0] = rest;
  return concat(coordinates, 0);
}

Symbol compress(NodeContext& at) {
  const Symbol data = at.find("axis") != nullptr ? at[2] : reshape(at[2], {at[2].count()});
  return take(data, true_positions(at), at.integer("axis", 0));
}

}  // namespace

OnnxOps indexing_ops() {
  constexpr const char* kGather = "data indices -> output";
  constexpr const char* kScatter = "data indices updates -> output";
  return {
      {"Compress", "input condition -> output", "axis", compress, 0, count_true},
      {"Gather", kGather, "axis", gather},
      {"GatherElements", kGather, "axis", gather_elements},
      {"GatherND", kGather, "batch_dims", gather_nd},
      {"NonZero", "X -> Y", "", non_zero, 0, count_true},
      {"ReverseSequence", "input sequence_lens -> Y", "batch_axis=0|1 time_axis=0|1",
       reverse_sequence},
      {"Scatter", kScatter, "axis", scatter_elements},
      {"ScatterElements", kScatter, "axis reduction=none|add|mul|max|min|mean", scatter_elements},
      {"ScatterND", kScatter, "reduction=none|add|mul|max|min|mean", scatter_nd},
      {"TensorScatter", "past_cache update write_indices? -> present_cache",
       "axis mode=linear|circular", tensor_scatter},
  };
}

}  // namespace lanewise::onnx
