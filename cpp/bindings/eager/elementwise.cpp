#include "eager/elementwise.h"

#include "arrays/dtypes.h"
#include "arrays/labels.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "core/tensor/quantization.h"
#include "eager/operands.h"
#include "eager/run_kernel.h"
#include "fast_call.h"
#include "kernels/elementwise/cpu_elementwise_kernel.h"

namespace lanewise::python {
namespace {

/// From each op's name to its number. Never freed.
PyObject* op_numbers = nullptr;

Op op_named(py::handle name) {
  PyObject* number = PyDict_GetItemWithError(op_numbers, name.ptr());
  if (number == nullptr) {
    PyErr_Clear();
    throw py::key_error("no such op");
  }
  return static_cast<Op>(PyLong_AsLong(number));
}

/// Holds the caller's `out`, unless that is None.
void hold_given(ArrayTensor& out, const char* op, py::handle value, DataType type,
                ArrayTensor* inputs, size_t count = 1) {
  if (value.is_none()) return;
  out.hold_output({op, "out"}, value, dtype_for(type));
  for (size_t i = 0; i < count; ++i) inputs[i].protect_from(out);
}

py::object run_cast(const char* op, ArrayTensor& x, DataType type, ConvertPolicy policy,
                    py::handle out_value) {
  ArrayTensor out;
  hold_given(out, op, out_value, type, &x);
  KernelKey key;
  key.add(type, policy);
  run_kernel<CpuElementwiseKernel>(key, {&out, &x}, {}, [&](auto& kernel) {
    kernel.configure_cast(x.info(), type, policy, out.info());
  });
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
  py::object result = run_cast(kOp, x, type, policy, out_value);
  return PyArray_Check(x_value.ptr()) ? result : array_or_scalar(std::move(result), out_value);
}

py::object quantize(py::handle x_value, py::handle dtype, py::handle spec, py::handle out_value) {
  constexpr const char* kOp = "quantize";
  ArrayTensor x(numeric_array({kOp, "x"}, x_value));
  const DataType type = quantized_type(numeric_type_from({kOp, "dtype"}, dtype));
  const QuantizationInfo quantization = quantization_from(spec);
  ArrayTensor out;
  hold_given(out, kOp, out_value, type, &x);
  if (!out_value.is_none()) out.set_quantization(spec);
  KernelKey key;
  key.add(type);
  key.add_quantization(quantization);
  run_kernel<CpuElementwiseKernel>(key, {&out, &x}, {}, [&](auto& kernel) {
    kernel.configure_quantize(x.info(), type, quantization, out.info());
  });
  return out.array();
}

py::object dequantize(py::handle codes_value, py::handle spec, py::handle dtype,
                      py::handle out_value) {
  constexpr const char* kOp = "dequantize";
  ArrayTensor codes(numeric_array({kOp, "qx"}, codes_value));
  codes.set_quantization(spec);
  const DataType type = numeric_type_from({kOp, "dtype"}, dtype);
  ArrayTensor out;
  hold_given(out, kOp, out_value, type, &codes);
  KernelKey key;
  key.add(type);
  run_kernel<CpuElementwiseKernel>(key, {&out, &codes}, {}, [&](auto& kernel) {
    kernel.configure_dequantize(codes.info(), type, out.info());
  });
  return array_or_scalar(out.array(), out_value);
}

}  // namespace

py::object run_elementwise(Op op, ArrayTensor* inputs, py::handle out_value) {
  const size_t arity = info_of(op).arity;
  ArrayTensor out;
  if (!out_value.is_none())
    hold_given(out, public_name(op), out_value, types_of(op, inputs).result, inputs, arity);
  KernelKey key;
  key.add(op);
  const auto input = [=](size_t index) { return index < arity ? &inputs[index] : nullptr; };
  run_kernel<CpuElementwiseKernel>(key, {&out, input(0), input(1), input(2)}, {},
                                   [&](auto& kernel) {
                                     const ITensorInfo* infos[kMaxArity] = {};
                                     for (size_t i = 0; i < arity; ++i) infos[i] = inputs[i].info();
                                     kernel.configure_op(op, infos, out.info());
                                   });
  return out.array();
}

py::object cast_array(const char* op, py::object array, DataType type) {
  ArrayTensor x(std::move(array));
  return run_cast(op, x, type, ConvertPolicy::WRAP, py::none());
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
