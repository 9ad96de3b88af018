#pragma once

// What the kernels should compute, an element at a time and with none of the library's arithmetic.
// Results are dense and in C order.

#include <vector>

#include "lanewise/activation_layer_info.h"
#include "lanewise/cpu_select_kernel.h"
#include "support/array.h"

namespace lanewise::test {

using Values = std::vector<double>;

/// For each element of `shape`, its index along one axis.
std::vector<int64_t> indices_along(const TensorShape& shape, size_t axis);
/// For each element of `shape`, the C-order index of the element that broadcasts to it.
std::vector<int64_t> broadcast_indices(const Array& array, const TensorShape& shape);

/// The value of one element of a float or quantized tensor.
double decode(const ITensorInfo& info, const uint8_t* element);
Values values_of(const Array& array);
/// Rounds to a float type, or quantizes.
Bytes encode(const ITensorInfo& info, const Values& values);

struct AddMulAddValues {
  Values sum;
  Values product;
  Values result;
};

/// Each step as rounded to the compute type, before it is stored.
AddMulAddValues reference_add_mul_add(const Array& x1, const Array& x2, const Array& mul,
                                      const Array& add, const ActivationLayerInfo& activation,
                                      int axis);

Bytes reference_select(const Array& condition, const Array& x, const Array& y,
                       const TensorShape& shape, SelectShapes shapes);

}  // namespace lanewise::test
