#include "kernels/elementwise/cpu_elementwise_kernel.h"

#include "core/errors.h"
#include "core/platform/thread_scratch.h"
#include "core/rules/shape_rules.h"
#include "core/tensor/overlap.h"
#include "core/tensor/quantization.h"
#include "core/tensor/result_order.h"
#include "kernels/common/block_loop.h"
#include "kernels/common/checks.h"
#include "kernels/copy/strided_copy.h"
#include "kernels/elementwise/lowering.h"

namespace lanewise {
namespace {

using Value = Program::Value;

// The output is operand 0, since the first operand sets the order of the loop.
constexpr size_t kFirstInput = 1;

/// One parameter for the tensor, or one for each of the window's channels.
template <class T>
View parameter_view(const std::vector<T>& values, std::optional<size_t> axis,
                    const Window& window) {
  // Views do not say whether they are read or written.
  auto* data = reinterpret_cast<std::byte*>(const_cast<T*>(values.data()));
  if (!axis) return view_along(data, sizeof(T), 0, 0, window.num_dimensions());
  return view_along(data + (window[*axis].start() * sizeof(T)), sizeof(T), sizeof(T), *axis,
                    window.num_dimensions());
}

}  // namespace

Value CpuElementwiseKernel::add_input(const char* name, const ITensorInfo* info) {
  check_input(op_, name, info).throw_if_error();
  inputs_[input_count_].name = name;
  inputs_[input_count_].info = *info;
  return program_.input(kFirstInput + input_count_++, storage_type(info->data_type()));
}

std::pair<Value, Value> CpuElementwiseKernel::add_parameters(const QuantizationInfo& quantization) {
  parameters_ = quantization;
  return {program_.input(kFirstInput + input_count_, DataType::F32),
          program_.input(kFirstInput + input_count_ + 1, DataType::S32)};
}

TensorShape CpuElementwiseKernel::result_shape() const {
  ShapeOut shape = inputs_[0].info.tensor_shape();
  for (size_t i = 1; i < input_count_; ++i)
    broadcast_shape(op_, inputs_[i].name, &inputs_[i].info.tensor_shape(), shape).throw_if_error();
  return *shape;
}

void CpuElementwiseKernel::fill_in_like_inputs(ITensorInfo* output) const {
  const ITensorInfo& like = inputs_[0].info;
  const TensorShape shape = result_shape();
  check_output(op_, "out", output, shape, like).throw_if_error();
  check_per_tensor(op_, "out", *output, like.data_type()).throw_if_error();
  fill_in_output(*output, shape, like);
}

void CpuElementwiseKernel::finish_activated(Value real, const ActivationLayerInfo& activation,
                                            ITensorInfo* output) {
  check_activation(op_, activation, program_.type_of(real)).throw_if_error();
  fill_in_like_inputs(output);
  const Value result = encode(program_, lower_activation(program_, activation, real), *output);
  finish(result, output->data_type(), output);
}

void CpuElementwiseKernel::finish(Value result, DataType type, ITensorInfo* output) {
  program_.output(0, program_.cast(result, storage_type(type)));
  program_.finish();

  const TensorShape shape = result_shape();
  const ITensorInfo* infos[kMaxArity];
  for (size_t i = 0; i < input_count_; ++i) infos[i] = &inputs_[i].info;
  if (output != nullptr && !output->is_initialized()) {
    output->init(shape, type,
                 strides_following(shape, data_size_from_type(type), infos, input_count_));
  } else {
    check_output(op_, "out", output, shape, TensorInfo({}, type)).throw_if_error();
  }
  output_ = *output;
  IKernel::configure(Window::of(shape), output->strides_in_bytes());
}

void CpuElementwiseKernel::configure_op(Op op, const ITensorInfo* const* inputs,
                                        ITensorInfo* output) {
  op_ = public_name(op);
  Value arguments[kMaxArity] = {};
  DataType input_types[kMaxArity] = {};
  for (size_t i = 0; i < info_of(op).arity; ++i) {
    arguments[i] = add_input(argument_name(op, i), inputs[i]);
    input_types[i] = inputs[i]->data_type();
  }
  OpTypes types{};
  resolve_types(op, input_types, types).throw_if_error();
  finish(lower_op(program_, op, types, arguments), types.result, output);
}

void CpuElementwiseKernel::configure_cast(const ITensorInfo* input, DataType type,
                                          ConvertPolicy policy, ITensorInfo* output) {
  op_ = "astype";
  const Value x = add_input("x", input);
  check_numeric(op_, "x", input->data_type()).throw_if_error();
  check_numeric(op_, "a result", type).throw_if_error();
  // A cast makes every true byte 1.
  is_copy_ = input->data_type() == type && type != DataType::BOOL;
  finish(program_.cast(x, type, policy), type, output);
}

void CpuElementwiseKernel::configure_quantize(const ITensorInfo* input, DataType type,
                                              const QuantizationInfo& quantization,
                                              ITensorInfo* output) {
  op_ = "quantize";
  const Value x = add_input("x", input);
  check_numeric(op_, "x", input->data_type()).throw_if_error();
  if (!is_data_type_quantized(type))
    throw Error(invalid_type(op_, "expected a quantized type, got ", type));
  check_quantization(op_, "out", type, input->tensor_shape(), quantization).throw_if_error();
  if (output != nullptr)
    check_same_quantization(op_, "out", *output, type, quantization).throw_if_error();
  const auto [scale, zero_point] = add_parameters(quantization);
  finish(program_.quantize(program_.cast(x, DataType::F32), scale, zero_point, storage_type(type)),
         type, output);
  output->set_quantization_info(quantization);
  output_ = *output;
}

void CpuElementwiseKernel::configure_dequantize(const ITensorInfo* input, DataType type,
                                                ITensorInfo* output) {
  op_ = "dequantize";
  const Value codes = add_input("qx", input);
  check_dequantize_types(input->data_type(), type).throw_if_error();
  const auto [scale, zero_point] = add_parameters(input->quantization_info());
  finish(program_.dequantize(codes, scale, zero_point), type, output);
}

void CpuElementwiseKernel::configure_activation(const ITensorInfo* input,
                                                const ActivationLayerInfo& activation,
                                                ITensorInfo* output) {
  op_ = "activation";
  const Value x = add_input("x", input);
  check_real(op_, "x", *input).throw_if_error();
  finish_activated(decode(program_, x, *input), activation, output);
}

void CpuElementwiseKernel::configure_addition(const ITensorInfo* x1, const ITensorInfo* x2,
                                              ConvertPolicy policy,
                                              const ActivationLayerInfo& activation,
                                              ITensorInfo* output) {
  op_ = "add";
  const Value first = add_input("x1", x1);
  const Value second = add_input("x2", x2);
  check_same_type(op_, "x2", *x2, *x1).throw_if_error();
  const DataType type = x1->data_type();
  if (is_integer(type) && !activation.enabled()) {
    fill_in_like_inputs(output);
    const Op add = policy == ConvertPolicy::SATURATE ? saturating(Op::kAdd, type) : Op::kAdd;
    return finish(program_.apply(add, first, second), type, output);
  }
  check_real(op_, "x1", *x1).throw_if_error();
  check_real(op_, "x2", *x2).throw_if_error();
  const Value left = decode(program_, first, *x1);
  const Value right = decode(program_, second, *x2);
  finish_activated(program_.apply(Op::kAdd, left, right), activation, output);
}

void CpuElementwiseKernel::run_op(ITensorPack& tensors, const Window& window,
                                  const ThreadInfo& /*info*/) {
  check_window(window);
  PackReader pack(op_, tensors);
  const ITensor* inputs[kMaxArity];
  for (size_t i = 0; i < input_count_; ++i) {
    inputs[i] = &pack.input(ACL_SRC + static_cast<int>(i), inputs_[i].name, inputs_[i].info);
  }
  const ITensor& output = pack.output(ACL_DST, "out", output_);
  if (window.num_iterations_total() == 0) return;

  if (is_copy_ && !share_bytes(*inputs[0], output)) {
    return StridedCopier(program_.isa(), output_.total_size())
        .copy(shape_of(window), view_of(*inputs[0], window), view_of(output, window));
  }

  const ThreadScratch memory(sizeof(LoopPlan));
  auto& plan = memory.make<LoopPlan>(shape_of(window));
  plan.add(view_of(output, window));
  for (size_t i = 0; i < input_count_; ++i) plan.add(view_of(*inputs[i], window));
  if (!parameters_.empty()) {
    plan.add(parameter_view(parameters_.scale(), parameters_.axis(), window));
    plan.add(parameter_view(parameters_.offset(), parameters_.axis(), window));
  }
  plan.finish();
  // One op has few calls and tails to pay for in each row, so it is seldom worth joining them.
  constexpr int64_t kShortRow = 96;
  const BlockNeeds needs{program_.outputs(), ~program_.outputs(), kShortRow, output_.total_size()};
  BlockLoop(plan, needs, program_.isa()).run([this](const ukernels::Block& block) {
    program_.run(block);
  });
}

size_t CpuElementwiseKernel::get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const {
  return iterations_worth_a_thread(program_.cost());
}

}  // namespace lanewise
