#pragma once

#include "fuse_plans.h"
#include "fuse_signature.h"

namespace lanewise::python {

/// Refuses an `out` other than a writable array of this shape and type that shares no bytes with
/// itself or with the `earlier` ones, which have been checked and may be None.
void check_out(const char* function, py::handle out, const TensorShape& shape, py::handle dtype,
               const ObjectList& earlier);

/// Runs a graph on a call's arrays, and adds to `results` an array or scalar for each output.
/// `outs` is empty, or has for each output None or an array that `check_out` has passed.
void run_graph(PlannedGraph& graph, py::handle host_functions, const Signature& call,
               const ObjectList& outs, ObjectList& results);

}  // namespace lanewise::python
