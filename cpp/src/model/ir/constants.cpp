#include "model/ir/constants.h"

#include <cstring>

#include "core/tensor/view.h"
#include "graph/ir/boxes.h"
#include "kernels/copy/strided_copy.h"
#include "kernels/elementwise/program.h"
#include "registry/dense.h"

namespace lanewise::model {
namespace {

void cast_elements(const void* from, DataType given, void* to, DataType type, int64_t count) {
  if (count == 0) return;
  if (given == type) {
    std::memcpy(to, from, count * data_size_from_type(type));
    return;
  }
  cast_for(get_isa(), given, type, ConvertPolicy::WRAP)(static_cast<const std::byte*>(from),
                                                        static_cast<std::byte*>(to), count);
}

}  // namespace

ConstantPtr constant_from(const void* elements, DataType given, const TensorShape& shape,
                          DataType type) {
  return make_constant(shape, type, [&](std::byte* memory) {
    cast_elements(elements, given, memory, type, graph::count_of(shape));
  });
}

ConstantPtr constant_from(const ITensor& tensor) {
  const TensorInfo dense(tensor.info()->tensor_shape(), tensor.info()->data_type());
  return make_constant(dense.tensor_shape(), dense.data_type(), [&](std::byte* memory) {
    Tensor copy = Tensor::wrap(memory, dense);
    copy_tensor(tensor, copy);
  });
}

ConstantPtr select_from(const graph::ConstantTensor& base, const graph::Selection& selection) {
  const graph::ConstantTensor::Values values = base.values();
  const auto size = static_cast<int64_t>(base.info().element_size());
  View from{origin_of(*values) + (selection.offset * size), size, selection.strides};
  for (int64_t& stride : from.strides) stride *= size;
  return make_constant(selection.shape, base.info().data_type(), [&](std::byte* memory) {
    StridedCopier(get_isa(), 0)
        .copy(selection.shape, from, dense_view(memory, size, selection.shape));
  });
}

void read_constant(const graph::ConstantTensor& constant, DataType type, void* to) {
  cast_elements(origin_of(*constant.values()), constant.info().data_type(), to, type,
                constant.info().num_elements());
}

}  // namespace lanewise::model
