#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "graph/lower/builder.h"

namespace lanewise::graph {

/// Whether a tile can hold all of these axes of a value, with a short run of the others.
bool groups_fit_a_tile(const Builder& builder, const LazyTensor& value, AxisSet axes);
/// The same with long runs, for operators that have another way than tall and narrow tiles.
bool groups_suit_a_tile(const Builder& builder, const LazyTensor& value, AxisSet axes);

/// How groups that no tile could hold are cut into chunks that one can, so that the value need
/// never be kept whole. It follows from shapes and strides alone, so threads do not change a
/// result's bits.
///
/// Chunks take `length` positions of one axis, all of the grouped axes inside it, and one position
/// of those outside it.
struct Cut {
  size_t axis;
  int64_t length;
  AxisSet inner_axes;
};

/// Nothing if the groups suit a tile.
std::optional<Cut> cut_for(const Builder& builder, const LazyTensor& x, AxisSet axes);

/// Gets some chunks, which have a new axis after the cut one, the axes that one chunk spans, and
/// the place of each result.
using AddChunkStep =
    std::function<void(LazyTensor& chunks, AxisSet axes, std::vector<Access> places)>;

/// Gives a value for each type, with an element for each chunk, which `add_step` is to compute.
std::vector<LazyTensor> over_chunks(Builder& builder, LazyTensor& x, const Cut& cut,
                                    const std::vector<DataType>& types,
                                    const AddChunkStep& add_step);

}  // namespace lanewise::graph
