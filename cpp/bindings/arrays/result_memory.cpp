#include "arrays/result_memory.h"

#include <new>

#include "arrays/dtypes.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "runtime/memory/buffer_cache.h"

namespace lanewise::python {

// Some versions of Python's header declare these two without `extern "C"`.
// NOLINTBEGIN(readability-redundant-declaration)
extern "C" PyAPI_FUNC(int) PyTraceMalloc_Track(unsigned domain, uintptr_t ptr, size_t size);
extern "C" PyAPI_FUNC(int) PyTraceMalloc_Untrack(unsigned domain, uintptr_t ptr);
// NOLINTEND(readability-redundant-declaration)

namespace {

// tracemalloc then counts our results with NumPy's.
constexpr unsigned kNumPyTraceDomain = 389047;

/// The `base` of a result: gives its buffer back to the cache when the last view is gone.
struct ResultMemory {
  PyObject base;
  void* buffer;
  size_t size;
  /// The owner of the buffer, if it is not this.
  Tensor* tensor;
};

PyTypeObject* result_memory_type = nullptr;

void deallocate(PyObject* self) {
  const auto* memory = reinterpret_cast<ResultMemory*>(self);
  if (memory->buffer != nullptr) {
    PyTraceMalloc_Untrack(kNumPyTraceDomain, reinterpret_cast<uintptr_t>(memory->buffer));
    if (memory->tensor == nullptr) release_buffer(memory->buffer, memory->size);
  }
  delete memory->tensor;
  PyTypeObject* type = Py_TYPE(self);
  PyObject_Free(self);
  Py_DECREF(type);
}

/// NumPy lets an array become writable again only if its base offers a writable buffer.
int get_buffer(PyObject* self, Py_buffer* view, int flags) {
  const auto* memory = reinterpret_cast<ResultMemory*>(self);
  return PyBuffer_FillInfo(view, self, memory->buffer, static_cast<Py_ssize_t>(memory->size), 0,
                           flags);
}

}  // namespace

py::object array_on(uint8_t* buffer, const ITensorInfo& info, py::handle dtype, py::object owner,
                    bool is_writable) {
  static_assert(sizeof(npy_intp) == sizeof(int64_t));
  const auto* shape = reinterpret_cast<const npy_intp*>(info.tensor_shape().begin());
  const auto* strides = reinterpret_cast<const npy_intp*>(info.strides_in_bytes().begin());
  py::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, as_descr(dtype.inc_ref()), static_cast<int>(info.num_dimensions()), shape,
      strides, buffer + info.offset_first_element_in_bytes(), is_writable ? NPY_ARRAY_WRITEABLE : 0,
      nullptr));
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0)
    throw py::error_already_set();
  return array;
}

void track_result(const void* buffer, size_t bytes) {
  PyTraceMalloc_Track(kNumPyTraceDomain, reinterpret_cast<uintptr_t>(buffer), bytes);
}

void throw_out_of_memory(size_t bytes, const TensorShape& shape) {
  const std::string message =
      "cannot allocate " + text_of(bytes) + " bytes for a result of shape " + text_of(shape);
  py::set_error(PyExc_MemoryError, message.c_str());
  throw py::error_already_set();
}

py::object new_array(const ITensorInfo& info, py::handle dtype) {
  auto* memory = PyObject_New(ResultMemory, result_memory_type);
  py::object owner = checked(memory);
  memory->buffer = nullptr;
  memory->tensor = nullptr;
  memory->size = info.total_size();
  try {
    memory->buffer = acquire_buffer(memory->size);
  } catch (const std::bad_alloc&) {
    throw_out_of_memory(memory->size, info.tensor_shape());
  }
  track_result(memory->buffer, memory->size);
  return array_on(static_cast<uint8_t*>(memory->buffer), info, dtype, std::move(owner));
}

py::object array_of(Tensor tensor) {
  const py::handle dtype = dtype_for(tensor.info()->data_type());
  auto held = std::make_unique<Tensor>(std::move(tensor));
  auto* memory = PyObject_New(ResultMemory, result_memory_type);
  py::object owner = checked(memory);
  memory->buffer = held->buffer();
  memory->size = held->info()->total_size();
  memory->tensor = held.release();
  track_result(memory->buffer, memory->size);
  return array_on(memory->tensor->buffer(), *memory->tensor->info(), dtype, std::move(owner));
}

void bind_result_memory(py::module_& /*module*/) {
  static PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void*>(deallocate)},
                                {Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
                                {0, nullptr}};
  static PyType_Spec spec{"lanewise._native.ResultMemory", sizeof(ResultMemory), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
  result_memory_type =
      reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
}

}  // namespace lanewise::python
