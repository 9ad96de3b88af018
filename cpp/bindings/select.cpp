#include "areas.h"
#include "array_tensor.h"
#include "core/errors.h"
#include "core/shape_rules.h"
#include "dtypes.h"
#include "fast_call.h"
#include "gil.h"
#include "lanewise/cpu_select_kernel.h"

namespace lanewise::python {
namespace {

/// x and y have one dtype.
py::object run_select(const char* op, SelectShapes shapes, py::object cond_array,
                      py::object x_array, py::object y_array, py::handle out_value) {
  ArrayTensor cond(std::move(cond_array));
  ArrayTensor x(std::move(x_array));
  ArrayTensor y(std::move(y_array));
  ArrayTensor out;
  if (out_value.is_none()) {
    ShapeOut shape;
    const auto rule = shapes == SelectShapes::Strict ? select_shape : where_shape;
    rule(&cond.info()->tensor_shape(), &x.info()->tensor_shape(), &y.info()->tensor_shape(), shape)
        .throw_if_error();
    // A vector has no say in the order, along whichever axis it runs.
    out.describe_output(*shape, x.dtype(), {cond.info(), x.info(), y.info()});
  } else {
    out.hold_output({op, "out"}, out_value, x.dtype());
    for (ArrayTensor* input : {&cond, &x, &y}) input->protect_from(out);
  }

  CpuSelectKernel kernel;
  kernel.configure(cond.info(), x.info(), y.info(), out.info(), shapes);
  out.allocate(x.dtype());
  ITensorPack pack{{ACL_SRC_0, &cond}, {ACL_SRC_1, &x}, {ACL_SRC_2, &y}, {ACL_DST, &out}};
  run_kernel(kernel, pack);
  return out.array();
}

py::object select(py::handle cond_value, py::handle x_value, py::handle y_value, py::handle out) {
  constexpr const char* kOp = "select";
  py::object cond = numeric_array({kOp, "cond"}, cond_value);
  py::object x = plain_array({kOp, "x"}, x_value);
  py::object y = plain_array({kOp, "y"}, y_value);
  // Byte order alone does not make another type.
  if (!dtype_of(x).is(dtype_of(y)) &&
      PyArray_CanCastTypeTo(as_descr(dtype_of(y)), as_descr(dtype_of(x)), NPY_EQUIV_CASTING) == 0) {
    throw Error(
        invalid_type(kOp, "expected y of type ", text(dtype_of(x)), ", got ", text(dtype_of(y))));
  }
  if (!are_same_dtype(dtype_of(x), dtype_of(y))) {
    const py::object native = checked(PyArray_DescrNewByteorder(as_descr(dtype_of(x)), NPY_NATIVE));
    x = converted(std::move(x), native);
    y = converted(std::move(y), native);
  }
  return run_select(kOp, SelectShapes::Strict, std::move(cond), std::move(x), std::move(y), out);
}

py::object where(py::handle cond_value, py::handle x_value, py::handle y_value, py::handle out) {
  constexpr const char* kOp = "where";
  py::object cond = plain_array({kOp, "cond"}, cond_value);
  if (const DataType type = data_type_of(dtype_of(cond));
      type != DataType::BOOL && type != DataType::U8) {
    cond = converted(numeric_array({kOp, "cond"}, cond), dtype_for(DataType::BOOL));
  }
  auto x = py::reinterpret_borrow<py::object>(x_value);
  auto y = py::reinterpret_borrow<py::object>(y_value);
  if (!PyArray_CheckExact(x.ptr()) || !PyArray_CheckExact(y.ptr()) ||
      !dtype_of(x).is(dtype_of(y)) || data_type_of(dtype_of(x)) == DataType::BYTES) {
    const py::tuple promoted =
        py::module_::import("lanewise._convert").attr("promote_choices")(x, y);
    x = promoted[0];
    y = promoted[1];
  }
  return run_select(kOp, SelectShapes::Broadcast, std::move(cond), plain_array({kOp, "x"}, x),
                    plain_array({kOp, "y"}, y), out);
}

}  // namespace

void bind_select(py::module_& module) {
  def_fast<select>(module, "select");
  def_fast<where>(module, "where");
}

}  // namespace lanewise::python
