#pragma once

// What a call that the library has accepted should give, an element at a time.

#include <cmath>
#include <vector>

#include "call.h"
#include "support/array.h"

namespace lanewise::fuzz {

using test::Number;
using test::Numbers;

/// Where a result may lie, before it is rounded to its type.
struct Range {
  static Range exactly(Number x) { return {x, x}; }
  static Range around(Number x, Number margin) {
    return std::isfinite(x) && margin != 0 ? Range{x - margin, x + margin} : exactly(x);
  }
  /// NaN too: for where the rules let an intermediate overflow.
  static Range anything() { return {-INFINITY, INFINITY}; }

  bool holds(Number found, DataType type) const;

  Number low;
  Number high;
};

/// One output in C order: as bytes if the operator moves elements, and as ranges if it computes.
struct Expected {
  TensorShape shape;
  std::vector<Range> ranges;
  test::Bytes bytes = {};
  /// The inputs' values are at fault, as with an index out of range.
  bool is_refused = false;
};

/// Types and scales come from `outputs`: the Python tests hold those to NumPy's.
struct Question {
  const std::string& name() const { return call.primitive.name(); }
  const TensorShape& shape(size_t input) const { return inputs[input]->info()->tensor_shape(); }
  DataType type(size_t input) const { return inputs[input]->info()->data_type(); }
  /// A bool is 0 or 1.
  Numbers numbers(size_t input) const;
  Numbers broadcast(size_t input, const TensorShape& shape) const;
  TensorShape broadcast_shape() const;

  const Call& call;
  std::vector<const test::Array*> inputs;
  std::vector<TensorInfo> outputs;
};

std::vector<Expected> expected_of(const Question& question);

/// By family. Each gives nothing for an operator of another.
std::optional<Expected> expected_of_move(const Question& question);
std::optional<Expected> expected_of_group(const Question& question);
std::vector<Expected> expected_of_structure(const Question& question);
std::vector<Expected> expected_of_product(const Question& question);

/// Counted from the start.
size_t axis_from(int64_t axis, size_t rank);
/// For each element in C order, the index of its scale and zero point.
std::vector<int64_t> channels_of(const ITensorInfo& codes);

}  // namespace lanewise::fuzz
