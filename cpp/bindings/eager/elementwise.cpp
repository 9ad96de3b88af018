#include "eager/elementwise.h"

#include "arrays/dtypes.h"
#include "arrays/labels.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "core/tensor/quantization.h"
#include "eager/operands.h"
#include "fast_call.h"
#include "gil.h"
#include "kernels/elementwise/cpu_elementwise_kernel.h"

namespace lanewise::python {
namespace {

/// From each op's name to its number. Never freed.
PyObject* op_numbers = nullptr;

Op op_named(py::handle name) {
  PyObject* number = PyDict_GetItem(op_numbers, name.ptr());
  if (number == nullptr) throw py::key_error("no such op");
  return static_cast<Op>(PyLong_AsLong(number));
}

/// Calls `configure(kernel, output)`, and runs the kernel. `result_type()` is asked only for `out`.
template <class ResultType, class Configure>
py::object run(const char* op, ArrayTensor* inputs, size_t count, ResultType result_type,
               py::handle out_value, Configure configure) {
  ArrayTensor out;
  if (!out_value.is_none()) {
    out.hold_output({op, "out"}, out_value, dtype_for(result_type()));
    for (size_t i = 0; i < count; ++i) inputs[i].protect_from(out);
  }
  CpuElementwiseKernel kernel;
  configure(kernel, out);
  out.allocate(dtype_for(out.info()->data_type()));
  std::byte* origins[1 + kMaxArity] = {out.origin()};
  for (size_t i = 0; i < count; ++i) origins[1 + i] = inputs[i].origin();
  run_kernel(kernel, origins);
  return out.array();
}

/// As from a ufunc, a 0-d result is a NumPy scalar.
py::object array_or_scalar(py::object result, py::handle out) {
  if (!out.is_none() || PyArray_NDIM(as_array(result)) > 0) return result;
  return checked(PyArray_Return(as_array(result.release())));
}

OpTypes types_of(Op op, const ArrayTensor* inputs) {
  DataType input_types[kMaxArity] = {};
  for (size_t i = 0; i < info_of(op).arity; ++i) input_types[i] = inputs[i].info()->data_type();
  OpTypes types{};
  resolve_types(op, input_types, types).throw_if_error();
  return types;
}

template <class... Handles>
py::object call(Op op, bool saturate, py::handle out, Handles... arguments) {
  if (info_of(op).arity != sizeof...(arguments)) throw py::type_error("wrong number of arguments");
  const py::handle values[] = {arguments...};
  ArrayTensor inputs[sizeof...(arguments)];
  hold_operands(op, values, inputs);
  if constexpr (sizeof...(arguments) > 1) {
    check_labels({public_name(op), values, std::size(values), std::size(values)});
  }
  if (saturate) op = saturating(op, types_of(op, inputs).argument);
  return array_or_scalar(run_elementwise(op, inputs, out), out);
}

py::object unary(py::handle name, py::handle x, py::handle out) {
  return call(op_named(name), false, out, x);
}

py::object binary(py::handle name, py::handle x1, py::handle x2, py::handle saturate,
                  py::handle out) {
  return call(op_named(name), is_true(saturate), out, x1, x2);
}

py::object clip(py::handle x, py::handle low, py::handle high, py::handle out) {
  return call(Op::kClip, false, out, x, low, high);
}

py::object astype(py::handle x_value, py::handle dtype, py::handle saturate, py::handle out_value) {
  constexpr const char* kOp = "astype";
  ArrayTensor x(numeric_array({kOp, "x"}, x_value));
  const DataType type = numeric_type_from({kOp, "dtype"}, dtype);
  const ConvertPolicy policy = is_true(saturate) ? ConvertPolicy::SATURATE : ConvertPolicy::WRAP;
  py::object result = run(
      kOp, &x, 1, [type] { return type; }, out_value,
      [&](auto& kernel, ArrayTensor& out) {
        kernel.configure_cast(x.info(), type, policy, out.info());
      });
  return PyArray_Check(x_value.ptr()) ? result : array_or_scalar(std::move(result), out_value);
}

py::object quantize(py::handle x_value, py::handle dtype, py::handle spec, py::handle out_value) {
  constexpr const char* kOp = "quantize";
  ArrayTensor x(numeric_array({kOp, "x"}, x_value));
  const DataType type = quantized_type(numeric_type_from({kOp, "dtype"}, dtype));
  const QuantizationInfo quantization = quantization_from(spec);
  return run(
      kOp, &x, 1, [type] { return type; }, out_value,
      [&](auto& kernel, ArrayTensor& out) {
        if (!out_value.is_none()) out.set_quantization(spec);
        kernel.configure_quantize(x.info(), type, quantization, out.info());
      });
}

py::object dequantize(py::handle codes_value, py::handle spec, py::handle dtype,
                      py::handle out_value) {
  constexpr const char* kOp = "dequantize";
  ArrayTensor codes(numeric_array({kOp, "qx"}, codes_value));
  codes.set_quantization(spec);
  const DataType type = numeric_type_from({kOp, "dtype"}, dtype);
  py::object result = run(
      kOp, &codes, 1, [type] { return type; }, out_value,
      [&](auto& kernel, ArrayTensor& out) {
        kernel.configure_dequantize(codes.info(), type, out.info());
      });
  return array_or_scalar(std::move(result), out_value);
}

}  // namespace

py::object run_elementwise(Op op, ArrayTensor* inputs, py::handle out_value) {
  const size_t arity = info_of(op).arity;
  const auto result_type = [&] { return types_of(op, inputs).result; };
  return run(public_name(op), inputs, arity, result_type, out_value,
             [&](auto& kernel, ArrayTensor& out) {
               const ITensorInfo* infos[kMaxArity] = {};
               for (size_t i = 0; i < arity; ++i) infos[i] = inputs[i].info();
               kernel.configure_op(op, infos, out.info());
             });
}

py::object cast_array(const char* op, py::object array, DataType type) {
  ArrayTensor x(std::move(array));
  return run(
      op, &x, 1, [type] { return type; }, py::none(),
      [&](auto& kernel, ArrayTensor& out) {
        kernel.configure_cast(x.info(), type, ConvertPolicy::WRAP, out.info());
      });
}

void bind_elementwise(py::module_& module) {
  py::dict numbers;
  for (size_t op = 0; op < kOpCount; ++op)
    numbers[checked(PyUnicode_InternFromString(kOps[op].name))] = op;
  op_numbers = numbers.release().ptr();

  module.def("elementwise_ops", [] {
    py::list ops;
    for (const OpInfo& op : kOps) {
      if (op.is_public())
        ops.append(py::make_tuple(op.name, op.rule == TypeRule::kActivation ? 1 : op.arity));
    }
    return ops;
  });
  def_fast<unary>(module, "unary");
  def_fast<binary>(module, "binary");
  def_fast<clip>(module, "clip");
  def_fast<astype>(module, "astype");
  def_fast<quantize>(module, "quantize");
  def_fast<dequantize>(module, "dequantize");
}

}  // namespace lanewise::python
