#include <algorithm>

#include "arrays/array_tensor.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "core/rules/shape_rules.h"
#include "core/tensor/view.h"
#include "eager/run_kernel.h"
#include "fast_call.h"
#include "kernels/common/checks.h"
#include "lanewise/cpu_reshape_kernel.h"

namespace lanewise::python {
namespace {

/// The elements of x, in C order, as a tensor of `shape`. With `axes`, x is transposed first.
py::object copy_as(const char* op, ArrayTensor& x, const TensorShape& shape, py::handle out_value,
                   const PerAxis<size_t>* axes = nullptr) {
  ArrayTensor out;
  if (!out_value.is_none()) {
    out.hold_output({op, "out"}, out_value, x.dtype());
    // The kernel would take any shape of the same size, and would speak of a reshape.
    check_output(op, "out", out.info(), shape, *x.info()).throw_if_error();
    x.protect_from(out, /*may_alias_exactly=*/false);
  }
  KernelKey key;
  key.add(axes != nullptr);
  key.add_all(shape);
  if (axes != nullptr) key.add_all(*axes);
  run_kernel<CpuReshapeKernel>(key, {&out, &x}, x.dtype(), [&](auto& kernel) {
    if (out_value.is_none()) out.describe_output(shape, x.dtype());
    TensorInfo source = *x.info();
    if (axes != nullptr)
      source.init(shape, source.data_type(), permuted(source.strides_in_bytes(), *axes),
                  source.element_size());
    kernel.configure(&source, out.info());
  });
  return out.array();
}

TensorShape resolved_shape(const TensorShape& from, py::handle requested) {
  TensorShape shape;
  reshape_shape(&from, integers_from({"reshape", "shape"}, requested), shape).throw_if_error();
  return shape;
}

py::object reshape(py::handle x_value, py::handle shape_value, py::handle copy, py::handle out) {
  constexpr const char* kOp = "reshape";
  ArrayTensor x(plain_array({kOp, "x"}, x_value));
  const ITensorInfo& info = *x.info();
  const TensorShape shape = resolved_shape(info.tensor_shape(), shape_value);
  const bool must_copy = !out.is_none() || (!copy.is_none() && is_true(copy));
  if (!must_copy && (info.num_elements() == 0 ||
                     reshaped_strides(info.tensor_shape(), info.strides_in_bytes(), shape))) {
    PerAxis<npy_intp> extents(shape.begin(), shape.size());
    PyArray_Dims dims{extents.begin(), static_cast<int>(extents.size())};
    return checked(PyArray_Newshape(as_array(x.array()), &dims, NPY_CORDER));
  }
  if (!copy.is_none() && !is_true(copy)) {
    throw Error(
        invalid_value(kOp, "expected a reshape that needs no copy, since copy is False, got ",
                      out.is_none() ? "strides that cannot be viewed in that shape" : "out"));
  }
  return copy_as(kOp, x, shape, out);
}

/// Reversed if `axes` is None.
PerAxis<size_t> permutation_from(py::handle axes, size_t rank) {
  PerAxis<size_t> permutation;
  if (axes.is_none()) {
    while (rank > 0) permutation.push_back(--rank);
  } else {
    normalize_permutation(integers_from({"transpose", "axes"}, axes), rank, permutation)
        .throw_if_error();
  }
  return permutation;
}

py::object transpose(py::handle x_value, py::handle axes, py::handle out) {
  ArrayTensor x(plain_array({"transpose", "x"}, x_value));
  const PerAxis<size_t> permutation = permutation_from(axes, x.info()->num_dimensions());
  return copy_as("transpose", x, permuted(x.info()->tensor_shape(), permutation), out,
                 &permutation);
}

/// Where a per-channel quantization's axis ends up.
py::object axis_after_reshape(py::handle from_value, py::handle axis_value, py::handle requested) {
  const TensorShape from = integers_from({"reshape", "x"}, from_value);
  const TensorShape to = resolved_shape(from, requested);
  const auto axis = axis_value.cast<size_t>();
  if (const auto moved = reshaped_channel_axis(from, axis, to)) return py::int_(*moved);
  throw Error(invalid_value("reshape", "expected a shape that keeps the channels of axis ", axis,
                            " of ", from, " whole, got ", to));
}

py::object axis_after_transpose(py::handle rank, py::handle axis, py::handle axes) {
  const PerAxis<size_t> permutation = permutation_from(axes, rank.cast<size_t>());
  return py::int_(std::find(permutation.begin(), permutation.end(), axis.cast<size_t>()) -
                  permutation.begin());
}

}  // namespace

void bind_reshape(py::module_& module) {
  def_fast<reshape>(module, "reshape");
  def_fast<transpose>(module, "transpose");
  def_fast<axis_after_reshape>(module, "axis_after_reshape");
  def_fast<axis_after_transpose>(module, "axis_after_transpose");
}

}  // namespace lanewise::python
