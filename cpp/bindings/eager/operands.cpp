#include "eager/operands.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>

#include "arrays/dtypes.h"
#include "arrays/result_memory.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "core/rules/elementwise_types.h"
#include "core/rules/weak_scalars.h"
#include "fast_call.h"
#include "ops/run/weak_numbers.h"
#include "primitive_lock.h"

namespace lanewise::python {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The condition of `where` and the parameter of an activation have no say in the result's type.
bool promotes(Op op, size_t index) {
  if (op == Op::kChoose) return index > 0;
  return index == 0 || info_of(op).rule != TypeRule::kActivation;
}

[[noreturn]] void throw_overflow(Name name, DataType type) {
  const Status status = invalid_value(name.op, "expected ", name.argument, " to fit type ", type,
                                      ", got a Python integer out of its bounds");
  py::set_error(PyExc_OverflowError, status.error_description().c_str());
  throw py::error_already_set();
}

/// A Python int that must become an integer type.
void hold_integer(Op op, size_t index, py::handle value, DataType type, ArrayTensor& tensor) {
  int side = 0;  // -1 below the type's range, 1 above it.
  const int64_t narrow = PyLong_AsLongLongAndOverflow(value.ptr(), &side);
  if (side > 0 && type == DataType::U64) {
    const uint64_t wide = PyLong_AsUnsignedLongLong(value.ptr());
    if (PyErr_Occurred() == nullptr) return tensor.hold_scalar(&wide, type);
    PyErr_Clear();
  }
  if (side == 0) side = side_of_range(narrow, type);
  if (side == 0) return tensor.hold_scalar(&narrow, type);  // Its low bytes come first.

  // Past every value of the type, infinity compares and clips as the integer would.
  const bool is_idle_bound = op == Op::kClip && index == (side < 0 ? 1 : 2);
  if (is_idle_bound) return tensor.hold_real(side * kInfinity, type);
  if (info_of(op).rule == TypeRule::kPredicate) {
    return tensor.hold_real(side * kInfinity, DataType::F64);
  }
  throw_overflow({public_name(op), argument_name(op, index)}, type);
}

void hold_weak(Op op, size_t index, py::handle value, DataType type, ArrayTensor& tensor) {
  if (type == DataType::BOOL || info_of(op).rule == TypeRule::kLogical) {
    const bool truth = is_true(value);
    return tensor.hold_scalar(&truth, DataType::BOOL);
  }
  if (is_integer(type)) return hold_integer(op, index, value, type, tensor);
  const double real = PyFloat_AsDouble(value.ptr());
  if (real == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    throw_overflow({public_name(op), argument_name(op, index)}, type);
  }
  if (!promotes(op, index)) {
    check_parameter(public_name(op), argument_name(op, index), real, type).throw_if_error();
  }
  tensor.hold_real(real, type);
}

/// An open side is the lowest or highest value of the type.
void hold_open_bound(size_t index, DataType type, ArrayTensor& tensor) {
  const double lowest = type == DataType::BOOL ? 0 : -kInfinity;
  tensor.hold_real(index == 1 ? lowest : kInfinity, type);
}

/// Two integers that both became infinity can no longer be told apart, but their order can.
void hold_order(const py::handle* values, ArrayTensor* tensors) {
  const bool is_greater[] = {values[0] > values[1], values[1] > values[0]};
  for (size_t i = 0; i < 2; ++i) tensors[i].hold_scalar(&is_greater[i], DataType::BOOL);
}

bool takes_its_type_from_others(Op op, size_t index, py::handle value) {
  return is_weak(value) || (value.is_none() && op == Op::kClip && index > 0);
}

/// Holds the values whose `given` types are UNKNOWN.
void hold_scalars(Op op, const py::handle* values, const DataType* given, ArrayTensor* tensors) {
  const size_t arity = info_of(op).arity;
  // Bool promotes to any other type, so it is where both start.
  DataType strong = DataType::BOOL;
  DataType weak = DataType::BOOL;
  for (size_t i = 0; i < arity; ++i) {
    if (!promotes(op, i) || values[i].is_none()) continue;
    if (given[i] != DataType::UNKNOWN) {
      strong = promote_types(strong, given[i]);
    } else {
      weak = std::max(weak, PyFloat_CheckExact(values[i].ptr()) ? DataType::F64 : DataType::S64);
    }
  }
  DataType types[kMaxArity] = {};
  std::replace_copy(given, given + arity, types, DataType::UNKNOWN, promote_weakly(strong, weak));
  OpTypes resolved{};
  resolve_types(op, types, resolved).throw_if_error();

  size_t infinite_count = 0;
  for (size_t i = 0; i < arity; ++i) {
    if (given[i] != DataType::UNKNOWN) continue;
    if (values[i].is_none()) {
      hold_open_bound(i, resolved.argument, tensors[i]);
      continue;
    }
    const DataType aside = op == Op::kChoose ? DataType::BOOL : compute_type_for(resolved.argument);
    hold_weak(op, i, values[i], promotes(op, i) ? resolved.argument : aside, tensors[i]);
    if (is_integer(resolved.argument) && tensors[i].info()->data_type() == DataType::F64)
      ++infinite_count;
  }
  if (infinite_count == 2 && info_of(op).rule == TypeRule::kPredicate) hold_order(values, tensors);
}

py::object as_0d_array(const ArrayTensor& scalar) {
  const ITensorInfo& info = *scalar.info();
  py::object array = new_array(info, dtype_for(info.data_type()));
  std::memcpy(PyArray_DATA(as_array(array)), scalar.buffer(), info.element_size());
  return array;
}

/// From a primitive's inputs, each a dtype or a scalar or None, gives a dict of the 0-d array that
/// its function would make of each of the latter. Gives None if the kernels have no rule for them.
py::object weak_operands(py::handle primitive, py::handle inputs) {
  const std::optional<Op> op = elementwise_op_of(node_of(primitive).op());
  if (!op) return py::none();
  const auto items = inputs.cast<py::tuple>();
  const size_t arity = info_of(*op).arity;
  const size_t count = info_of(*op).rule == TypeRule::kActivation ? 1 : arity;
  if (items.size() > count) return py::none();

  py::handle values[kMaxArity];
  DataType types[kMaxArity] = {};
  for (size_t i = 0; i < arity; ++i) {
    values[i] = i < items.size() ? PyTuple_GET_ITEM(items.ptr(), i) : Py_None;
    if (i >= count) {
      types[i] = DataType::F64;  // The activation's parameter, which is an attribute.
    } else if (PyArray_DescrCheck(values[i].ptr())) {
      types[i] = data_type_of(values[i]);
      if (types[i] == DataType::BYTES) return py::none();
    } else if (!takes_its_type_from_others(*op, i, values[i])) {
      return py::none();
    }
  }
  ArrayTensor scalars[kMaxArity];
  hold_scalars(*op, values, types, scalars);
  py::dict arrays;
  for (size_t i = 0; i < count; ++i) {
    if (types[i] == DataType::UNKNOWN) arrays[py::int_(i)] = as_0d_array(scalars[i]);
  }
  return arrays;
}

}  // namespace

void hold_operands(Op op, const py::handle* values, ArrayTensor* tensors) {
  DataType types[kMaxArity] = {};
  bool has_scalars = false;
  for (size_t i = 0; i < info_of(op).arity; ++i) {
    if (takes_its_type_from_others(op, i, values[i])) {
      has_scalars = true;
      continue;
    }
    tensors[i].hold(numeric_array({public_name(op), argument_name(op, i)}, values[i]));
    types[i] = tensors[i].info()->data_type();
  }
  if (has_scalars) hold_scalars(op, values, types, tensors);
}

void bind_operands(py::module_& module) { def_fast<weak_operands>(module, "weak_operands"); }

}  // namespace lanewise::python
