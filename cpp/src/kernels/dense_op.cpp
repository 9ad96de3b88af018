#include "kernels/dense_op.h"

#include "kernels/checks.h"
#include "kernels/program.h"

namespace lanewise {
namespace {

bool is_dense(const ITensorInfo& info) {
  auto stride = static_cast<int64_t>(info.element_size());
  for (size_t axis = info.num_dimensions(); axis-- > 0;) {
    const int64_t extent = info.tensor_shape()[axis];
    if (extent != 1 && info.strides_in_bytes()[axis] != stride) return false;
    stride *= extent;
  }
  return true;
}

/// These take more than their own loop: see lower_op and CpuExponentCheckKernel.
bool has_other_steps(Op op, DataType type) {
  return op == Op::kChoose || (op == Op::kInvert && type == DataType::BOOL) ||
         (op == Op::kPower && is_signed_integer(type)) || is_half(type);
}

}  // namespace

std::optional<DenseOp> DenseOp::match(Op op, const OpTypes& types, const ITensor* const* inputs,
                                      size_t threads) {
  if (has_other_steps(op, types.argument)) return std::nullopt;
  DenseOp call;
  const size_t size = data_size_from_type(types.argument);
  size_t cost = data_size_from_type(types.result) + Program::extra_cost(op, types.argument);
  for (size_t i = 0; i < info_of(op).arity; ++i) {
    const ITensorInfo& info = *inputs[i]->info();
    if (info.data_type() != types.argument) return std::nullopt;
    call.span_.inputs[i] = reinterpret_cast<const std::byte*>(inputs[i]->buffer());
    cost += size;
    if (info.num_dimensions() == 0) {
      call.span_.splats |= 1U << i;
      continue;
    }
    if (!is_dense(info) || (call.shape_ != nullptr && info.tensor_shape() != *call.shape_))
      return std::nullopt;
    call.shape_ = &info.tensor_shape();
    call.span_.count = info.num_elements();
  }

  const auto count = static_cast<size_t>(call.span_.count);
  call.is_brief_ = count / 2 < iterations_worth_a_thread(cost);
  if (count == 0 || (!call.is_brief_ && (threads > 1 || count * size >= ukernels::kStreamingBytes)))
    return std::nullopt;
  call.loop_ = Program::loop_for(get_isa(), op, types.argument);
  return call;
}

}  // namespace lanewise
