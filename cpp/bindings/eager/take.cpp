#include "arrays/array_tensor.h"
#include "arrays/dtypes.h"
#include "arrays/result_memory.h"
#include "bind_functions.h"
#include "fast_call.h"
#include "gil.h"
#include "kernels/take/cpu_take_kernel.h"
#include "kernels/take/dense_take.h"
#include "lanewise/scheduler.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

py::object run_dense_take(const DenseTake& call, py::handle dtype) {
  py::object result = new_array(call.result(), dtype);
  const auto gather = [&call, out = PyArray_DATA(as_array(result))] {
    call.run(static_cast<std::byte*>(out));
  };
  call.is_brief() ? gather() : without_gil(gather);
  return result;
}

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
  if (out_value.is_none()) {
    if (auto dense = DenseTake::match(table, indices, axis, get_num_threads()))
      return run_dense_take(*dense, table.dtype());
  } else {
    out.hold_output({kTake, "out"}, out_value, table.dtype());
    table.protect_from(out, false);
    indices.protect_from(out, false);
  }

  CpuTakeKernel kernel;
  kernel.configure(table.info(), indices.info(), out.info(), axis);
  out.allocate(table.dtype());
  ITensorPack pack{{ACL_SRC_0, &table}, {ACL_SRC_1, &indices}, {ACL_DST, &out}};
  // Nobody sees a new array that was left half written. The kernel then meets every index anyway,
  // unless the result is empty.
  if (!out_value.is_none() || out.info()->num_elements() == 0) {
    CpuCheckIndicesKernel check;
    check.configure(indices.info(), kernel.extent());
    run_kernel(check, pack);
  }
  run_kernel(kernel, pack);
  if (!out_value.is_none() || out.info()->num_dimensions() > 0) return out.array();
  return out.array()[py::tuple()];
}

}  // namespace

void bind_take(py::module_& module) { def_fast<take>(module, "take"); }

}  // namespace lanewise::python
