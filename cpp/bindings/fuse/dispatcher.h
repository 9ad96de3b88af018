#pragma once

// The type behind lanewise.fuse, which lanewise/_fuse/function.py subclasses.

#include "fuse/call_arguments.h"
#include "fuse/session.h"

namespace lanewise::python {

bool is_dispatcher(py::handle value);

/// Calls a fused function from instrumented code, whose tape it continues.
py::object call_inlined(Session& session, py::handle dispatcher, const Arguments& arguments);

}  // namespace lanewise::python
