#include "kernels/elementwise/dense_op.h"

#include "core/tensor/dense_strides.h"
#include "core/tensor/quantization.h"
#include "core/tensor/result_order.h"
#include "kernels/common/block_sizes.h"
#include "kernels/elementwise/lowering.h"
#include "kernels/elementwise/program.h"

namespace lanewise {
namespace {

// A scale and a zero point, which Program::cost counts for every element.
constexpr size_t kParameterBytes = sizeof(float) + sizeof(int32_t);

bool has_strides(const ITensorInfo& info, const Strides& strides) {
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    if (info.tensor_shape()[axis] != 1 && info.strides_in_bytes()[axis] != strides[axis])
      return false;
  }
  return true;
}

}  // namespace

bool DenseOp::add_input(size_t index, const ITensor& input) {
  const ITensorInfo& info = *input.info();
  span_.inputs[index] = reinterpret_cast<const std::byte*>(input.buffer());
  const size_t rank_so_far = like_ != nullptr ? like_->num_dimensions() : 0;
  if (info.num_elements() == 1 && info.num_dimensions() <= rank_so_far) {
    span_.splats |= 1U << index;
    return true;
  }
  if (like_ != nullptr) {
    return info.tensor_shape() == like_->tensor_shape() &&
           has_strides(info, like_->strides_in_bytes());
  }
  like_ = &info;
  span_.count = info.num_elements();
  is_c_order_ = has_dense_strides(info);
  return is_c_order_ ||
         has_strides(info, strides_following(info.tensor_shape(), info.element_size(), &like_, 1));
}

/// Bad parameters are left for the kernel to report.
bool DenseOp::add_parameters(DataType type, const QuantizationInfo& quantization) {
  if (like_ == nullptr || !is_data_type_quantized(type) || quantization.axis() ||
      !check_quantization({}, {}, type, like_->tensor_shape(), quantization)) {
    return false;
  }
  span_.inputs[1] = reinterpret_cast<const std::byte*>(quantization.scale().data());
  span_.inputs[2] = reinterpret_cast<const std::byte*>(quantization.offset().data());
  span_.splats = 0b110;
  return true;
}

TensorInfo DenseOp::result() const {
  const TensorShape& shape = like_->tensor_shape();
  if (is_c_order_) return {shape, result_type_};
  TensorInfo info;
  info.init(shape, result_type_,
            strides_following(shape, data_size_from_type(result_type_), &like_, 1));
  return info;
}

/// `cost` is that of Program::cost, less the result.
bool DenseOp::suits(size_t cost, DataType result, size_t threads) {
  const auto count = static_cast<size_t>(span_.count);
  const size_t size = data_size_from_type(result);
  result_type_ = result;
  sharing_ = Sharing::of(count, cost + size, threads);
  return count > 0 && count * size < ukernels::kStreamingBytes;
}

void DenseOp::run_part(size_t part) const {
  ukernels::Span span = span_;
  if (sharing_.parts > 1) {
    const int64_t first = sharing_.boundary(part, span_.count, kWidestVector);
    span.count = sharing_.boundary(part + 1, span_.count, kWidestVector) - first;
    span.out += first * data_size_from_type(result_type_);
    for (size_t i = 0; i < kMaxArity && span.inputs[i] != nullptr; ++i) {
      if (!has(span.splats, i)) span.inputs[i] += first * like_->element_size();
    }
  }
  loop_ != nullptr ? loop_(span) : cast_(span.inputs[0], span.out, span.count);
}

std::optional<DenseOp> DenseOp::match(Op op, const OpTypes& types, const ITensor* const* inputs,
                                      size_t threads) {
  const bool checks_exponents = op == Op::kPower && is_signed_integer(types.argument);
  if (is_half(types.argument) && (op == Op::kAbs || op == Op::kNegative))
    return match_sign_change(op, *inputs[0], types.result, threads);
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

/// Of a half type, by its bits.
std::optional<DenseOp> DenseOp::match_sign_change(Op op, const ITensor& input, DataType type,
                                                  size_t threads) {
  static constexpr uint16_t kMagnitude = 0x7FFF;
  static constexpr uint16_t kSign = 0x8000;
  DenseOp call;
  if (input.info()->data_type() != type || !call.add_input(0, input) ||
      !call.suits(sizeof(kSign), type, threads)) {
    return std::nullopt;
  }
  const bool is_abs = op == Op::kAbs;
  call.span_.inputs[1] = reinterpret_cast<const std::byte*>(is_abs ? &kMagnitude : &kSign);
  call.span_.splats = 0b10;
  call.loop_ =
      Program::loop_for(get_isa(), is_abs ? Op::kBitwiseAnd : Op::kBitwiseXor, DataType::U16);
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

std::optional<DenseOp> DenseOp::match_quantize(const ITensor& input, DataType type,
                                               const QuantizationInfo& quantization,
                                               size_t threads) {
  DenseOp call;
  if (input.info()->data_type() != DataType::F32 || !call.add_input(0, input) ||
      !call.add_parameters(type, quantization) ||
      !call.suits(sizeof(float) + kParameterBytes, storage_type(type), threads)) {
    return std::nullopt;
  }
  call.loop_ = ukernels::quantize_loops_for(get_isa())->quantize[slot_of(storage_type(type))];
  return call;
}

std::optional<DenseOp> DenseOp::match_dequantize(const ITensor& codes, size_t threads) {
  const ITensorInfo& info = *codes.info();
  DenseOp call;
  if (!call.add_input(0, codes) ||
      !call.add_parameters(info.data_type(), info.quantization_info()) ||
      !call.suits(info.element_size() + kParameterBytes, DataType::F32, threads)) {
    return std::nullopt;
  }
  call.loop_ =
      ukernels::quantize_loops_for(get_isa())->dequantize[slot_of(storage_type(info.data_type()))];
  return call;
}

}  // namespace lanewise
