#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "lanewise/lanewise.h"
#include "support/random.h"

namespace lanewise::fuzz {

/// Reads a fuzzer's input as a series of decisions. Zeros, and the end of the input, give the
/// plainest choice; most choices are valid, so that most inputs reach a kernel.
class Choices {
 public:
  Choices(const uint8_t* data, size_t size) : next_(data), end_(data + size) {}

  /// From `low` to `high`, both included.
  int64_t between(int64_t low, int64_t high);
  bool one_in(int count) { return between(1, count) == count; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(1, choices.size()) - 1];
  }
  /// For what is too long to draw one by one, such as a tensor's elements.
  test::Random random() { return test::Random(between(0, 255)); }

  /// Beside a power of two at which some count overflows.
  int64_t extreme_integer();
  double real();
  int64_t axis(size_t rank);

  DataType any_type();
  DataType numeric_type();
  /// The `usual` one, but now and then any other.
  DataType mostly(DataType usual) { return one_in(32) ? any_type() : usual; }
  TensorShape mostly(const TensorShape& usual) { return one_in(32) ? shape() : usual; }

  TensorShape shape(size_t least_rank = 0);
  /// One that broadcasts to `shape`.
  TensorShape narrowed(const TensorShape& shape);
  QuantizationInfo quantization(DataType type, const TensorShape& shape);

  /// With any layout and quantization. Throws Error if there can be no such tensor.
  TensorInfo info(const TensorShape& shape, DataType type);
  /// The same elements with another shape and layout.
  TensorInfo info_like(const ITensorInfo& like, const TensorShape& shape);
  /// The same, with elements that do not overlap.
  TensorInfo output_like(const ITensorInfo& like);

  /// Of any kind.
  ValuePtr value(int depth = 0);

 private:
  int64_t extent();
  Strides strides(const TensorShape& shape, size_t element_size);

  const uint8_t* next_;
  const uint8_t* end_;
};

}  // namespace lanewise::fuzz
