#include "graph/lower/reducer.h"

#include <algorithm>
#include <cmath>

#include "graph/ir/layouts.h"
#include "graph/lower/map_steps.h"
#include "graph/lower/short_rows.h"
#include "lanewise/tensor.h"

namespace lanewise::graph {
namespace {

// Fewer than this many elements in a chunk would leave too much to the second reduction.
constexpr int64_t kShortestChunk = 32;
// Chunks grow past their best size to keep their results within this.
constexpr int64_t kMostPartialBytes = int64_t{256} * 1024;

constexpr AxisSet only(size_t axis) { return AxisSet{1} << axis; }

/// The widest element of a value or of what it loads, so that reductions of one source agree on
/// their chunks and can share a pass.
int64_t size_of(const Builder& builder, const LazyTensor& value) {
  auto size = static_cast<int64_t>(data_size_from_type(compute_type_for(value.type)));
  for (const Access& load : builder.exprs().loads_of({value.pieces[0].expr})) {
    if (load.bytes_for(value.shape) / load.element_size() == count_of(value.shape))
      size = std::max(size, load.element_size());
  }
  return size;
}

/// A length near `room`, and if possible one that leaves no shorter chunk at the end.
int64_t chunk_length(int64_t extent, int64_t room) {
  constexpr int64_t kLongChunk = 512;
  for (int64_t length = room; room < kLongChunk && 2 * length > room; --length) {
    if (extent % length == 0) return length;
  }
  return room;
}

int64_t count_along(const TensorShape& shape, AxisSet axes) {
  return count_of(collapsed(shape, ~axes));
}

/// The bytes of the kept axes that lie inside a reduced one, as far as they make up a long run.
int64_t kept_run_bytes(const Builder& builder, const LazyTensor& value, AxisSet axes) {
  const int64_t size = size_of(builder, value);
  int64_t kept = 1;
  int64_t reduced = 1;
  int64_t inside = 1;
  for (const size_t axis : axes_inside_out(value.shape, builder.order_of(value))) {
    (contains(axes, axis) ? reduced : kept) *= value.shape[axis];
    if (contains(axes, axis) && value.shape[axis] > 1) inside = kept;
    if (reduced >= kLongRunBytes / size) break;
  }
  return std::min(inside, kPageRunBytes / size) * size;
}

/// `count` chunks of `length` positions along an axis, from `start`. A new axis runs along each.
Selection chunks_of(const TensorShape& shape, size_t cut_axis, int64_t start, int64_t count,
                    int64_t length) {
  const Strides strides = everything(shape).strides;
  Selection chunks{{}, {}, start * strides[cut_axis]};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis == cut_axis) {
      chunks.shape.push_back(count);
      chunks.strides.push_back(length * strides[axis]);
    }
    chunks.shape.push_back(axis == cut_axis ? length : shape[axis]);
    chunks.strides.push_back(strides[axis]);
  }
  return chunks;
}

/// What joins two results of a reduction, if an elementwise op does.
std::optional<Op> elementwise_step_of(Reduction op) {
  if (op == Reduction::kSum || op == Reduction::kMean) return Op::kAdd;
  if (op == Reduction::kMax) return Op::kMaximum;
  if (op == Reduction::kMin) return Op::kMinimum;
  if (op == Reduction::kAny) return Op::kLogicalOr;
  if (op == Reduction::kAll) return Op::kLogicalAnd;
  return std::nullopt;
}

/// 0, `step`, 2 * `step` and so on, along one axis.
std::shared_ptr<const Tensor> multiples_along(size_t axis, const TensorShape& shape, int64_t step) {
  Tensor tensor(TensorInfo(collapsed(shape, ~only(axis)), DataType::S64));
  tensor.allocate();
  for (int64_t i = 0; i < shape[axis]; ++i)
    reinterpret_cast<int64_t*>(tensor.buffer())[i] = i * step;
  return std::make_shared<Tensor>(std::move(tensor));
}

}  // namespace

bool groups_fit_a_tile(const Builder& builder, const LazyTensor& value, AxisSet axes) {
  const int64_t run = std::min(kept_run_bytes(builder, value, axes), kShortRunBytes);
  return count_along(value.shape, axes) <= kLargestTileBytes / run;
}

bool groups_suit_a_tile(const Builder& builder, const LazyTensor& value, AxisSet axes) {
  const int64_t run = std::min(kept_run_bytes(builder, value, axes), kLongRunBytes);
  return count_along(value.shape, axes) <=
         (run < kShortRunBytes ? kLargestTileBytes : kTileBytes) / run;
}

std::optional<Reducer::Cut> Reducer::cut_for(const LazyTensor& x, AxisSet axes) const {
  if (groups_suit_a_tile(builder_, x, axes) || x.shape.size() == max_rank) return std::nullopt;
  const int64_t run = kept_run_bytes(builder_, x, axes);
  const int64_t to_bound_memory = count_of(x.shape) / (kMostPartialBytes / size_of(builder_, x));
  int64_t room = std::min(std::max({kTileBytes / run, kShortestChunk, to_bound_memory}),
                          kLargestTileBytes / std::min(run, kShortRunBytes));
  // Whole vectors, and whole groups of rows.
  room = int64_t{1} << (63 - __builtin_clzll(room));
  AxisSet inner = 0;
  for (const size_t axis : axes_inside_out(x.shape, builder_.order_of(x))) {
    if (!contains(axes, axis)) continue;
    if (x.shape[axis] > room) return Cut{axis, chunk_length(x.shape[axis], room), inner};
    room /= x.shape[axis];
    inner |= only(axis);
  }
  return std::nullopt;
}

std::vector<LazyTensor> Reducer::reduce_chunks(LazyTensor& x, const Cut& cut,
                                               const std::vector<Partial>& partials) {
  const int64_t full = x.shape[cut.axis] / cut.length;
  const int64_t left = x.shape[cut.axis] % cut.length;
  TensorShape shape = collapsed(x.shape, cut.inner_axes);
  shape[cut.axis] = full + (left > 0 ? 1 : 0);
  std::vector<Access> places;
  std::vector<LazyTensor> results;
  for (const Partial& partial : partials) {
    places.push_back(builder_.temporary(shape, partial.type, builder_.order_of(x)));
    results.push_back(builder_.load(places.back(), shape));
  }

  const AxisSet before = only(cut.axis) - 1;
  const AxisSet axes =
      (cut.inner_axes & before) | ((cut.inner_axes & ~before) << 1) | only(cut.axis + 1);
  const auto add_steps = [&](int64_t first, int64_t count, int64_t length) {
    LazyTensor chunks =
        builder_.view(x, chunks_of(x.shape, cut.axis, first * cut.length, count, length));
    const AxisMap slots = *axis_map_of(chunks_of(shape, cut.axis, first, count, 1), shape);
    for (size_t i = 0; i < partials.size(); ++i)
      add_step(partials[i], chunks, axes, places[i].through(slots));
  };
  add_steps(0, full, cut.length);
  if (left > 0) add_steps(full, 1, left);
  return results;
}

bool Reducer::suits_summing_as_computed(const LazyTensor& x, AxisSet axes,
                                        const std::optional<Cut>& cut) const {
  if (x.pieces.size() != 1) return false;
  TensorShape shape = x.shape;
  if (cut) shape[cut->axis] = cut->length;
  const Access place =
      access_to(0, dense_info(collapsed(shape, axes), DataType::F64, builder_.order_of(x)));
  return suits_summing_step(builder_.exprs(), {shape, x.pieces[0].expr, place});
}

void Reducer::add_step(const Partial& partial, LazyTensor& x, AxisSet axes, const Access& place) {
  if (partial.may_sum_as_computed && x.pieces.size() == 1) {
    const Assignment sums{x.shape, x.pieces[0].expr, place};
    if (suits_summing_step(builder_.exprs(), sums))
      return builder_.add_step(summing_step_for(builder_.exprs(), sums, axes));
  }
  builder_.add_step({ReduceWork{partial.op}, x.shape, axes, {place, builder_.keep(x)}, 1});
}

/// In float64.
LazyTensor Reducer::sum_as_computed(LazyTensor& x, AxisSet axes, const std::optional<Cut>& cut) {
  const Partial sum{Reduction::kSum, DataType::F64, true};
  if (cut) return reduce_whole({sum.op}, reduce_chunks(x, *cut, {sum})[0], axes, sum.type);
  const TensorShape shape = collapsed(x.shape, axes);
  const Access place = builder_.temporary(shape, sum.type, builder_.order_of(x));
  add_step(sum, x, axes, place);
  return builder_.load(place, shape);
}

LazyTensor Reducer::reduce_whole(ReduceWork work, LazyTensor& x, AxisSet axes, DataType type,
                                 const std::optional<Access>& home) {
  const Access source = builder_.keep(x);
  const TensorShape shape = collapsed(x.shape, axes);
  const Access place = builder_.place_for(home, shape, type, source.strides);
  builder_.add_step({work, x.shape, axes, {place, source}, 1});
  return builder_.load(place, shape);
}

/// sum, mean, max, min, any and all: those whose results can be reduced again.
LazyTensor Reducer::fold(Reduction op, LazyTensor& x, AxisSet axes, DataType type,
                         const std::optional<Access>& home) {
  const std::optional<Cut> cut = cut_for(x, axes);
  const bool is_mean = op == Reduction::kMean;
  const bool is_summed_as_computed = (is_mean || op == Reduction::kSum) && type == DataType::F32 &&
                                     suits_summing_as_computed(x, axes, cut);
  if (!cut && !is_summed_as_computed) builder_.keep(x);
  const bool has_key = x.pieces.size() == 1;
  const auto key = std::tuple(op, x.pieces[0].expr, axes, type,
                              std::vector<int64_t>(x.shape.begin(), x.shape.end()));
  if (const auto found = known_.find(key); has_key && found != known_.end()) return found->second;

  const auto finished = [&](LazyTensor sum) {
    LazyTensor count =
        builder_.scalar(static_cast<double>(count_along(x.shape, axes)), DataType::F64);
    if (is_mean) sum = builder_.apply(Op::kDivide, {&sum, &count}, sum.shape);
    return builder_.cast(sum, type);
  };
  LazyTensor result;
  if (is_summed_as_computed) {
    result = finished(sum_as_computed(x, axes, cut));
  } else if (!cut) {
    result = reduce_whole({op}, x, axes, type, home);
  } else if (!is_mean) {
    result = reduce_whole({op}, reduce_chunks(x, *cut, {{op, type}})[0], axes, type, home);
  } else {
    LazyTensor sums = reduce_chunks(x, *cut, {{Reduction::kSum, type}})[0];
    const DataType wide = is_data_type_float(type) ? DataType::F64 : type;
    result = finished(reduce_whole({Reduction::kSum}, sums, axes, wide));
  }
  if (has_key) known_.emplace(key, result);
  return result;
}

/// var and std in float64, as the kernel computes them: the mean, and then the squared deviations.
LazyTensor Reducer::spread(const ReductionInfo& info, LazyTensor& x, AxisSet axes) {
  constexpr DataType type = DataType::F64;
  LazyTensor mean = fold(Reduction::kMean, x, axes, type);
  builder_.keep(mean);
  LazyTensor deviations = builder_.apply(Op::kSubtract, {&x, &mean}, x.shape);
  LazyTensor squares = builder_.apply(Op::kSquare, {&deviations}, x.shape);
  LazyTensor sum = fold(Reduction::kSum, squares, axes, type);
  const auto count = static_cast<double>(count_along(x.shape, axes));
  LazyTensor divisor = builder_.scalar(std::max(count - info.ddof, 0.0), type);
  LazyTensor variance = builder_.apply(Op::kDivide, {&sum, &divisor}, sum.shape);
  return info.op == Reduction::kVar ? variance : builder_.apply(Op::kSqrt, {&variance}, sum.shape);
}

/// argmax and argmin along one axis: the least index among the chunks that hold the extreme.
LazyTensor Reducer::search(Reduction op, LazyTensor& x, const Cut& cut) {
  const Reduction by_value = op == Reduction::kArgmax ? Reduction::kMax : Reduction::kMin;
  const DataType type = compute_type_for(x.type);
  std::vector<LazyTensor> chunks = reduce_chunks(x, cut, {{by_value, type}, {op, DataType::S64}});
  LazyTensor& values = chunks[0];
  const TensorShape shape = values.shape;
  LazyTensor extreme = reduce_whole({by_value}, values, only(cut.axis), type);
  LazyTensor is_equal = builder_.apply(Op::kEqual, {&values, &extreme}, shape);
  LazyTensor is_nan = builder_.apply(Op::kIsnan, {&values}, shape);
  LazyTensor holds_it = builder_.apply(Op::kLogicalOr, {&is_equal, &is_nan}, shape);
  LazyTensor starts = builder_.constant(multiples_along(cut.axis, shape, cut.length));
  LazyTensor indices = builder_.apply(Op::kAdd, {&chunks[1], &starts}, shape);
  LazyTensor never = builder_.scalar(HUGE_VAL, DataType::S64);
  LazyTensor candidates = builder_.apply(Op::kChoose, {&holds_it, &indices, &never}, shape);
  return reduce_whole({Reduction::kMin}, candidates, only(cut.axis), DataType::S64);
}

/// A reduction along one short axis, as elementwise operations on its slices.
std::optional<LazyTensor> Reducer::unroll(Reduction op, LazyTensor& x, AxisSet axes,
                                          DataType type) {
  const std::optional<Op> step = elementwise_step_of(op);
  const int64_t length = count_along(x.shape, axes);
  if (!step || __builtin_popcount(axes) != 1 || length < 2 || length >= kShortAxis ||
      is_half(type) || (op == Reduction::kMean && !is_data_type_float(type)) ||
      !builder_.exprs().size_of({x.pieces[0].expr}).fits_a_program(1))
    return std::nullopt;
  const LazyTensor elements = builder_.cast(x, type);
  Box box = whole_box(x.shape);
  LazyTensor total;
  // As in NumPy, a sum of negative zeros is positive.
  if (takes_dtype(op)) total = builder_.scalar(0, type);
  for (int64_t index = 0; index < length; ++index) {
    box[__builtin_ctz(axes)] = {index, 1, 1};
    LazyTensor slice = cropped(builder_.exprs(), elements, box);
    total = total.pieces.empty() ? slice : builder_.apply(*step, {&total, &slice}, slice.shape);
  }
  if (op == Reduction::kMean) {
    LazyTensor count = builder_.scalar(static_cast<double>(length), type);
    total = builder_.apply(Op::kDivide, {&total, &count}, total.shape);
  }
  // In the order with long rows, which its users might not find.
  const Access place = builder_.temporary(total.shape, type, builder_.order_of(x));
  builder_.store({{total, place}});
  return builder_.load(place, total.shape);
}

LazyTensor Reducer::reduce(const ReductionInfo& info, LazyTensor& x, AxisSet axes, DataType type,
                           const std::optional<Access>& home) {
  std::optional<LazyTensor> packed = builder_.with_long_rows(x);
  if (!packed) return reduce_as_laid_out(info, x, axes, type, home);
  if (auto unrolled = unroll(info.op, *packed, axes, type)) return std::move(*unrolled);
  return reduce_as_laid_out(info, *packed, axes, type, home);
}

LazyTensor Reducer::reduce_as_laid_out(const ReductionInfo& info, LazyTensor& x, AxisSet axes,
                                       DataType type, const std::optional<Access>& home) {
  const std::optional<Cut> cut = cut_for(x, axes);
  if (cut && gives_index(info.op)) return search(info.op, x, *cut);
  if (!cut && (gives_index(info.op) || takes_ddof(info.op)))
    return reduce_whole({info.op, info.ddof}, x, axes, type, home);
  LazyTensor wide;
  if (takes_ddof(info.op)) {
    wide = spread(info, x, axes);
  } else if (cut && takes_dtype(info.op) && is_half(type)) {
    // The chunks' sums must not be rounded.
    LazyTensor rounded = builder_.cast(x, type);
    wide = fold(info.op, rounded, axes, DataType::F32);
  } else {
    return fold(info.op, x, axes, type, home);
  }
  return builder_.cast(wide, type);
}

}  // namespace lanewise::graph
