#include "arrays/array_tensor.h"
#include "arrays/dtypes.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "eager/run_kernel.h"
#include "fast_call.h"
#include "kernels/reduce/cpu_reduction_kernel.h"

namespace lanewise::python {
namespace {

/// `option` is the dtype or the ddof, for operators that take one.
ReductionInfo info_from(Reduction reduction, py::handle axis, py::handle keepdims,
                        py::handle option) {
  const char* op = to_string(reduction);
  ReductionInfo info(reduction);
  if (!axis.is_none()) {
    const bool is_tuple = PyTuple_Check(axis.ptr()) && !gives_index(reduction);
    info.axes = is_tuple ? integers_from({op, "axis"}, axis)
                         : PerAxis<int64_t>{integer_from({op, "axis"}, axis)};
  }
  info.keepdims = is_true(keepdims);
  if (takes_dtype(reduction) && !option.is_none())
    info.dtype = numeric_type_from({op, "dtype"}, option);
  if (takes_ddof(reduction)) info.ddof = real_from({op, "ddof"}, option);
  return info;
}

/// `number` is the place of the operator in Reduction.
py::object reduce(py::handle number, py::handle x_value, py::handle axis, py::handle keepdims,
                  py::handle option, py::handle out_value) {
  const int64_t place = integer_from({"reduce", "the operator"}, number);
  if (place < 0 || place > static_cast<int64_t>(Reduction::kAll)) {
    throw Error(invalid_value("reduce", "expected the number of an operator, got ", place));
  }
  const auto reduction = static_cast<Reduction>(place);
  const char* op = to_string(reduction);
  // First, since reading the options may run Python code that changes an array.
  const ReductionInfo info = info_from(reduction, axis, keepdims, option);
  ArrayTensor x(numeric_array({op, "x"}, x_value));
  ArrayTensor out;
  if (!out_value.is_none()) {
    DataType type = DataType::UNKNOWN;
    reduction_type(info, x.info()->data_type(), type).throw_if_error();
    out.hold_output({op, "out"}, out_value, dtype_for(type));
    x.protect_from(out, /*may_alias_exactly=*/false);
  }
  KernelKey key;
  key.add(info.op, info.keepdims, info.dtype, info.ddof, info.axes.has_value());
  if (info.axes) key.add_all(*info.axes);
  run_kernel<CpuReductionKernel>(
      key, {&out, &x}, {}, [&](auto& kernel) { kernel.configure(x.info(), out.info(), info); });
  if (!out_value.is_none() || PyArray_NDIM(as_array(out.array())) > 0) return out.array();
  return checked(PyArray_ToScalar(out.buffer(), as_array(out.array())));
}

}  // namespace

void bind_reductions(py::module_& module) { def_fast<reduce>(module, "reduce"); }

}  // namespace lanewise::python
