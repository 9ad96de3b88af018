#include "kernels/dense_op.h"

#include "core/dense_strides.h"
#include "kernels/checks.h"
#include "kernels/lowering.h"
#include "kernels/program.h"

namespace lanewise {

bool DenseOp::add_input(size_t index, const ITensor& input) {
  const ITensorInfo& info = *input.info();
  span_.inputs[index] = reinterpret_cast<const std::byte*>(input.buffer());
  if (info.num_dimensions() == 0) {
    span_.splats |= 1U << index;
    return true;
  }
  if (!has_dense_strides(info) || (shape_ != nullptr && info.tensor_shape() != *shape_))
    return false;
  shape_ = &info.tensor_shape();
  span_.count = info.num_elements();
  return true;
}

/// `cost` is that of Program::cost, less the result.
bool DenseOp::suits(size_t cost, DataType result, size_t threads) {
  const auto count = static_cast<size_t>(span_.count);
  const size_t size = data_size_from_type(result);
  is_brief_ = count / 2 < iterations_worth_a_thread(cost + size);
  return count > 0 && (is_brief_ || (threads == 1 && count < ukernels::kStreamingBytes / size));
}

std::optional<DenseOp> DenseOp::match(Op op, const OpTypes& types, const ITensor* const* inputs,
                                      size_t threads) {
  const bool checks_exponents = op == Op::kPower && is_signed_integer(types.argument);
  if (checks_exponents || !lowers_to_own_loop(op, types.argument)) return std::nullopt;
  DenseOp call;
  const size_t arity = info_of(op).arity;
  for (size_t i = 0; i < arity; ++i) {
    if (inputs[i]->info()->data_type() != types.argument || !call.add_input(i, *inputs[i]))
      return std::nullopt;
  }
  const size_t cost =
      (arity * data_size_from_type(types.argument)) + Program::extra_cost(op, types.argument);
  if (!call.suits(cost, types.result, threads)) return std::nullopt;
  call.loop_ = Program::loop_for(get_isa(), op, types.argument);
  return call;
}

std::optional<DenseOp> DenseOp::match_cast(const ITensor& input, DataType type,
                                           ConvertPolicy policy, size_t threads) {
  DenseOp call;
  if (!call.add_input(0, input) || !call.suits(input.info()->element_size(), type, threads))
    return std::nullopt;
  call.cast_ = Program::cast_for(get_isa(), input.info()->data_type(), type, policy);
  return call;
}

}  // namespace lanewise
