#pragma once

// Attributes in instrumented code.

#include "fuse/session.h"

namespace lanewise::python {

py::object get_attribute(Session& session, py::handle object, py::handle name,
                         bool is_called = false);

/// Flushes if assigning to this attribute may run any code.
void prepare_to_set_attribute(Session& session, py::handle object, py::handle name);

/// Zeros with the shape and type of a lazy array or scalar, for questions about those.
py::object placeholder_for(const Lazy& lazy);

/// The attribute of a lazy array if that needs neither values nor memory, and else null.
py::object metadata_of_lazy(const Session& session, py::handle object, py::handle name);

}  // namespace lanewise::python
