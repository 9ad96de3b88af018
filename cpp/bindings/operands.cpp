#include "operands.h"

#include <algorithm>
#include <limits>

#include "core/elementwise_types.h"
#include "core/errors.h"
#include "dtypes.h"

namespace lanewise::python {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

bool is_weak(py::handle value) {
  return PyFloat_CheckExact(value.ptr()) || PyLong_CheckExact(value.ptr());
}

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
  if (side == 0) {
    const size_t value_bits = (8 * data_size_from_type(type)) - (is_signed_integer(type) ? 1 : 0);
    const int64_t excess = narrow >> std::min<size_t>(value_bits, 63);
    if (excess > 0) side = 1;
    if (excess < (is_signed_integer(type) ? -1 : 0)) side = -1;
  }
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
  tensor.hold_real(real, type);
}

}  // namespace

void hold_operands(Op op, const py::handle* values, ArrayTensor* tensors) {
  const size_t arity = info_of(op).arity;
  DataType types[kMaxArity] = {};
  DataType strong = DataType::BOOL;
  size_t weak_count = 0;
  bool has_weak_float = false;
  for (size_t i = 0; i < arity; ++i) {
    if (is_weak(values[i])) {
      ++weak_count;
      has_weak_float |= promotes(op, i) && PyFloat_CheckExact(values[i].ptr());
      continue;
    }
    tensors[i].hold(numeric_array({public_name(op), argument_name(op, i)}, values[i]));
    types[i] = tensors[i].info()->data_type();
    if (promotes(op, i)) strong = promote_types(strong, types[i]);
  }
  if (weak_count == 0) return;

  // A weak scalar changes the type only if it is of a higher kind than every array.
  DataType weak = strong == DataType::BOOL ? DataType::S64 : strong;
  if (has_weak_float && !is_data_type_float(weak)) weak = DataType::F64;
  for (size_t i = 0; i < arity; ++i) {
    if (is_weak(values[i])) types[i] = weak;
  }
  OpTypes resolved{};
  resolve_types(op, types, resolved).throw_if_error();
  for (size_t i = 0; i < arity; ++i) {
    if (!is_weak(values[i])) continue;
    const DataType aside = op == Op::kChoose ? DataType::BOOL : compute_type_for(resolved.argument);
    hold_weak(op, i, values[i], promotes(op, i) ? resolved.argument : aside, tensors[i]);
  }
  // Two integers that both became infinity can no longer be told apart.
  if (weak_count == 2 && is_integer(resolved.argument) &&
      info_of(op).rule == TypeRule::kPredicate && tensors[0].info()->data_type() == DataType::F64 &&
      tensors[1].info()->data_type() == DataType::F64) {
    throw_overflow({public_name(op), "x1 or x2"}, resolved.argument);
  }
}

}  // namespace lanewise::python
