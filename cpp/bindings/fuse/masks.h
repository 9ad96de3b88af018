#pragma once

// Subscripts with a boolean mask. NumPy's loops for them test a byte at a time, and copy rows one
// by one. By way of the positions that the mask selects, they are several times as fast.

#include "fuse/call_arguments.h"
#include "fuse/rules.h"

namespace lanewise::python {

/// Lets NumPy do a call on real arrays, but with positions in place of a mask where that gains.
py::object call_numpy(const Rule& rule, py::handle function, const Arguments& arguments);

}  // namespace lanewise::python
