// The one kind of DLPack tensor that kernels compute with and `numpy.from_dlpack` refuses:
// bfloat16.

#include <array>
#include <cstdint>

#include "areas.h"
#include "dtypes.h"
#include "fast_call.h"

namespace lanewise::python {
namespace {

// The layouts of DLPack 1.x. That of a capsule without a version starts with the same DLTensor.
struct DLTensor {
  char* data;
  int32_t device_type;
  int32_t device_id;
  int32_t rank;
  uint8_t type_code;
  uint8_t type_bits;
  uint16_t type_lanes;
  const int64_t* shape;
  const int64_t* strides;  // In elements; null means C order.
  uint64_t byte_offset;
};

struct DLManagedTensorVersioned {
  uint32_t major;
  uint32_t minor;
  void* context;
  void (*deleter)(DLManagedTensorVersioned*);
  uint64_t flags;
  DLTensor tensor;
};

constexpr int32_t kCpu = 1, kCudaHost = 3, kRocmHost = 11, kCudaManaged = 13;
constexpr uint8_t kBFloat = 4;
constexpr uint64_t kReadOnly = 1;
constexpr int64_t kElementSize = 2;

template <class T>
const T* content_of(py::handle capsule, const char* name) {
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  return static_cast<const T*>(PyCapsule_GetPointer(capsule.ptr(), name));
}

bool is_bfloat16_in_host_memory(const DLTensor& tensor) {
  const int32_t device = tensor.device_type;
  return (device == kCpu || device == kCudaHost || device == kRocmHost || device == kCudaManaged) &&
         tensor.type_code == kBFloat && tensor.type_bits == 16 && tensor.type_lanes == 1;
}

/// An array on the capsule's memory, or None if it holds anything else. The capsule is not marked
/// as used: it becomes the array's base, and its own destructor releases the tensor.
py::object view_bfloat16(py::handle capsule) {
  const auto* tensor = content_of<DLTensor>(capsule, "dltensor");
  bool is_writable = false;
  const auto* versioned = content_of<DLManagedTensorVersioned>(capsule, "dltensor_versioned");
  if (versioned != nullptr && versioned->major == 1) {
    tensor = &versioned->tensor;
    is_writable = (versioned->flags & kReadOnly) == 0;
  }
  if (tensor == nullptr || !is_bfloat16_in_host_memory(*tensor)) return py::none();
  if (tensor->rank < 0 || tensor->rank > NPY_MAXDIMS) return py::none();

  std::array<npy_intp, NPY_MAXDIMS> shape{}, strides{};
  bool is_empty = false;
  for (int32_t axis = 0; axis < tensor->rank; ++axis) {
    shape[axis] = tensor->shape[axis];
    is_empty |= shape[axis] == 0;
    if (tensor->strides != nullptr &&
        __builtin_mul_overflow(tensor->strides[axis], kElementSize, &strides[axis])) {
      return py::none();
    }
  }
  if (tensor->data == nullptr && !is_empty) throw py::buffer_error("it has no memory of its own");
  char* const data = is_empty ? nullptr : tensor->data + tensor->byte_offset;

  py::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, as_descr(dtype_for(DataType::BFLOAT16).inc_ref()), tensor->rank, shape.data(),
      is_empty || tensor->strides == nullptr ? nullptr : strides.data(), data,
      is_writable && !is_empty ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (!is_empty && PyArray_SetBaseObject(as_array(array), capsule.inc_ref().ptr()) < 0)
    throw py::error_already_set();
  return array;
}

}  // namespace

void bind_dlpack(py::module_& module) { def_fast<view_bfloat16>(module, "view_bfloat16"); }

}  // namespace lanewise::python
