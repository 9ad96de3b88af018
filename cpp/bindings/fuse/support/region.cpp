#include "fuse/support/region.h"

#include <string_view>

#include "arrays/dtypes.h"

namespace lanewise::python {
namespace {

const void* mapping_under(py::handle array) {
  PyObject* base = array.ptr();
  while (base != nullptr && PyArray_Check(base)) base = PyArray_BASE(as_array(base));
  if (base != nullptr && PyMemoryView_Check(base)) base = PyMemoryView_GET_BASE(base);
  return base != nullptr && std::string_view(Py_TYPE(base)->tp_name) == "mmap.mmap" ? base
                                                                                    : nullptr;
}

}  // namespace

Layout layout_of(py::handle array) {
  const size_t rank = PyArray_NDIM(as_array(array));
  return {data_type_of(dtype_of(array)),
          {PyArray_DIMS(as_array(array)), rank},
          {PyArray_STRIDES(as_array(array)), rank}};
}

Region::Region(py::handle owner, const Layout& part)
    : graph::Region(first_element(owner), part, mapping_under(owner)),
      array(py::reinterpret_borrow<py::object>(owner)) {}

bool Region::may_overlap_array(py::handle other) const {
  PyArrayObject* const raw = as_array(other);
  const std::byte* low = first_element(other);
  const std::byte* high = low + PyArray_ITEMSIZE(raw);
  for (int axis = 0; axis < PyArray_NDIM(raw); ++axis) {
    const npy_intp reach = PyArray_STRIDE(raw, axis) * (PyArray_DIM(raw, axis) - 1);
    (reach < 0 ? low : high) += reach;
  }
  return (low < end && begin < high) || (mapping != nullptr && mapping_under(other) != nullptr);
}

}  // namespace lanewise::python
