#pragma once

#include "lanewise/tensor_info.h"
#include "numpy_api.h"

namespace lanewise::python {

/// An array of `dtype`, laid out as `info` says, on memory from the buffer cache.
py::object new_array(const ITensorInfo& info, py::handle dtype);

/// The same on `buffer`, which `owner` keeps alive.
py::object array_on(uint8_t* buffer, const ITensorInfo& info, py::handle dtype, py::object owner,
                    bool is_writable = true);

}  // namespace lanewise::python
