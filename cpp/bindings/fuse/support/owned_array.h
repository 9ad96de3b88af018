#pragma once

// The real arrays that lazy ones become.

#include "fuse/support/region.h"

namespace lanewise::python {

/// A dense array that owns its memory, as NumPy's results do, but takes it from the buffer cache.
py::object owned_array(const Layout& layout);

/// The same from NumPy's allocator, whose pages cost nothing until they are touched.
py::object zeroed_array(const Layout& layout);

/// A view of `base`, whose first element is the layout's origin.
py::object view_of(py::handle base, const Layout& layout, bool is_writable);

}  // namespace lanewise::python
