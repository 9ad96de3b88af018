#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "lanewise/tensor_info.h"
#include "lanewise/window.h"

namespace lanewise::test {

/// Draws the same cases on every machine and standard library.
class Random {
 public:
  explicit Random(uint64_t seed);

  uint64_t bits();
  /// From `low` to `high`, both included.
  int64_t between(int64_t low, int64_t high);
  double real(double low, double high);
  bool one_in(int count) { return between(1, count) == 1; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[bits() % choices.size()];
  }

  /// Extents around the sizes at which loops change their ways, and now and then none.
  TensorShape shape(int64_t most_elements, size_t least_rank = 0);
  /// Another shape with as many elements.
  TensorShape reshaped(const TensorShape& shape);
  /// Dense, or permuted, padded, spaced, reversed or misaligned. An input may also repeat elements.
  Strides strides(const TensorShape& shape, size_t element_size, bool is_input);
  /// Boxes that cover a window once, in no order.
  std::vector<Window> partition(const Window& window);

 private:
  int64_t extent();
  template <class Items>
  void shuffle(Items& items);

  uint64_t state_;
};

}  // namespace lanewise::test
