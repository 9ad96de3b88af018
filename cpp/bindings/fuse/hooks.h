#pragma once

// What instrumented code runs in place of an instruction, or before it, as `operands @ hook`.

#include "numpy_api.h"

namespace lanewise::python {

void bind_hooks(py::module_& module);

}  // namespace lanewise::python
