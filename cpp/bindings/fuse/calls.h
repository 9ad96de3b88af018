#pragma once

// Calls in instrumented code.

#include "fuse/call_arguments.h"
#include "fuse/session.h"

namespace lanewise::python {

/// Defers the call, follows it into an instrumented twin, or makes it once that is safe.
py::object call(Session& session, py::handle function, const Arguments& arguments);

/// The special method of an object if that is written in Python, and else null.
py::handle python_method(py::handle object, const char* name);

}  // namespace lanewise::python
