#pragma once

// Plain Python arguments as C++ values. Errors name the function and the argument.

#include <cstdint>

#include "lanewise/activation_layer_info.h"
#include "lanewise/data_type.h"
#include "lanewise/quantization_info.h"
#include "lanewise/tensor_shape.h"
#include "numpy_api.h"

namespace lanewise::python {

/// An argument, as messages name it.
struct Name {
  const char* op;
  const char* argument;
};

int64_t integer_from(Name name, py::handle value);

double real_from(Name name, py::handle value);

/// Whether it is a Python int or float, which takes the type of the arrays beside it.
inline bool is_weak(py::handle value) {
  return PyFloat_CheckExact(value.ptr()) || PyLong_CheckExact(value.ptr());
}

/// One integer, or a sequence of at most max_rank.
PerAxis<int64_t> integers_from(Name name, py::handle values);

/// From anything that `numpy.dtype` takes.
DataType numeric_type_from(Name name, py::handle dtype);

bool is_true(py::handle value);

/// From `Activation._spec`: (function, a, b).
ActivationLayerInfo activation_from(py::handle spec);

/// From `Quantization._spec(ndim)`: (scale, zero point, axis).
QuantizationInfo quantization_from(py::handle spec);

py::tuple tuple_of(const PerAxis<int64_t>& values);

}  // namespace lanewise::python
