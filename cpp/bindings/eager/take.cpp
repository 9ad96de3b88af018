#include "arrays/array_tensor.h"
#include "arrays/dtypes.h"
#include "bind_functions.h"
#include "eager/run_kernel.h"
#include "fast_call.h"
#include "kernels/take/cpu_take_kernel.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

constexpr const char* kTake = "take";

py::object index_array(py::handle value) {
  if (PyArray_Check(value.ptr())) return numeric_array({kTake, "indices"}, value);
  static Imported cache;
  return numeric_array({kTake, "indices"},
                       call_python(imported(cache, "lanewise._ops.take", "_as_indices"), value));
}

py::object take(py::handle table_value, py::handle indices_value, py::handle axis_value,
                py::handle out_value) {
  ArrayTensor table(plain_array({kTake, "table"}, table_value));
  ArrayTensor indices(index_array(indices_value));
  const int64_t axis = integer_from({kTake, "axis"}, axis_value);
  ArrayTensor out;
  if (!out_value.is_none()) {
    out.hold_output({kTake, "out"}, out_value, table.dtype());
    table.protect_from(out, false);
    indices.protect_from(out, false);
  }

  KernelKey key;
  key.add(axis);
  run_kernel<CpuTakeKernel>(key, {&out, &table, &indices}, table.dtype(), [&](auto& kernel) {
    using IndexCheck = CpuTakeKernel::IndexCheck;
    kernel.configure(table.info(), indices.info(), out.info(), axis,
                     out_value.is_none() ? IndexCheck::kAsItGoes : IndexCheck::kFirst);
  });
  if (!out_value.is_none() || PyArray_NDIM(as_array(out.array())) > 0) return out.array();
  return out.array()[py::tuple()];
}

}  // namespace

void bind_take(py::module_& module) { def_fast<take>(module, "take"); }

}  // namespace lanewise::python
