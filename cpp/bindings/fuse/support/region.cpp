#include "fuse/support/region.h"

#include <string_view>

namespace lanewise::python {
namespace {

const void* mapping_under(py::handle array) {
  PyObject* base = array.ptr();
  while (base != nullptr && PyArray_Check(base)) base = PyArray_BASE(as_array(base));
  if (base != nullptr && PyMemoryView_Check(base)) base = PyMemoryView_GET_BASE(base);
  return base != nullptr && std::string_view(Py_TYPE(base)->tp_name) == "mmap.mmap" ? base
                                                                                    : nullptr;
}

bool are_other_mappings(const void* a, const void* b) {
  return a != nullptr && b != nullptr && a != b;
}

}  // namespace

Region::Region(py::handle owner, const Layout& part)
    : array(py::reinterpret_borrow<py::object>(owner)),
      origin(first_element(owner) + part.offset),
      layout{part.type, part.shape, part.strides},
      mapping(mapping_under(owner)) {
  const Layout::Span span = layout.span();
  begin = origin + span.begin;
  end = origin + span.end;
}

bool Region::may_overlap(const Region& other) const {
  if (are_other_mappings(mapping, other.mapping)) return true;
  if (end <= other.begin || other.end <= begin) return false;
  return origin == other.origin || layout.shares_bytes(origin, other.layout, other.origin);
}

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
