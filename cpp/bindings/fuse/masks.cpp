#include "fuse/masks.h"

#include <algorithm>

#include "arrays/dtypes.h"
#include "kernels/take/mask_positions.h"

namespace lanewise::python {
namespace {

constexpr npy_intp kShortestMask = 1024;

bool is_dense_array(py::handle value) {
  return PyArray_CheckExact(value.ptr()) && PyArray_IS_C_CONTIGUOUS(as_array(value));
}

bool is_mask_of_first_axes(py::handle key, py::handle array) {
  if (!is_dense_array(key) || !PyArray_CheckExact(array.ptr())) return false;
  PyArrayObject* const mask = as_array(key);
  const int rank = PyArray_NDIM(mask);
  return PyArray_ISBOOL(mask) && PyArray_SIZE(mask) >= kShortestMask &&
         rank <= PyArray_NDIM(as_array(array)) &&
         std::equal(PyArray_DIMS(mask), PyArray_DIMS(mask) + rank, PyArray_DIMS(as_array(array)));
}

/// In the flattened mask. Null if it selects so much that NumPy's copying of runs is faster.
py::object positions_in(py::handle mask, bool selects_elements) {
  const npy_intp size = PyArray_SIZE(as_array(mask));
  const MaskPositions found(static_cast<const std::byte*>(PyArray_DATA(as_array(mask))), size);
  const npy_intp count = found.count();
  if (selects_elements && count > size / 4 * 3) return {};
  py::object positions = checked(PyArray_SimpleNew(1, &count, NPY_INT64));
  found.write(static_cast<int64_t*>(PyArray_DATA(as_array(positions))));
  return positions;
}

/// The array with the mask's axes made into one.
py::object as_rows(py::handle array, py::handle mask) {
  const int rank = PyArray_NDIM(as_array(mask));
  npy_intp extents[NPY_MAXDIMS] = {PyArray_SIZE(as_array(mask))};
  PyArray_Dims shape{extents, PyArray_NDIM(as_array(array)) - rank + 1};
  std::copy_n(PyArray_DIMS(as_array(array)) + rank, shape.len - 1, extents + 1);
  return checked(PyArray_Newshape(as_array(array), &shape, NPY_CORDER));
}

bool has_rank_of(py::handle mask, py::handle array) {
  return PyArray_NDIM(as_array(mask)) == PyArray_NDIM(as_array(array));
}

py::object get_by_mask(py::handle array, py::handle key) {
  if (is_dense_array(array) && is_mask_of_first_axes(key, array)) {
    if (const py::object positions = positions_in(key, has_rank_of(key, array))) {
      const py::object rows = as_rows(array, key);
      return result_of(
          [&] { return PyArray_TakeFrom(as_array(rows), positions.ptr(), 0, nullptr, NPY_RAISE); });
    }
  }
  auto simpler = py::reinterpret_borrow<py::object>(key);
  if (PyTuple_CheckExact(key.ptr()) && PyTuple_GET_SIZE(key.ptr()) > 1) {
    const py::handle first = PyTuple_GET_ITEM(key.ptr(), 0);
    if (is_mask_of_first_axes(first, array) && PyArray_NDIM(as_array(first)) == 1) {
      py::list items(simpler);
      if (const py::object positions = positions_in(first, false)) items[0] = positions;
      simpler = py::tuple(items);
    }
  }
  return result_of([&] { return PyObject_GetItem(array.ptr(), simpler.ptr()); });
}

/// Null unless `array[mask] = values` is a plain scatter, which cannot fail.
py::object positions_to_write(py::handle array, py::handle mask, py::handle values) {
  const bool is_plain = is_dense_array(array) && is_mask_of_first_axes(mask, array) &&
                        has_rank_of(mask, array) && PyArray_ISWRITEABLE(as_array(array)) &&
                        PyArray_CheckExact(values.ptr()) && PyArray_NDIM(as_array(values)) == 1 &&
                        PyArray_ISNUMBER(as_array(array)) && dtype_of(array).is(dtype_of(values));
  // Arrays that own their memory do not overlap any other that does.
  const auto is_apart = [&](py::handle other) {
    return !other.is(array) && PyArray_CHKFLAGS(as_array(other), NPY_ARRAY_OWNDATA) &&
           PyArray_BASE(as_array(array)) != other.ptr();
  };
  if (!is_plain || !is_apart(mask) || !is_apart(values)) return {};
  py::object positions = positions_in(mask, true);
  const bool fits =
      positions && PyArray_SIZE(as_array(positions)) == PyArray_SIZE(as_array(values));
  return fits ? positions : py::object();
}

}  // namespace

py::object call_numpy(const Rule& rule, py::handle function, const Arguments& arguments) {
  const bool is_positional = arguments.keywords == nullptr;
  if (&rule == tracer().get_item && is_positional && arguments.count == 2)
    return get_by_mask(arguments[0], arguments[1]);
  if (&rule == tracer().set_item && is_positional && arguments.count == 3) {
    if (const py::object positions = positions_to_write(arguments[0], arguments[1], arguments[2])) {
      return result_of([&] {
        return PyArray_PutTo(as_array(arguments[0]), arguments.values[2], positions.ptr(),
                             NPY_RAISE);
      });
    }
  }
  return call_plainly(function, arguments);
}

}  // namespace lanewise::python
