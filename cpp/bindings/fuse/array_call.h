#pragma once

#include "fuse/call_arguments.h"
#include "fuse/rules.h"
#include "fuse/session.h"

namespace lanewise::python {

/// Does a call of NumPy's or ours that has no effect but on its arguments. It goes on the tape if
/// it can be traced and is large or has a lazy operand. Otherwise this gives nothing, once it is
/// safe for the caller to make the call itself.
std::optional<py::object> try_to_defer(Session& session, const Rule& rule, py::handle function,
                                       const Arguments& arguments);

/// The same, but it makes that call too.
py::object call_on_arrays(Session& session, const Rule& rule, py::handle function,
                          const Arguments& arguments);

void clear_fragment_cache();

}  // namespace lanewise::python
