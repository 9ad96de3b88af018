#pragma once

#include "lanewise/tensor.h"
#include "numpy_api.h"

namespace lanewise::python {

/// An array of `dtype`, laid out as `info` says, on memory from the buffer cache.
py::object new_array(const ITensorInfo& info, py::handle dtype);

/// Takes over a numeric tensor that owns its memory.
py::object array_of(Tensor tensor);

/// An array on `buffer`, which `owner` keeps alive.
py::object array_on(uint8_t* buffer, const ITensorInfo& info, py::handle dtype, py::object owner,
                    bool is_writable = true);

/// Lets tracemalloc count a buffer with NumPy's own.
void track_result(const void* buffer, size_t bytes);

[[noreturn]] void throw_out_of_memory(size_t bytes, const TensorShape& shape);

}  // namespace lanewise::python
