#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "graph/lower/builder.h"

namespace lanewise::graph {

/// Whether a tile can hold all of these axes of a value, with a short run of the others.
bool groups_fit_a_tile(const Builder& builder, const LazyTensor& value, AxisSet axes);
/// The same with long runs, for operators that have another way than tall and narrow tiles.
bool groups_suit_a_tile(const Builder& builder, const LazyTensor& value, AxisSet axes);

/// Reduces lazy values without keeping them whole.
///
/// Where a result's elements fit a tile, the value is computed and reduced tile by tile. Where they
/// do not, it is cut into chunks that do, and the chunks' results are reduced in turn. The cuts
/// follow from shapes and strides alone, so threads do not change a result's bits.
class Reducer {
 public:
  explicit Reducer(Builder& builder) : builder_(builder) {}

  /// The result has extent 1 along `axes`. `home`, of that shape, is where it may be kept.
  LazyTensor reduce(const ReductionInfo& info, LazyTensor& x, AxisSet axes, DataType type,
                    const std::optional<Access>& home);

 private:
  /// Chunks take `length` positions of one axis, all of the reduced axes inside it, and one
  /// position of those outside it.
  struct Cut {
    size_t axis;
    int64_t length;
    AxisSet inner_axes;
  };
  /// A reduction of each chunk, and the type of its results.
  struct Partial {
    Reduction op;
    DataType type;
    /// A sum of float32 into float64 that need not widen each element.
    bool may_sum_as_computed = false;
  };

  LazyTensor reduce_as_laid_out(const ReductionInfo& info, LazyTensor& x, AxisSet axes,
                                DataType type, const std::optional<Access>& home);
  std::optional<LazyTensor> unroll(Reduction op, LazyTensor& x, AxisSet axes, DataType type);
  std::optional<Cut> cut_for(const LazyTensor& x, AxisSet axes) const;
  std::vector<LazyTensor> reduce_chunks(LazyTensor& x, const Cut& cut,
                                        const std::vector<Partial>& partials);
  bool suits_summing_as_computed(const LazyTensor& x, AxisSet axes,
                                 const std::optional<Cut>& cut) const;
  void add_step(const Partial& partial, LazyTensor& x, AxisSet axes, const Access& place);
  LazyTensor sum_as_computed(LazyTensor& x, AxisSet axes, const std::optional<Cut>& cut);
  LazyTensor reduce_whole(ReduceWork work, LazyTensor& x, AxisSet axes, DataType type,
                          const std::optional<Access>& home = {});
  LazyTensor fold(Reduction op, LazyTensor& x, AxisSet axes, DataType type,
                  const std::optional<Access>& home = {});
  LazyTensor spread(const ReductionInfo& info, LazyTensor& x, AxisSet axes);
  LazyTensor search(Reduction op, LazyTensor& x, const Cut& cut);

  Builder& builder_;
  /// `var` and `std` of one value find their mean here.
  std::map<std::tuple<Reduction, ExprId, AxisSet, DataType, std::vector<int64_t>>, LazyTensor>
      known_;
};

}  // namespace lanewise::graph
