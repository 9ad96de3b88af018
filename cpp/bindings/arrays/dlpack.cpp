// What `numpy.from_dlpack` does not do: view bfloat16, and refuse a tensor without memory.

#include <algorithm>
#include <array>
#include <cstdint>

#include "arrays/dtypes.h"
#include "bind_functions.h"
#include "fast_call.h"

namespace lanewise::python {
namespace {

// The layouts of DLPack 1.x.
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

struct DLManagedTensor {
  static constexpr const char* kName = "dltensor";
  static constexpr const char* kUsedName = "used_dltensor";

  DLTensor tensor;
  void* context;
  void (*deleter)(DLManagedTensor*);
};

struct DLManagedTensorVersioned {
  static constexpr const char* kName = "dltensor_versioned";
  static constexpr const char* kUsedName = "used_dltensor_versioned";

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

template <class Managed>
Managed* content_of(py::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), Managed::kName) == 0) return nullptr;
  return static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::kName));
}

/// Takes the tensor over from its capsule, and gives the object that now releases it.
template <class Managed>
py::object consume(py::handle capsule, Managed* managed) {
  py::capsule owner(managed, [](void* held) {
    auto* self = static_cast<Managed*>(held);
    if (self->deleter != nullptr) self->deleter(self);
  });
  PyCapsule_SetName(capsule.ptr(), Managed::kUsedName);
  return owner;
}

bool is_bfloat16_in_host_memory(const DLTensor& tensor) {
  const int32_t device = tensor.device_type;
  return (device == kCpu || device == kCudaHost || device == kRocmHost || device == kCudaManaged) &&
         tensor.type_code == kBFloat && tensor.type_bits == 16 && tensor.type_lanes == 1;
}

/// None if the tensor is of another type or device.
py::object bfloat16_array(const DLTensor& tensor, py::object owner, bool is_writable) {
  if (!is_bfloat16_in_host_memory(tensor)) return py::none();
  if (tensor.rank < 0 || tensor.rank > NPY_MAXDIMS) return py::none();

  std::array<npy_intp, NPY_MAXDIMS> shape{}, strides{};
  bool is_empty = false;
  for (int32_t axis = 0; axis < tensor.rank; ++axis) {
    shape[axis] = tensor.shape[axis];
    is_empty |= shape[axis] == 0;
    if (tensor.strides != nullptr &&
        __builtin_mul_overflow(tensor.strides[axis], kElementSize, &strides[axis])) {
      return py::none();
    }
  }
  if (tensor.data == nullptr && !is_empty) throw py::buffer_error("it has no memory of its own");
  char* const data = is_empty ? nullptr : tensor.data + tensor.byte_offset;

  py::object array = checked(PyArray_NewFromDescr(
      &PyArray_Type, as_descr(dtype_for(DataType::BFLOAT16).inc_ref()), tensor.rank, shape.data(),
      is_empty || tensor.strides == nullptr ? nullptr : strides.data(), data,
      is_writable && !is_empty ? NPY_ARRAY_WRITEABLE : 0, nullptr));
  if (!is_empty && PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0)
    throw py::error_already_set();
  return array;
}

/// An array on the capsule's memory, or None if it holds anything else.
py::object view_bfloat16(py::handle capsule) {
  // Without a version there are no flags, so a write might not be allowed.
  if (auto* legacy = content_of<DLManagedTensor>(capsule))
    return bfloat16_array(legacy->tensor, consume(capsule, legacy), false);
  auto* managed = content_of<DLManagedTensorVersioned>(capsule);
  if (managed == nullptr) return py::none();
  py::object owner = consume(capsule, managed);
  // Of another major version, only the deleter may be used.
  if (managed->major != 1) return py::none();
  return bfloat16_array(managed->tensor, std::move(owner), (managed->flags & kReadOnly) == 0);
}

/// Whether the capsule has elements at a null pointer, to which NumPy would add its offset.
py::object lacks_memory(py::handle capsule) {
  const DLTensor* tensor = nullptr;
  if (const auto* legacy = content_of<DLManagedTensor>(capsule)) tensor = &legacy->tensor;
  const auto* managed = content_of<DLManagedTensorVersioned>(capsule);
  if (managed != nullptr && managed->major == 1) tensor = &managed->tensor;
  return py::bool_(tensor != nullptr && tensor->data == nullptr &&
                   std::count(tensor->shape, tensor->shape + std::max(tensor->rank, 0), 0) == 0);
}

}  // namespace

void bind_dlpack(py::module_& module) {
  def_fast<view_bfloat16>(module, "view_bfloat16");
  def_fast<lacks_memory>(module, "lacks_memory");
}

}  // namespace lanewise::python
