#include "arrays/array_tensor.h"
#include "arrays/dtypes.h"
#include "arrays/labels.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "core/rules/shape_rules.h"
#include "eager/elementwise.h"
#include "eager/operands.h"
#include "eager/run_kernel.h"
#include "fast_call.h"
#include "lanewise/cpu_select_kernel.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

/// x and y have one dtype.
py::object run_select(const char* op, SelectShapes shapes, ArrayTensor& cond, ArrayTensor& x,
                      ArrayTensor& y, py::handle out_value) {
  // A scalar has no array, and so no dtype of its own.
  const auto dtype =
      py::reinterpret_borrow<py::object>(x.array() ? x.dtype() : dtype_for(x.info()->data_type()));
  ArrayTensor out;
  if (!out_value.is_none()) {
    out.hold_output({op, "out"}, out_value, dtype);
    for (ArrayTensor* input : {&cond, &x, &y}) input->protect_from(out);
  }
  KernelKey key;
  key.add(shapes);
  run_kernel<CpuSelectKernel>(key, {&out, &cond, &x, &y}, dtype, [&](auto& kernel) {
    if (out_value.is_none()) {
      ShapeOut shape;
      const auto rule = shapes == SelectShapes::Strict ? select_shape : where_shape;
      rule(&cond.info()->tensor_shape(), &x.info()->tensor_shape(), &y.info()->tensor_shape(),
           shape)
          .throw_if_error();
      out.describe_output(*shape, dtype, {cond.info(), x.info(), y.info()});
    }
    kernel.configure(cond.info(), x.info(), y.info(), out.info(), shapes);
  });
  return out.array();
}

py::object select(py::handle cond_value, py::handle x_value, py::handle y_value, py::handle out) {
  constexpr const char* kOp = "select";
  ArrayTensor cond(numeric_array({kOp, "cond"}, cond_value));
  py::object x = plain_array({kOp, "x"}, x_value);
  py::object y = plain_array({kOp, "y"}, y_value);
  const py::handle operands[] = {x_value, y_value, cond_value};
  const int64_t first_axis = 0;
  check_labels({kOp, operands, 3, cond.info()->num_dimensions() == 1 ? 2U : 3U, &first_axis, 1});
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
  ArrayTensor choices[] = {ArrayTensor(std::move(x)), ArrayTensor(std::move(y))};
  return run_select(kOp, SelectShapes::Strict, cond, choices[0], choices[1], out);
}

/// A Python number as it is, since it is weak; anything else as an array.
py::object choice(const char* name, py::handle value) {
  const bool is_number = is_weak(value) || PyComplex_CheckExact(value.ptr());
  return is_number ? py::reinterpret_borrow<py::object>(value)
                   : plain_array({"where", name}, value);
}

bool is_computable(py::handle choice) {
  if (!PyArray_Check(choice.ptr())) return !PyComplex_CheckExact(choice.ptr());
  return data_type_of(dtype_of(choice)) != DataType::BYTES;
}

bool is_byte_mask(DataType type) { return type == DataType::BOOL || type == DataType::U8; }

py::object where(py::handle cond_value, py::handle x_value, py::handle y_value, py::handle out) {
  constexpr const char* kOp = "where";
  py::object cond = plain_array({kOp, "cond"}, cond_value);
  if (PyArray_ISCOMPLEX(as_array(cond)))
    cond = converted(std::move(cond), dtype_for(DataType::BOOL));
  const py::object x = choice("x", x_value);
  const py::object y = choice("y", y_value);
  const py::handle operands[] = {cond_value, x_value, y_value};
  check_labels({kOp, operands, 3, 3});
  ArrayTensor inputs[3];
  if (is_computable(x) && is_computable(y)) {
    const py::handle values[] = {cond, x, y};
    hold_operands(Op::kChoose, values, inputs);
    if (!is_byte_mask(inputs[0].info()->data_type()) ||
        inputs[1].info()->data_type() != inputs[2].info()->data_type()) {
      return run_elementwise(Op::kChoose, inputs, out);
    }
  } else {
    // Strings, dates, complex numbers and the like are promoted by NumPy.
    static Imported cache;
    const py::tuple promoted =
        call_python(imported(cache, "lanewise._convert", "promote_choices"), x, y);
    inputs[0].hold(converted(numeric_array({kOp, "cond"}, cond), dtype_for(DataType::BOOL)));
    inputs[1].hold(plain_array({kOp, "x"}, promoted[0]));
    inputs[2].hold(plain_array({kOp, "y"}, promoted[1]));
  }
  return run_select(kOp, SelectShapes::Broadcast, inputs[0], inputs[1], inputs[2], out);
}

}  // namespace

void bind_select(py::module_& module) {
  def_fast<select>(module, "select");
  def_fast<where>(module, "where");
}

}  // namespace lanewise::python
