#include "fuse_signature.h"

#include <cstring>
#include <string>

#include "core/errors.h"
#include "dtypes.h"
#include "lanewise/tensor_shape.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

// Far beyond real use, and reached at once by a list that holds itself.
constexpr int kMaxDepth = 64;

bool is_ready_array(py::handle value) {
  return PyArray_CheckExact(value.ptr()) && data_type_of(dtype_of(value)) != DataType::BYTES &&
         static_cast<size_t>(PyArray_NDIM(as_array(value))) <= max_rank;
}

/// A 0-d array of a NumPy scalar of a numeric type, and else null.
py::object array_of_scalar(py::handle value) {
  if (!PyArray_IsScalar(value.ptr(), Generic)) return {};
  py::object array = checked(PyArray_FromScalar(value.ptr(), nullptr));
  return is_ready_array(array) ? array : py::object();
}

}  // namespace

void Signature::add_number(uint64_t number) {
  // Seven bits a byte: the shorter the key, the sooner it is hashed.
  for (; number >= 0x80; number >>= 7) key_.push_back(static_cast<char>(number | 0x80));
  key_.push_back(static_cast<char>(number));
}

py::object Signature::key() const {
  return checked(PyBytes_FromStringAndSize(key_.begin(), static_cast<Py_ssize_t>(key_.size())));
}

py::object Signature::key_with_strides() const {
  std::string key(key_.begin(), key_.end());
  key.append(reinterpret_cast<const char*>(strides_.begin()), strides_.size() * sizeof(int64_t));
  return py::bytes(key);
}

py::tuple Signature::live_values() const {
  py::tuple values = arrays_.tuple();
  for (size_t i = 0; i < arrays_.size(); ++i) {
    if (are_scalars_[i]) values[i] = checked(PyArray_Return(as_array(arrays_[i].inc_ref())));
  }
  return values;
}

// NOLINTBEGIN(misc-no-recursion): kMaxDepth bounds it.
void Signature::add(py::handle value, bool is_live, int depth) {
  PyObject* object = value.ptr();
  if (is_ready_array(value)) return add_array(Tag::kArray, value, is_live);
  if (PyLong_CheckExact(object)) return add_integer(value);
  if (PyFloat_CheckExact(object)) {
    const double number = PyFloat_AS_DOUBLE(object);
    return add_bytes(Tag::kFloat, &number, sizeof(number));
  }
  if (value.is_none() || PyBool_Check(object)) {
    add_tag(Tag::kIdentity);
    return add_number(reinterpret_cast<uintptr_t>(object));
  }
  if (PyUnicode_CheckExact(object)) return add_text(Tag::kText, value);
  if (PyBytes_CheckExact(object))
    return add_bytes(Tag::kBytes, PyBytes_AS_STRING(object), PyBytes_GET_SIZE(object));
  if (const py::object array = array_of_scalar(value))
    return add_array(Tag::kScalar, array, is_live);

  if (++depth > kMaxDepth) {
    throw Error(invalid_value(function_, "expected arguments nested at most ", kMaxDepth,
                              " deep, got deeper ones or a container that holds itself"));
  }
  if (PyTuple_CheckExact(object)) return add_items(Tag::kTuple, value, is_live, depth);
  // Copies are read, since a rule or another thread may change the original meanwhile.
  if (PyList_CheckExact(object))
    return add_items(Tag::kList, checked(PyList_AsTuple(object)), is_live, depth);
  if (PyDict_CheckExact(object)) return add_dict(checked(PyDict_Copy(object)), is_live, depth);
  add_by_rule(value, is_live, depth);
}

void Signature::add_items(Tag tag, py::handle tuple, bool is_live, int depth) {
  add_tag(tag);
  add_number(size_of(tuple));
  for (size_t i = 0; i < size_of(tuple); ++i) add(item_of(tuple, i), is_live, depth);
}

void Signature::add_dict(py::handle dict, bool is_live, int depth) {
  add_tag(Tag::kDict);
  add_number(PyDict_GET_SIZE(dict.ptr()));
  for (const auto& [key, value] : py::reinterpret_borrow<py::dict>(dict)) {
    add(key, /*is_live=*/false, depth);
    add(value, is_live, depth);
  }
}

void Signature::add_by_rule(py::handle value, bool is_live, int depth) {
  const py::handle type = py::type::handle_of(value);
  const py::object rule = call_python(rule_for_, type);
  const py::object form = rule.is_none() ? rule : call_python(rule, value);
  if (form.is_none()) return add_identity(value);
  if (is_ready_array(form)) return add_array(Tag::kArray, form, is_live);
  if (!PyTuple_CheckExact(form.ptr())) {
    if (!refusal_) refusal_ = form;
    return;
  }
  add_tag(Tag::kParts);
  add_identity(type);
  add(item_of(form, 0), /*is_live=*/false, depth);
  add_items(Tag::kTuple, item_of(form, 1), is_live, depth);
}
// NOLINTEND(misc-no-recursion)

void Signature::add_array(Tag tag, py::handle array, bool is_live) {
  PyArrayObject* raw = as_array(array);
  const int rank = PyArray_NDIM(raw);
  add_tag(tag);
  add_number(static_cast<uint64_t>(data_type_of(dtype_of(array))));
  add_number(rank);
  for (int axis = 0; axis < rank; ++axis) add_number(PyArray_DIM(raw, axis));
  if (!is_live) {
    const py::object bytes = checked(PyArray_ToString(raw, NPY_CORDER));
    return add_bytes(Tag::kBytes, PyBytes_AS_STRING(bytes.ptr()), PyBytes_GET_SIZE(bytes.ptr()));
  }
  for (int axis = 0; axis < rank; ++axis) strides_.push_back(PyArray_STRIDE(raw, axis));
  arrays_.push_back(array);
  are_scalars_.push_back(tag == Tag::kScalar);
}

void Signature::add_integer(py::handle value) {
  int overflow = 0;
  const int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow != 0) return add_text(Tag::kWideInteger, checked(PyNumber_ToBase(value.ptr(), 16)));
  add_tag(Tag::kInteger);
  add_number(number);
}

void Signature::add_identity(py::handle value) {
  add_tag(Tag::kIdentity);
  add_number(reinterpret_cast<uintptr_t>(value.ptr()));
  objects_.push_back(value);
}

void Signature::add_text(Tag tag, py::handle text) {
  // As it is stored, since not every string has a UTF-8 form.
  const size_t width = PyUnicode_KIND(text.ptr());
  add_bytes(tag, PyUnicode_DATA(text.ptr()), width * PyUnicode_GET_LENGTH(text.ptr()));
  add_number(width);
}

void Signature::add_bytes(Tag tag, const void* bytes, size_t size) {
  add_tag(tag);
  add_number(size);
  std::memcpy(key_.extend(size), bytes, size);
}

}  // namespace lanewise::python
