#pragma once

// Calls such as `x[mask]`, whose results have shapes that depend on values.

#include <cstdint>

#include "fuse/call_arguments.h"
#include "fuse/session.h"

namespace lanewise::python {

/// Remembers the extents that the result of such a call has, and its first argument lacks.
void note_new_extents(Mode& mode, py::handle result, const Arguments& arguments);

/// What to divide a call's work by. A plan for such an extent must pay for itself in one run.
int64_t discount(const Mode& mode, const Arguments& arguments);

}  // namespace lanewise::python
