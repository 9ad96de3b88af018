#pragma once

#include <pybind11/critical_section.h>

#include "numpy_api.h"
#include "registry/node.h"

namespace lanewise::python {

/// Hold this while touching a Primitive that Python owns. It stands in for the GIL where there is
/// none, and like the GIL is let go whenever its thread waits, so it cannot deadlock.
class PrimitiveLock {
#ifdef Py_GIL_DISABLED
  py::scoped_critical_section section_{py::type::handle_of<Primitive>()};
#endif
};

/// A node has a copy of the primitive, which no other thread can change.
inline Node node_of(py::handle primitive) {
  [[maybe_unused]] const PrimitiveLock lock;
  return Node(primitive.cast<const Primitive&>());
}

}  // namespace lanewise::python
