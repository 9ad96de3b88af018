#define LANEWISE_IMPORTS_NUMPY
#include "bind_functions.h"

// No binding may rely on the GIL to guard its own state.
PYBIND11_MODULE(_native, module, pybind11::mod_gil_not_used()) {
  using namespace lanewise::python;
  if (PyArray_ImportNumPyAPI() < 0) throw py::error_already_set();
  bind_errors(module);
  bind_result_memory(module);
  bind_runtime(module);
  bind_add_mul_add(module);
  bind_select(module);
  bind_reshape(module);
  bind_reductions(module);
  bind_primitive(module);
  bind_run_primitive(module);
  bind_registry(module);
  bind_normalize(module);
  bind_take(module);
  bind_apply(module);
  bind_dlpack(module);
  bind_core_tensors(module);
  bind_core_kernels(module);
  bind_core_functions(module);
  bind_elementwise(module);
  bind_operands(module);
  bind_model(module);
  bind_fuse(module);
}
