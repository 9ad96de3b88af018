#pragma once

// A Problem for each kernel, with random data in tensors of the given layouts.

#include "lanewise/activation_layer_info.h"
#include "lanewise/cpu_select_kernel.h"
#include "support/problem.h"
#include "support/reference.h"

namespace lanewise::test {

inline constexpr std::initializer_list<DataType> kAddMulAddTypes = {
    DataType::F32,      DataType::F64,     DataType::F16,
    DataType::BFLOAT16, DataType::QASYMM8, DataType::QASYMM8_SIGNED};

struct AddMulAddCall {
  TensorInfo x1, x2, mul, add, out;
  TensorInfo sum;  ///< Not initialised if there is none.
  ActivationLayerInfo activation;
  int axis = -1;
  /// `out` is x1, and `sum` is x2, in place of those above.
  bool is_in_place = false;
};

struct SelectCall {
  TensorInfo condition, x, y, out;
  SelectShapes shapes = SelectShapes::Strict;
  /// `out` is y.
  bool is_in_place = false;
};

/// A quantized tensor that has no scale gets a random one.
Problem add_mul_add_problem(Random& random, AddMulAddCall call,
                            Placement placement = Placement::kHeap);
Problem select_problem(Random& random, const SelectCall& call,
                       Placement placement = Placement::kHeap);
Problem reshape_problem(Random& random, const TensorInfo& from, const TensorInfo& to,
                        Placement placement = Placement::kHeap);

/// A dense tensor of plain elements of this size.
TensorInfo bytes_info(const TensorShape& shape, size_t element_size);
/// The same memory with its axes in another order, as numpy.transpose gives it.
TensorInfo permuted(const TensorInfo& info, const PerAxis<size_t>& axes);
/// The same shape, with every stride multiplied.
TensorInfo spaced(const TensorInfo& info, int64_t factor);
TensorInfo with_random_strides(Random& random, const TensorInfo& info, bool is_input);

}  // namespace lanewise::test
