#pragma once

// What happens to a fused function's results: `out=`, and the layout of a transpose.

#include "numpy_api.h"

namespace lanewise::python {

/// Copies into C order each transposed view among the results that is all that is left of a new
/// array. A flush does the same for lazy ones, so the layout does not depend on who computed them.
py::object with_contiguous_transposes(py::object result);

void bind_results(py::module_& module);

}  // namespace lanewise::python
