#include "fuse/support/owned_array.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "arrays/dtypes.h"
#include "arrays/result_memory.h"
#include "core/errors.h"
#include "runtime/memory/buffer_cache.h"

namespace lanewise::python {
namespace {

// NumPy's `realloc` is not told the old size, so that precedes the elements, which stay aligned.
constexpr size_t kHeaderBytes = 64;

size_t& size_before(void* elements) { return static_cast<size_t*>(elements)[-1]; }

void* allocate_elements(void* /*context*/, size_t bytes) {
  try {
    void* const elements =
        static_cast<std::byte*>(acquire_buffer(bytes + kHeaderBytes)) + kHeaderBytes;
    size_before(elements) = bytes;
    return elements;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void free_elements(void* /*context*/, void* elements, size_t /*bytes*/) {
  release_buffer(static_cast<std::byte*>(elements) - kHeaderBytes,
                 size_before(elements) + kHeaderBytes);
}

void* resize_elements(void* context, void* elements, size_t bytes) {
  void* const resized = allocate_elements(context, bytes);
  if (resized == nullptr) return nullptr;
  std::memcpy(resized, elements, std::min(bytes, size_before(elements)));
  free_elements(context, elements, 0);
  return resized;
}

void* allocate_zeros(void* context, size_t count, size_t size) {
  void* const elements = allocate_elements(context, count * size);
  return elements != nullptr ? std::memset(elements, 0, count * size) : nullptr;
}

py::handle memory_handler() {
  static PyDataMem_Handler handler{
      "lanewise", 1, {nullptr, allocate_elements, allocate_zeros, resize_elements, free_elements}};
  static PyObject* const capsule = PyCapsule_New(&handler, "mem_handler", nullptr);
  return capsule;
}

py::object array_at(std::byte* first, const Layout& layout, bool is_writable) {
  return checked(PyArray_NewFromDescr(&PyArray_Type, as_descr(dtype_for(layout.type).inc_ref()),
                                      static_cast<int>(layout.shape.size()), layout.shape.begin(),
                                      layout.strides.begin(), first,
                                      is_writable ? NPY_ARRAY_WRITEABLE : 0, nullptr));
}

}  // namespace

py::object owned_array(const Layout& layout) {
  const auto bytes = static_cast<size_t>(layout.count() * layout.element_size());
  const auto release = [](void* elements) { free_elements(nullptr, elements, 0); };
  std::unique_ptr<void, decltype(release)> elements(allocate_elements(nullptr, bytes), release);
  if (!elements) throw_out_of_memory(bytes, layout.shape);
  py::object array = array_at(static_cast<std::byte*>(elements.get()), layout, true);
  track_result(elements.release(), bytes);
  reinterpret_cast<PyArrayObject_fields*>(array.ptr())->mem_handler =
      memory_handler().inc_ref().ptr();
  PyArray_ENABLEFLAGS(as_array(array), NPY_ARRAY_OWNDATA);
  return array;
}

py::object zeroed_array(const Layout& layout) {
  py::object array =
      checked(PyArray_Zeros(static_cast<int>(layout.shape.size()), layout.shape.begin(),
                            as_descr(dtype_for(layout.type).inc_ref()), 0));
  std::copy(layout.strides.begin(), layout.strides.end(), PyArray_STRIDES(as_array(array)));
  PyArray_UpdateFlags(as_array(array), NPY_ARRAY_UPDATE_ALL);
  return array;
}

py::object view_of(py::handle base, const Layout& layout, bool is_writable) {
  py::object view = array_at(first_element(base) + layout.offset, layout, is_writable);
  if (PyArray_SetBaseObject(as_array(view), base.inc_ref().ptr()) < 0)
    throw py::error_already_set();
  return view;
}

}  // namespace lanewise::python
