#include "ops/reduction_lowering.h"

#include <algorithm>
#include <utility>

#include "graph/ir/layouts.h"
#include "graph/lower/chunks.h"
#include "graph/lower/map_steps.h"
#include "graph/lower/short_rows.h"
#include "kernels/reduce/cpu_reduction_kernel.h"

namespace lanewise::graph {
namespace {

/// What joins two results of a reduction, if an elementwise op does.
std::optional<Op> elementwise_step_of(Reduction op) {
  if (op == Reduction::kSum || op == Reduction::kMean) return Op::kAdd;
  if (op == Reduction::kMax) return Op::kMaximum;
  if (op == Reduction::kMin) return Op::kMinimum;
  if (op == Reduction::kAny) return Op::kLogicalOr;
  if (op == Reduction::kAll) return Op::kLogicalAnd;
  return std::nullopt;
}

int64_t group_size(const LazyTensor& x, AxisSet axes) {
  return count_of(collapsed(x.shape, ~axes));
}

/// Each result has extent 1 along `axes`. `home`, of that shape, is where it may be kept.
class Reducer {
 public:
  explicit Reducer(Builder& builder) : builder_(builder) {}

  LazyTensor reduce(const ReductionInfo& info, LazyTensor& x, AxisSet axes, DataType type,
                    const std::optional<Access>& home) {
    std::optional<LazyTensor> packed = builder_.with_long_rows(x);
    if (!packed) return reduce_as_laid_out(info, x, axes, type, home);
    if (auto unrolled = unroll(info.op, *packed, axes, type)) return std::move(*unrolled);
    return reduce_as_laid_out(info, *packed, axes, type, home);
  }

 private:
  /// `accesses` are the kernel's operands. Those but x and a merge's companion have one element for
  /// each group.
  void add_step(const ReductionInfo& info, ReductionStage stage, const TensorShape& shape,
                AxisSet axes, std::vector<Access> accesses) {
    const size_t writes = gives_index(info.op) && stage.kind == ReductionStage::kChunks ? 2 : 1;
    const auto configure = [=](const Tile& tile) {
      TensorInfo companion;
      if (tile.step.accesses.size() == 3)
        companion =
            stage.kind == ReductionStage::kMerge ? tile.info(2) : tile.collapsed_info(3 - writes);
      auto kernel = std::make_unique<CpuReductionKernel>();
      kernel->configure_stage(tile.info(writes), tile.collapsed_info(0),
                              companion.is_initialized() ? &companion : nullptr, info, axes, stage);
      return kernel;
    };
    builder_.add_step({KernelWork{configure}, shape, axes, std::move(accesses), writes});
  }

  LazyTensor reduce_whole(const ReductionInfo& info, LazyTensor& x, AxisSet axes, DataType type,
                          const std::optional<Access>& home = {}, ReductionStage stage = {},
                          LazyTensor* companion = nullptr) {
    const Access source = builder_.keep(x);
    const TensorShape shape = collapsed(x.shape, axes);
    std::vector<Access> accesses{builder_.place_for(home, shape, type, source.strides), source};
    if (companion != nullptr) accesses.push_back(builder_.keep(*companion));
    add_step(info, stage, x.shape, axes, accesses);
    return builder_.load(accesses[0], shape);
  }

  /// Whether the program that computes the value can add it up too.
  bool is_summed_as_computed(const LazyTensor& x, AxisSet axes,
                             const std::optional<Cut>& cut) const {
    // A longer sum of float64 needs compensation.
    constexpr int64_t kMostDoubles = 1024;
    const bool is_accurate =
        x.type == DataType::F32 || (x.type == DataType::F64 && group_size(x, axes) <= kMostDoubles);
    if (x.pieces.size() != 1 || !is_accurate) return false;
    TensorShape shape = x.shape;
    if (cut) shape[cut->axis] = cut->length;
    const Access place =
        access_to(0, dense_info(collapsed(shape, axes), DataType::F64, builder_.order_of(x)));
    return can_sum_as_computed(builder_.exprs(), {shape, x.pieces[0].expr, place});
  }

  void add_partial(Reduction op, bool tries_registers, LazyTensor& x, AxisSet axes,
                   const Access& place) {
    const Assignment sums{x.shape, x.pieces[0].expr, place};
    if (tries_registers && x.pieces.size() == 1 && can_sum_as_computed(builder_.exprs(), sums))
      return builder_.add_step(summing_step_for(builder_.exprs(), sums, axes));
    add_step(ReductionInfo(op), {}, x.shape, axes, {place, builder_.keep(x)});
  }

  /// `compute()`, unless the same has been asked of the same value: `mean`, `var` and `std` share
  /// steps.
  template <class Compute>
  LazyTensor once(Reduction op, const LazyTensor& x, AxisSet axes, DataType type, Compute compute) {
    if (x.pieces.size() != 1) return compute();
    std::vector<int64_t> key{static_cast<int64_t>(op), x.pieces[0].expr, axes,
                             static_cast<int64_t>(type)};
    key.insert(key.end(), x.shape.begin(), x.shape.end());
    const auto found = builder_.known().find(key);
    return found != builder_.known().end() ? found->second
                                           : builder_.known().emplace(key, compute()).first->second;
  }

  /// sum, mean, max, min, any and all: those whose results can be reduced again.
  LazyTensor fold(Reduction op, LazyTensor& x, AxisSet axes, DataType type,
                  const std::optional<Access>& home = {}) {
    const std::optional<Cut> cut = cut_for(builder_, x, axes);
    const bool in_registers =
        takes_dtype(op) && type == x.type && is_summed_as_computed(x, axes, cut);
    if (!cut && !in_registers) builder_.keep(x);
    return once(op, x, axes, type, [&] {
      const Reduction partial = op == Reduction::kMean ? Reduction::kSum : op;
      const DataType partial_type = in_registers ? DataType::F64 : type;
      if (!cut)
        return in_registers ? sum_in_registers(op, x, axes)
                            : reduce_whole(ReductionInfo(op), x, axes, type, home);
      LazyTensor partials = over_chunks(
          builder_, x, *cut, {partial_type}, [&](LazyTensor& chunks, AxisSet spanned, auto places) {
            add_partial(partial, in_registers, chunks, spanned, places[0]);
          })[0];
      const bool merges = op == Reduction::kMean || in_registers;
      const ReductionStage stage{merges ? ReductionStage::kMerge : ReductionStage::kWhole,
                                 group_size(x, axes)};
      return reduce_whole(ReductionInfo(op), partials, axes, type, home, stage);
    });
  }

  /// A sum or a mean. What is left to do of it fuses with its users.
  LazyTensor sum_in_registers(Reduction op, LazyTensor& x, AxisSet axes) {
    const TensorShape shape = collapsed(x.shape, axes);
    const Access place = builder_.temporary(shape, DataType::F64, builder_.order_of(x));
    add_partial(Reduction::kSum, true, x, axes, place);
    LazyTensor sum = builder_.load(place, shape);
    LazyTensor count = builder_.scalar(static_cast<double>(group_size(x, axes)), DataType::F64);
    if (op == Reduction::kMean) sum = builder_.apply(Op::kDivide, {&sum, &count}, shape);
    return builder_.cast(sum, x.type);
  }

  /// var and std take two passes, as on whole tensors: for the means, and for the squares about
  /// them.
  LazyTensor squares_by_chunk(LazyTensor& x, AxisSet axes, const Cut& cut) {
    LazyTensor mean = fold(Reduction::kMean, x, axes, DataType::F64);
    Access means = builder_.keep(mean);
    means.strides.push_back(0);
    std::rotate(means.strides.begin() + cut.axis, means.strides.end() - 1, means.strides.end());
    return over_chunks(builder_, x, cut, {DataType::F64},
                       [&](LazyTensor& chunks, AxisSet spanned, auto places) {
                         add_step(ReductionInfo(Reduction::kVar), {ReductionStage::kChunks},
                                  chunks.shape, spanned, {places[0], builder_.keep(chunks), means});
                       })[0];
  }

  /// A reduction along one short axis, as elementwise operations on its slices.
  std::optional<LazyTensor> unroll(Reduction op, LazyTensor& x, AxisSet axes, DataType type) {
    const std::optional<Op> step = elementwise_step_of(op);
    const int64_t length = group_size(x, axes);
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

  LazyTensor reduce_as_laid_out(const ReductionInfo& info, LazyTensor& x, AxisSet axes,
                                DataType type, const std::optional<Access>& home) {
    const std::optional<Cut> cut = cut_for(builder_, x, axes);
    if (!gives_index(info.op) && !takes_ddof(info.op)) {
      if (!cut || !takes_dtype(info.op) || !is_half(type))
        return fold(info.op, x, axes, type, home);
      // The chunks' sums must not be rounded.
      LazyTensor rounded = builder_.cast(x, type);
      LazyTensor wide = fold(info.op, rounded, axes, DataType::F32);
      return builder_.cast(wide, type);
    }
    if (!cut) return reduce_whole(info, x, axes, type, home);
    if (takes_ddof(info.op)) {
      LazyTensor squares = once(Reduction::kVar, x, axes, DataType::F64,
                                [&] { return squares_by_chunk(x, axes, *cut); });
      return reduce_whole(info, squares, axes, type, home,
                          {ReductionStage::kMerge, group_size(x, axes)});
    }
    const DataType extremes = ReductionConfig(info, x.type, type, get_isa()).totals;
    std::vector<LazyTensor> found = over_chunks(
        builder_, x, *cut, {type, extremes}, [&](LazyTensor& chunks, AxisSet spanned, auto places) {
          places.push_back(builder_.keep(chunks));
          add_step(info, {ReductionStage::kChunks}, chunks.shape, spanned, std::move(places));
        });
    return reduce_whole(info, found[1], axes, type, home, {ReductionStage::kMerge, cut->length},
                        found.data());
  }

  Builder& builder_;
};

}  // namespace
}  // namespace lanewise::graph

namespace lanewise {

graph::LazyTensor lower_reduction(const graph::LoweringContext& at, const ReductionInfo& info) {
  using graph::everything;
  const AxisSet axes = *at.operation.grouped_axes;
  // What lies in memory has no program to fuse, and the whole kernel is made for long reductions.
  if (at.builder.stored(at.operand(0)) != nullptr && !at.use_info.needed &&
      !groups_suit_a_tile(at.builder, at.operand(0), axes)) {
    return at.call();
  }
  return at.compute_needed([&](graph::LazyTensor& x, const TensorShape& result_shape,
                               std::optional<graph::Access> home) {
    graph::Reducer reducer(at.builder);
    graph::LazyTensor result;
    if (gives_index(info.op) && !info.axes) {
      graph::LazyTensor flat = at.builder.view(x, everything({graph::count_of(x.shape)}));
      result = reducer.reduce(info, flat, 1, at.type(), std::nullopt);
    } else {
      const TensorShape kept = graph::collapsed(x.shape, axes);
      if (home) home = home->through(*axis_map_of(everything(kept), result_shape));
      result = reducer.reduce(info, x, axes, at.type(), home);
    }
    return at.builder.view(result, everything(result_shape));
  });
}

}  // namespace lanewise
