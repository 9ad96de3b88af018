#pragma once

#include "dtypes.h"
#include "gil.h"
#include "result_memory.h"

namespace lanewise::python {

/// Runs a DenseOp or a DenseBlock into a new array of `dtype`, which is that of `type`.
template <class Call>
py::object run_dense(Call& call, DataType type, py::handle dtype) {
  py::object result = new_array(TensorInfo(call.shape(), type), dtype);
  const auto compute = [&call, out = PyArray_DATA(as_array(result))] {
    call.run(static_cast<std::byte*>(out));
  };
  call.is_brief() ? compute() : without_gil(compute);
  return result;
}

}  // namespace lanewise::python
