#include "ops/common/cast.h"

#include <cstring>

#include "kernels/elementwise/cpu_elementwise_kernel.h"

namespace lanewise {
namespace {

template <class T>
Tensor tensor_holding(T number, DataType type) {
  Tensor tensor(TensorInfo({}, type));
  tensor.allocate();
  std::memcpy(tensor.buffer(), &number, sizeof(number));
  return tensor;
}

}  // namespace

Tensor cast_copy(const ITensor& tensor, DataType type, IScheduler& scheduler,
                 ConvertPolicy policy) {
  Tensor result(TensorInfo(tensor.info()->tensor_shape(), type));
  CpuElementwiseKernel kernel;
  kernel.configure_cast(tensor.info(), type, policy, result.info());
  result.allocate();
  ITensorPack pack{{ACL_SRC, &tensor}, {ACL_DST, &result}};
  scheduler.schedule_op(&kernel, {}, kernel.window(), pack);
  return result;
}

DataType scalar_type(const Value& number) {
  if (number.kind() == Value::Kind::BOOL) return DataType::BOOL;
  return number.kind() == Value::Kind::INTEGER ? DataType::S64 : DataType::F64;
}

Tensor scalar_tensor(const Value& number) {
  switch (number.kind()) {
    case Value::Kind::BOOL:
      return tensor_holding<uint8_t>(number.as_bool() ? 1 : 0, DataType::BOOL);
    case Value::Kind::INTEGER:
      return tensor_holding(number.as_integer(), DataType::S64);
    default:
      return tensor_holding(number.as_float(), DataType::F64);
  }
}

}  // namespace lanewise
