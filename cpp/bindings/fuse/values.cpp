#include "fuse/values.h"

#include <algorithm>
#include <string_view>

#include "arrays/dtypes.h"

namespace lanewise::python {
namespace {

// Looking through a long list would take as long as using it.
constexpr int kMostItems = 256;
constexpr int kMostDepth = 8;

// NOLINTNEXTLINE(misc-no-recursion): at most kMostDepth deep.
Contents look_into(py::handle value, int depth, int& items_left) {
  PyObject* const raw = value.ptr();
  if (is_array(value)) return {true, false};
  if (is_inert(value)) return {};
  const bool is_dict = PyDict_CheckExact(raw);
  if (depth == kMostDepth ||
      !(is_sequence(value) || is_dict || PySlice_Check(raw) || PyAnySet_CheckExact(raw))) {
    return {false, true};
  }
  Contents all;
  if (PySlice_Check(raw)) {
    const auto* slice = reinterpret_cast<PySliceObject*>(raw);
    for (PyObject* part : {slice->start, slice->stop, slice->step})
      all |= look_into(part, depth + 1, items_left);
    return all;
  }
  for (const py::handle item : value) {
    if (--items_left < 0) return {all.has_array, true};
    all |= look_into(item, depth + 1, items_left);
    if (is_dict && all.is_inert()) all |= look_into(py::object(value[item]), depth + 1, items_left);
  }
  return all;
}

int64_t saturated_product(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

int64_t broadcast_size(const Arguments& arguments) {
  int64_t largest = 0;
  npy_intp extents[NPY_MAXDIMS];  // From the last axis.
  int rank = 0;
  for (const py::handle value : arguments) {
    if (!is_real_array(value)) {
      largest = std::max(largest, size_of(value));
      continue;
    }
    const int own_rank = PyArray_NDIM(as_array(value));
    for (int axis = 0; axis < own_rank; ++axis) {
      const npy_intp extent = PyArray_DIM(as_array(value), own_rank - 1 - axis);
      extents[axis] = axis < rank ? std::max(extents[axis], extent) : extent;
    }
    rank = std::max(rank, own_rank);
    largest = std::max<int64_t>(largest, 1);
  }
  int64_t size = rank > 0 ? 1 : 0;
  for (int axis = 0; axis < rank; ++axis) size = saturated_product(size, extents[axis]);
  return std::max(size, largest);
}

int64_t size_of_shape(py::handle shape) {
  const auto extent = [](py::handle value) {
    int overflow = 0;
    return PyLong_CheckExact(value.ptr()) ? PyLong_AsLongLongAndOverflow(value.ptr(), &overflow)
                                          : 0;
  };
  if (!PyTuple_CheckExact(shape.ptr())) return extent(shape);
  int64_t size = 1;
  for (const py::handle each : py::reinterpret_borrow<py::tuple>(shape))
    size = saturated_product(size, extent(each));
  return size;
}

/// The indices, times the row that each takes.
int64_t gathered_size(py::handle table, py::handle index) {
  if (!is_real_array(table) || !is_real_array(index) || PyArray_SIZE(as_array(table)) == 0 ||
      PyArray_NDIM(as_array(table)) == 0) {
    return size_of(index);
  }
  return saturated_product(size_of(index), size_of(table) / PyArray_DIM(as_array(table), 0));
}

}  // namespace

bool is_numeric_scalar(py::handle value) {
  if (!PyArray_IsScalar(value.ptr(), Generic)) return false;
  const py::object dtype = checked(PyArray_DescrFromScalar(value.ptr()));
  return as_descr(dtype)->typeobj == Py_TYPE(value.ptr()) && data_type_of(dtype) != DataType::BYTES;
}

bool is_inert(py::handle value) {
  PyObject* const raw = value.ptr();
  // Importing numpy.random for its types would take longer than importing all of Lanewise.
  constexpr std::string_view kRandom = "numpy.random.";
  return tracer().inert_types.count(Py_TYPE(raw)) != 0 || PyType_Check(raw) ||
         PyArray_DescrCheck(raw) || is_numeric_scalar(value) ||
         std::string_view(class_name(value)).substr(0, kRandom.size()) == kRandom;
}

Contents contents_of(py::handle value) {
  int items_left = kMostItems;
  return look_into(value, 0, items_left);
}

Contents contents_of(const Arguments& arguments) {
  Contents all;
  for (const py::handle value : arguments) all |= contents_of(value);
  return all;
}

int64_t size_of(py::handle value) {
  const auto own_size = [](py::handle item) -> int64_t {
    return is_real_array(item) ? PyArray_SIZE(as_array(item)) : 0;
  };
  if (!is_sequence(value)) return own_size(value);
  // The first few tell enough.
  constexpr Py_ssize_t kItemsToCount = 16;
  int64_t size = 0;
  for (Py_ssize_t i = 0; i < std::min(PySequence_Fast_GET_SIZE(value.ptr()), kItemsToCount); ++i)
    size += own_size(PySequence_Fast_GET_ITEM(value.ptr(), i));
  return size;
}

int64_t work_of(Rule::Work kind, const Arguments& arguments) {
  if (kind == Rule::Work::kBroadcast) return broadcast_size(arguments);
  if (kind == Rule::Work::kNone || arguments.count == 0) return 0;
  if (kind == Rule::Work::kShape) return size_of_shape(arguments[0]);
  if (kind == Rule::Work::kGather)
    return arguments.count > 1 ? gathered_size(arguments[0], arguments[1]) : 0;
  int64_t size = 1;
  for (const py::handle value : arguments)
    size = saturated_product(size, std::max<int64_t>(size_of(value), 1));
  return size;
}

}  // namespace lanewise::python
