#include "fuse/selections.h"

#include <algorithm>

#include "fuse/values.h"

namespace lanewise::python {
namespace {

// A shorter one is likely to recur, or to be another array's by chance.
constexpr int64_t kShortestChangingExtent = 64;
constexpr size_t kMostChangingExtents = 8;
constexpr int64_t kDiscountForOneRun = 32;

bool has_extent(py::handle value, int64_t extent) {
  if (!is_real_array(value)) return false;
  const npy_intp* const shape = PyArray_DIMS(as_array(value));
  return std::count(shape, shape + PyArray_NDIM(as_array(value)), extent) != 0;
}

}  // namespace

void note_new_extents(Mode& mode, py::handle result, const Arguments& arguments) {
  if (result && PyTuple_Check(result.ptr()) && PyTuple_GET_SIZE(result.ptr()) > 0)
    result = PyTuple_GET_ITEM(result.ptr(), 0);
  if (!result || !is_real_array(result)) return;
  std::vector<int64_t>& extents = mode.changing_extents;
  for (int axis = 0; axis < PyArray_NDIM(as_array(result)); ++axis) {
    const int64_t extent = PyArray_DIM(as_array(result), axis);
    if (extent < kShortestChangingExtent || has_extent(arguments[0], extent)) continue;
    if (extents.size() == kMostChangingExtents) extents.erase(extents.begin());
    extents.push_back(extent);
  }
}

int64_t discount(const Mode& mode, const Arguments& arguments) {
  for (const int64_t extent : mode.changing_extents) {
    const auto has_it = [extent](py::handle value) {
      const bool is_key = PyTuple_CheckExact(value.ptr()) && PyTuple_GET_SIZE(value.ptr()) > 0;
      return has_extent(is_key ? PyTuple_GET_ITEM(value.ptr(), 0) : value, extent);
    };
    if (std::any_of(arguments.begin(), arguments.end(), has_it)) return kDiscountForOneRun;
  }
  return 1;
}

}  // namespace lanewise::python
