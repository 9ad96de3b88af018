#pragma once

// A model's constants are dense, in C order.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/ir/graph.h"

namespace lanewise::model {

using graph::ConstantPtr;

/// Values of at most this many elements are worked out while nodes are lowered, if their inputs
/// are known. That is enough for any shape, and for its paddings.
inline constexpr int64_t kSmallCount = 2 * max_rank;

/// `fill` is given the memory.
template <class Fill>
ConstantPtr make_constant(const TensorShape& shape, DataType type, const Fill& fill) {
  const TensorInfo info(shape, type);
  WeightMemory memory = allocate_weights(info.total_size());
  fill(memory.get());
  return std::make_shared<graph::ConstantTensor>(info, std::move(memory));
}

/// From elements of type `given`, which are cast.
ConstantPtr constant_from(const void* elements, DataType given, const TensorShape& shape,
                          DataType type);
ConstantPtr constant_from(const ITensor& tensor);

/// A copy of the selected elements, of which there is at least one.
ConstantPtr select_from(const graph::ConstantTensor& base, const graph::Selection& selection);

/// Casts all the elements to `type`, into `to`.
void read_constant(const graph::ConstantTensor& constant, DataType type, void* to);

template <class T>
std::vector<T> elements_as(const graph::ConstantTensor& constant) {
  std::vector<T> elements(constant.info().num_elements());
  read_constant(constant, data_type_of<T>(), elements.data());
  return elements;
}

}  // namespace lanewise::model
