#include "arrays/array_tensor.h"
#include "arrays/dtypes.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "fast_call.h"
#include "gil.h"
#include "kernels/reduce/cpu_reduction_kernel.h"
#include "lanewise/scheduler.h"
#include "lanewise/tensor.h"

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

/// As in NumPy, values keep the memory order of x, and indices are in C order.
void describe_result(const ReductionInfo& info, AxisSet axes, const ITensorInfo& x,
                     py::handle dtype, ArrayTensor& out) {
  ShapeOut shape;
  reduction_shape(info, &x.tensor_shape(), shape).throw_if_error();
  if (shape->size() < 2 || gives_index(info.op)) return out.describe_output(*shape, dtype);
  Strides strides;
  for (size_t axis = 0; axis < x.num_dimensions(); ++axis) {
    if (info.keepdims || !contains(axes, axis)) strides.push_back(x.strides_in_bytes()[axis]);
  }
  TensorInfo kept;
  kept.init(*shape, x.data_type(), strides);
  out.describe_output(*shape, dtype, {&kept});
}

void run(const ReductionInfo& info, ArrayTensor& x, ArrayTensor& out, py::handle dtype) {
  CpuReductionKernel kernel;
  kernel.configure(x.info(), out.info(), info);
  out.allocate(dtype);
  ITensorPack pack{{ACL_SRC, &x}, {ACL_DST, &out}};
  const SharedReduction shared = kernel.shared_between(get_num_threads());
  if (shared.steps.empty()) return run_kernel(kernel, pack, x.info()->num_elements());
  Tensor scratch(shared.scratch);
  scratch.allocate();
  pack.add_tensor(ACL_INT, &scratch);
  without_gil([&] {
    for (const auto& step : shared.steps) {
      default_scheduler().schedule_op(step.get(), {}, step->window(), pack);
    }
  });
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
  DataType type = DataType::UNKNOWN;
  reduction_type(info, x.info()->data_type(), type).throw_if_error();
  const py::handle dtype = dtype_for(type);

  ArrayTensor out;
  if (!out_value.is_none()) {
    out.hold_output({op, "out"}, out_value, dtype);
    x.protect_from(out, /*may_alias_exactly=*/false);
    run(info, x, out, dtype);
    return out.array();
  }
  AxisSet axes = 0;
  reduced_axes(info, x.info()->num_dimensions(), axes).throw_if_error();
  describe_result(info, axes, *x.info(), dtype, out);
  // Too few to split, or to be worth releasing the GIL.
  constexpr int64_t kFewElements = 8192;
  if (std::max(x.info()->num_elements(), out.info()->num_elements()) <= kFewElements) {
    out.allocate(dtype);
    reduce_unchecked(info, axes, x, out);
  } else {
    run(info, x, out, dtype);
  }
  if (out.info()->num_dimensions() > 0) return out.array();
  return checked(PyArray_ToScalar(out.buffer(), as_array(out.array())));
}

}  // namespace

void bind_reductions(py::module_& module) { def_fast<reduce>(module, "reduce"); }

}  // namespace lanewise::python
