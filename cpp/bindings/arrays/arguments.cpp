#include "arrays/arguments.h"

#include <vector>

#include "arrays/dtypes.h"
#include "core/errors.h"

namespace lanewise::python {
namespace {

bool is_integer(py::handle value) {
  if (PyArray_Check(value.ptr()))
    return PyArray_NDIM(as_array(value)) == 0 && PyArray_ISINTEGER(as_array(value));
  return PyIndex_Check(value.ptr()) != 0 && !PyBool_Check(value.ptr());
}

template <class T>
std::vector<T> vector_from(py::handle values, int type_number) {
  const py::object array =
      checked(PyArray_FROMANY(values.ptr(), type_number, 1, 1, NPY_ARRAY_CARRAY_RO));
  const auto* data = static_cast<const T*>(PyArray_DATA(as_array(array)));
  return {data, data + PyArray_DIM(as_array(array), 0)};
}

}  // namespace

int64_t integer_from(Name name, py::handle value) {
  if (!PyLong_CheckExact(value.ptr()) && !is_integer(value)) {
    throw Error(invalid_type(name.op, "expected an integer for ", name.argument, ", got ",
                             class_name(value)));
  }
  int overflow = 0;
  const int64_t result = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (result == -1 && PyErr_Occurred() != nullptr) throw py::error_already_set();
  if (overflow != 0) {
    throw Error(invalid_value(name.op, "expected ", name.argument,
                              " to fit 64 bits, got a larger integer"));
  }
  return result;
}

double real_from(Name name, py::handle value) {
  const double result = PyFloat_AsDouble(value.ptr());
  if (result != -1 || PyErr_Occurred() == nullptr) return result;
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw py::error_already_set();
  PyErr_Clear();
  throw Error(invalid_type(name.op, "expected a real number for ", name.argument, ", got ",
                           class_name(value)));
}

PerAxis<int64_t> integers_from(Name name, py::handle values) {
  if (is_integer(values) || PySequence_Check(values.ptr()) == 0)
    return {integer_from(name, values)};
  const size_t count = py::len(values);
  if (count > max_rank) {
    throw Error(invalid_value(name.op, "expected ", name.argument, " for a rank of at most ",
                              max_rank, ", got ", count));
  }
  PerAxis<int64_t> result;
  for (size_t i = 0; i < count; ++i) {
    result.push_back(
        integer_from(name, checked(PySequence_GetItem(values.ptr(), static_cast<Py_ssize_t>(i)))));
  }
  return result;
}

DataType numeric_type_from(Name name, py::handle dtype) {
  if (PyUnicode_Check(dtype.ptr()) && text(dtype) == "bfloat16") return DataType::BFLOAT16;
  PyArray_Descr* descr = nullptr;
  if (PyArray_DescrConverter2(dtype.ptr(), &descr) == 0) {
    // Whatever says that it is no dtype gives way to our own message.
    if (PyErr_ExceptionMatches(PyExc_Exception) == 0 ||
        PyErr_ExceptionMatches(PyExc_MemoryError) != 0)
      throw py::error_already_set();
    PyErr_Clear();
  }
  if (descr == nullptr) {
    throw Error(invalid_type(name.op, "expected a data type for ", name.argument, ", got ",
                             text(py::repr(dtype))));
  }
  const py::object found = checked(descr);
  if (const DataType type = data_type_of(found); type != DataType::BYTES) return type;
  throw Error(invalid_type(name.op, "expected a native bool, integer or float type for ",
                           name.argument, ", got ", text(found)));
}

bool is_true(py::handle value) {
  const int truth = PyObject_IsTrue(value.ptr());
  if (truth < 0) throw py::error_already_set();
  return truth != 0;
}

ActivationLayerInfo activation_from(py::handle spec) {
  const auto item = [spec](int index) {
    PyObject* value = PyTuple_GetItem(spec.ptr(), index);
    if (value == nullptr) throw py::error_already_set();
    return py::handle(value);
  };
  return {static_cast<ActivationLayerInfo::ActivationFunction>(item(0).cast<int>()),
          item(1).cast<double>(), item(2).cast<double>()};
}

QuantizationInfo quantization_from(py::handle spec) {
  const auto items = spec.cast<py::tuple>();
  if (items[2].is_none()) return QuantizationInfo(items[0].cast<float>(), items[1].cast<int32_t>());
  return {vector_from<float>(items[0], NPY_FLOAT), vector_from<int32_t>(items[1], NPY_INT32),
          items[2].cast<size_t>()};
}

py::tuple tuple_of(const PerAxis<int64_t>& values) {
  py::tuple result(values.size());
  for (size_t i = 0; i < values.size(); ++i) result[i] = values[i];
  return result;
}

}  // namespace lanewise::python
