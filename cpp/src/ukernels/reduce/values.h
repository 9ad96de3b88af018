#pragma once

// The loops of reductions that give a value.

#include "ukernels/reduce/groups.h"
#include "ukernels/reduce/lanes.h"
#include "ukernels/reduce/ops.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <class Op, class Step>
LANEWISE_INLINE typename Op::V centers_at(const ReductionBlock& block, Step at) {
  if constexpr (Op::kHasCenters) return load<typename Op::Lane>(block.centers, at);
  return typename Op::V(0);
}

/// Rows too short to fill a vector take a lane each.
template <class Op, int Channels>
void along_channels(const ReductionBlock block) {
  using V = typename Op::V;
  const Op op(block);
  const auto reduce = [&](auto at) LANEWISE_INLINE_LAMBDA {
    V channels[Channels];
    load_channels(block.data, at, channels);
    const V center = centers_at<Op>(block, at);
    const V total = combine_pairwise<Op, Channels>(
        [&](int channel) LANEWISE_INLINE_LAMBDA { return op.term(channels[channel], center); });
    return op.finish(Op::started(total));
  };
  const RowWriter values = results_writer<typename Op::Lane>(block, block.values);
  map_row<V::kLanes>(block.rows, reduce, [&](auto at, V v) { values.write(at, v); });
}

template <class Op>
void along_rows(const ReductionBlock block) {
  using T = typename Op::Lane;
  using V = typename Op::V;
  constexpr int kLanes = V::kLanes;
  constexpr int kStep = 8;
  const Op op(block);
  const int64_t cols = block.cols;
  const int64_t rest = cols % kLanes;
  // The last vector of a row overlaps the one before it, or else runs past the row's end.
  const auto is_rest = cols < kLanes ? first_lanes<T>(rest) : ~first_lanes<T>(kLanes - rest);

  for (int64_t row = 0; row < block.rows; ++row) {
    const std::byte* data = block.data + (row * block.stride);
    const V center(Op::kHasCenters ? load_scalar<T>(block.centers + (row * sizeof(T))) : 0);
    const auto term = [&](auto at)
                          LANEWISE_INLINE_LAMBDA { return op.term(load<T>(data, at), center); };
    V total = Op::identity();
    Whole at{0};
    for (; at.index + (kStep * kLanes) <= cols; at = at.skip(kStep * kLanes)) {
      prefetch_ahead<kStep * kVectorBytes>(data + (at.index * sizeof(T)), kStreamLead);
      const auto nth = [&](int n) LANEWISE_INLINE_LAMBDA { return term(at.skip(n * kLanes)); };
      total = Op::combine(total, combine_pairwise<Op, kStep>(nth));
    }
    for (; at.index + kLanes <= cols; at = at.skip(kLanes)) total = Op::combine(total, term(at));
    if (rest != 0) {
      const V last = cols < kLanes ? term(Partial{0, cols}) : term(Whole{cols - kLanes});
      total = Op::combine(total, select(is_rest, last, Op::identity()));
    }
    store_scalar<T>(block.values + (row * sizeof(T)), op.finish(combine_lanes<Op>(total)).raw[0]);
  }
}

template <class Op>
void values_along(const ReductionBlock& block) {
  if (block.cols == 2) return along_channels<Op, 2>(block);
  if (block.cols == 3) return along_channels<Op, 3>(block);
  if (block.cols == 4) return along_channels<Op, 4>(block);
  along_rows<Op>(block);
}

template <class T, class Element, class Step>
LANEWISE_INLINE Vec<T> load_widened(const std::byte* row, Step at) {
  if constexpr (std::is_same_v<T, Element>) {
    return load<T>(row, at);
  } else {
    return widen<T>(load<Element, Vec<T>::kLanes>(row, at));
  }
}

/// A whole group, or else the rows after the last one, which may be none.
template <class Op, class Element, bool IsWhole>
LANEWISE_INLINE void across_group(const ReductionBlock& group) {
  using T = typename Op::Lane;
  using V = typename Op::V;
  const Op op(group);
  const auto read = [&](auto at) LANEWISE_INLINE_LAMBDA {
    return group.rows_before == 0 ? Op::identity() : op.flipped(load<T>(group.values, at));
  };
  walk_group<T, IsWhole, Element>(group, read, [&](auto at, V before) LANEWISE_INLINE_LAMBDA {
    const V center = centers_at<Op>(group, at);
    const auto term = [&](int64_t row) LANEWISE_INLINE_LAMBDA {
      return op.term(load_widened<T, Element>(group.data + (row * group.stride), at), center);
    };
    if constexpr (IsWhole) {
      const V total = combine_pairwise<Op, kReductionGroup>(term);
      store(group.values, at, op.flipped(Op::combine(before, total)));
    } else {
      V total = Op::identity();
#pragma GCC unroll 1
      for (int64_t row = 0; row < group.rows; ++row) total = Op::combine(total, term(row));
      store(group.values, at, op.finish(Op::combine(before, total)));
    }
  });
}

template <class Op, class Element = typename Op::Lane>
void values_across(const ReductionBlock& block) {
  const ReductionBlock rest =
      for_each_whole_group(block, [](const ReductionBlock& group) LANEWISE_INLINE_LAMBDA {
        across_group<Op, Element, true>(group);
      });
  if (rest.rows > 0 || rest.divisor != 1) across_group<Op, Element, false>(rest);
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
