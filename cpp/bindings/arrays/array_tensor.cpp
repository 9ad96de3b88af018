#include "arrays/array_tensor.h"

#include <cstring>

#include "arrays/dtypes.h"
#include "arrays/result_memory.h"
#include "core/errors.h"
#include "core/tensor/overlap.h"
#include "core/tensor/quantization.h"
#include "core/tensor/result_order.h"
#include "gil.h"
#include "kernels/elementwise/program.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

py::object view_as_ndarray(Name name, py::handle value) {
  if (PyArray_IsScalar(value.ptr(), Number))
    return checked(PyArray_FromScalar(value.ptr(), nullptr));
  static Imported cache;
  return call_python(imported(cache, "lanewise._convert", "as_ndarray"), py::str(name.op),
                     py::str(name.argument), value);
}

size_t element_size_of(py::handle dtype) { return PyDataType_ELSIZE(as_descr(dtype)); }

}  // namespace

py::object plain_array(Name name, py::handle value) {
  py::object array = PyArray_CheckExact(value.ptr()) ? py::reinterpret_borrow<py::object>(value)
                                                     : view_as_ndarray(name, value);
  const py::handle dtype = dtype_of(array);
  if (PyDataType_REFCHK(as_descr(dtype)) || element_size_of(dtype) == 0) {
    throw Error(invalid_type(name.op, "expected ", name.argument,
                             " to hold plain fixed-size data, got type ", text(dtype)));
  }
  if (const size_t rank = PyArray_NDIM(as_array(array)); rank > max_rank) {
    throw Error(invalid_value(name.op, "expected ", name.argument, " to have a rank of at most ",
                              max_rank, ", got ", rank));
  }
  return array;
}

py::object numeric_array(Name name, py::handle value) {
  py::object array = plain_array(name, value);
  if (data_type_of(dtype_of(array)) != DataType::BYTES) return array;
  const py::object native =
      checked(PyArray_DescrNewByteorder(as_descr(dtype_of(array)), NPY_NATIVE));
  if (data_type_of(native) == DataType::BYTES) {
    throw Error(invalid_type(name.op, "expected ", name.argument,
                             " of a bool, integer or float type, got ", text(dtype_of(array))));
  }
  return converted(std::move(array), native);
}

py::object converted(py::object array, py::handle dtype) {
  if (are_same_dtype(dtype_of(array), dtype)) return array;
  return call_python(array.attr("astype"), dtype);
}

void ArrayTensor::hold(py::object array) {
  array_ = std::move(array);
  is_scalar_ = false;
  PyArrayObject* raw = as_array(array_);
  const size_t rank = PyArray_NDIM(raw);
  info_.init({PyArray_DIMS(raw), rank}, data_type_of(dtype()), {PyArray_STRIDES(raw), rank},
             element_size_of(dtype()));
  buffer_ = static_cast<uint8_t*>(PyArray_DATA(raw)) - info_.offset_first_element_in_bytes();
}

void ArrayTensor::hold_scalar(const void* element, DataType type) {
  array_ = {};
  is_scalar_ = true;
  info_.init({}, type);
  std::memcpy(scalar_, element, info_.element_size());
}

void ArrayTensor::hold_real(double value, DataType type) {
  std::byte element[sizeof(value)];
  write_scalar(value, type, element);
  hold_scalar(element, type);
}

void ArrayTensor::hold_output(Name name, py::handle out, py::handle dtype) {
  if (!PyArray_Check(out.ptr())) {
    throw Error(invalid_type(name.op, "expected a NumPy array for ", name.argument, ", got ",
                             class_name(out)));
  }
  if (!are_same_dtype(dtype_of(out), dtype)) {
    throw Error(invalid_type(name.op, "expected ", name.argument, " of type ", text(dtype),
                             ", got ", text(dtype_of(out))));
  }
  if (!PyArray_ISWRITEABLE(as_array(out))) {
    throw Error(invalid_value(name.op, "expected ", name.argument,
                              " to be writable, got a read-only array"));
  }
  plain_array(name, out);
  // NumPy warns of a write to some views, such as those of `broadcast_arrays`.
  if (PyArray_FailUnlessWriteable(as_array(out), name.argument) < 0) throw py::error_already_set();
  hold(py::reinterpret_borrow<py::object>(out));
}

void ArrayTensor::describe_output(const TensorShape& shape, py::handle dtype,
                                  std::initializer_list<const ITensorInfo*> inputs) {
  const size_t size = element_size_of(dtype);
  info_.init(shape, data_type_of(dtype),
             strides_following(shape, size, inputs.begin(), inputs.size()), size);
}

void ArrayTensor::allocate(py::handle dtype) {
  if (!array_) allocate(info_, dtype);
}

void ArrayTensor::allocate(const ITensorInfo& info, py::handle dtype) {
  array_ = new_array(info, dtype);
  buffer_ = static_cast<uint8_t*>(PyArray_DATA(as_array(array_)));
}

void ArrayTensor::set_quantization(py::handle spec) {
  if (spec.is_none()) return;
  info_.init(info_.tensor_shape(), quantized_type(info_.data_type()), info_.strides_in_bytes());
  info_.set_quantization_info(quantization_from(spec));
}

void ArrayTensor::protect_from(const ArrayTensor& output, bool may_alias_exactly) {
  if (!share_bytes(*this, output) || (may_alias_exactly && alias_exactly(*this, output))) return;
  const DataType type = info_.data_type();
  hold(checked(
      sleeping_if_unwound([this] { return PyArray_NewCopy(as_array(array_), NPY_KEEPORDER); })));
  info_.init(info_.tensor_shape(), type, info_.strides_in_bytes(), info_.element_size());
}

}  // namespace lanewise::python
