#pragma once

// Each area of the extension adds its names to the module.

#include "numpy_api.h"

namespace lanewise::python {

void bind_errors(py::module_& module);
void bind_result_memory(py::module_& module);
void bind_runtime(py::module_& module);
void bind_add_mul_add(py::module_& module);
void bind_select(py::module_& module);
void bind_reshape(py::module_& module);
void bind_reductions(py::module_& module);
void bind_primitive(py::module_& module);
void bind_run_primitive(py::module_& module);
void bind_registry(py::module_& module);
void bind_normalize(py::module_& module);
void bind_take(py::module_& module);
void bind_apply(py::module_& module);
void bind_dlpack(py::module_& module);
void bind_core_tensors(py::module_& module);
void bind_core_kernels(py::module_& module);
void bind_core_functions(py::module_& module);
void bind_elementwise(py::module_& module);
void bind_operands(py::module_& module);
void bind_model(py::module_& module);
void bind_fuse(py::module_& module);

}  // namespace lanewise::python
