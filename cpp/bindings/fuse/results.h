#pragma once

// What happens to a fused function's results: `out=`, and the layout of a transpose.

#include "fuse/session.h"

namespace lanewise::python {

/// Flushes at the end of a call. A transposed view among the results that is all that is left of a
/// new array ends up in C order, whether a plan or NumPy computed it.
py::object finish_result(Session& session, const py::object& result);

/// NumPy returns `x[:, indices]` as a transpose of a new array. This makes it the owner of that
/// memory instead, so that `finish_result` has no reason to copy it.
void adopt_gathered_memory(py::handle result);

void bind_results(py::module_& module);

}  // namespace lanewise::python
