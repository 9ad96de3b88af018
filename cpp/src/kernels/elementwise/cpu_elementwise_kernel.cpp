#include "kernels/elementwise/cpu_elementwise_kernel.h"

#include <algorithm>

#include "core/errors.h"
#include "core/rules/shape_rules.h"
#include "core/tensor/quantization.h"
#include "core/tensor/result_order.h"
#include "kernels/common/checks.h"
#include "kernels/copy/strided_copy.h"
#include "kernels/elementwise/exponent_check.h"
#include "kernels/elementwise/lowering.h"

namespace lanewise {
namespace {

using Value = Program::Value;

// The output is operand 0, since the first operand sets the order of the loop.
constexpr size_t kFirstInput = 1;

constexpr size_t kMostOperands = kFirstInput + kMaxArity;

}  // namespace

// Defined here so that value-initialising a kernel does not zero its storage.
CpuElementwiseKernel::CpuElementwiseKernel() : program_(Isa::SCALAR) {}
CpuElementwiseKernel::~CpuElementwiseKernel() = default;

void CpuElementwiseKernel::begin(const char* op) {
  if (!program_.terms.empty()) throw Error(runtime_error(op, "expected a new kernel"));
  start(op);
  program_.isa = isa();
}

Value CpuElementwiseKernel::add_input(const char* name, const ITensorInfo* info) {
  check_input(op(), name, info).throw_if_error();
  input_names_[input_count_] = name;
  inputs_[input_count_] = info;
  return program_.input(kFirstInput + input_count_++, storage_type(info->data_type()));
}

std::pair<Value, Value> CpuElementwiseKernel::add_parameters(const QuantizationInfo& quantization) {
  if (!quantization.axis()) {
    return {program_.constant(quantization.scale()[0], DataType::F32),
            program_.constant(quantization.offset()[0], DataType::S32)};
  }
  channels_ = quantization;
  return {program_.input(kFirstInput + input_count_, DataType::F32),
          program_.input(kFirstInput + input_count_ + 1, DataType::S32)};
}

TensorShape CpuElementwiseKernel::result_shape() const {
  TensorShape shape = inputs_[0]->tensor_shape();
  for (size_t i = 1; i < input_count_; ++i) {
    const TensorShape& next = inputs_[i]->tensor_shape();
    if (next.empty() || next == shape) continue;
    ShapeOut both = shape;
    broadcast_shape(op(), input_names_[i], &next, both).throw_if_error();
    shape = *both;
  }
  return shape;
}

void CpuElementwiseKernel::fill_in_like_inputs(ITensorInfo* output) const {
  const ITensorInfo& like = *inputs_[0];
  const TensorShape shape = result_shape();
  check_output(op(), "out", output, shape, like).throw_if_error();
  check_per_tensor(op(), "out", *output, like.data_type()).throw_if_error();
  fill_in_output(*output, shape, like);
}

void CpuElementwiseKernel::end_activated(Value real, const ActivationLayerInfo& activation,
                                         ITensorInfo* output) {
  check_activation(op(), activation, program_.type_of(real)).throw_if_error();
  fill_in_like_inputs(output);
  const Value result = encode(program_, lower_activation(program_, activation, real), *output);
  end(result, output->data_type(), output);
}

void CpuElementwiseKernel::end(Value result, DataType type, ITensorInfo* output) {
  program_.output(0, program_.cast(result, storage_type(type)));
  program_.finish();
  const TensorShape shape = result_shape();
  if (output != nullptr && !output->is_initialized()) {
    output->init(shape, type,
                 strides_following(shape, data_size_from_type(type), inputs_, input_count_));
  } else {
    check_output(op(), "out", output, shape, TensorInfo({}, type)).throw_if_error();
  }
  declare(Role::kOutput, ACL_DST, "out", *output);
  for (size_t i = 0; i < input_count_; ++i)
    declare(Role::kInput, ACL_SRC + static_cast<int>(i), input_names_[i], *inputs_[i]);
  finish(Window::of(shape), output->strides_in_bytes(), program_.cost() * output->num_elements());
  if (output->num_elements() == 0) return;

  size_t buffer_bytes[kMostOperands];
  add_operands({}, plan_.emplace(shape, loop_operand_count()), buffer_bytes);
  // A cast's loop copies one row well. Anything else is better left to a StridedCopier.
  if (is_copy_ && (plan_->rows() > 1 || buffer_bytes[0] >= ukernels::kStreamingBytes)) return;
  if (std::exchange(is_copy_, false)) program_.copy_inputs(~0U);
  loop_.emplace(program_, *plan_, buffer_bytes);
}

void CpuElementwiseKernel::configure_op(Op op, const ITensorInfo* const* inputs,
                                        ITensorInfo* output, std::optional<double> parameter) {
  begin(public_name(op));
  Value arguments[kMaxArity] = {};
  DataType input_types[kMaxArity] = {DataType::F64, DataType::F64, DataType::F64};
  // GCC 14 warns unless it sees the bound.
  const size_t count = std::min<size_t>(info_of(op).arity - (parameter ? 1 : 0), kMaxArity);
  for (size_t i = 0; i < count; ++i) {
    arguments[i] = add_input(argument_name(op, i), inputs[i]);
    input_types[i] = inputs[i]->data_type();
  }
  OpTypes types{};
  resolve_types(op, input_types, types).throw_if_error();
  if (parameter) arguments[count] = program_.constant(*parameter, compute_type_for(types.result));
  checks_exponents_ =
      op == Op::kPower && is_integer(types.result) && is_signed_integer(input_types[1]);
  end(lower_op(program_, op, types, arguments), types.result, output);
}

void CpuElementwiseKernel::configure_cast(const ITensorInfo* input, DataType type,
                                          ConvertPolicy policy, ITensorInfo* output) {
  begin("astype");
  const Value x = add_input("x", input);
  check_numeric(op(), "x", input->data_type()).throw_if_error();
  check_numeric(op(), "a result", type).throw_if_error();
  // A cast makes every true byte 1.
  is_copy_ = input->data_type() == type && type != DataType::BOOL;
  end(program_.cast(x, type, policy), type, output);
}

void CpuElementwiseKernel::configure_quantize(const ITensorInfo* input, DataType type,
                                              const QuantizationInfo& quantization,
                                              ITensorInfo* output) {
  begin("quantize");
  const Value x = add_input("x", input);
  check_numeric(op(), "x", input->data_type()).throw_if_error();
  if (!is_data_type_quantized(type))
    throw Error(invalid_type(op(), "expected a quantized type, got ", type));
  check_quantization(op(), "out", type, input->tensor_shape(), quantization).throw_if_error();
  if (output != nullptr) {
    check_same_quantization(op(), "out", *output, type, quantization).throw_if_error();
    output->set_quantization_info(quantization);
  }
  const auto [scale, zero_point] = add_parameters(quantization);
  end(program_.quantize(program_.cast(x, DataType::F32), scale, zero_point, storage_type(type)),
      type, output);
}

void CpuElementwiseKernel::configure_dequantize(const ITensorInfo* input, DataType type,
                                                ITensorInfo* output) {
  begin("dequantize");
  const Value codes = add_input("qx", input);
  check_dequantize_types(input->data_type(), type).throw_if_error();
  const auto [scale, zero_point] = add_parameters(input->quantization_info());
  end(program_.dequantize(codes, scale, zero_point), type, output);
}

void CpuElementwiseKernel::configure_activation(const ITensorInfo* input,
                                                const ActivationLayerInfo& activation,
                                                ITensorInfo* output) {
  begin("activation");
  const Value x = add_input("x", input);
  check_real(op(), "x", *input).throw_if_error();
  end_activated(decode(program_, x, *input), activation, output);
}

void CpuElementwiseKernel::configure_addition(const ITensorInfo* x1, const ITensorInfo* x2,
                                              ConvertPolicy policy,
                                              const ActivationLayerInfo& activation,
                                              ITensorInfo* output) {
  begin("add");
  const Value first = add_input("x1", x1);
  const Value second = add_input("x2", x2);
  check_same_type(op(), "x2", *x2, *x1).throw_if_error();
  const DataType type = x1->data_type();
  if (is_integer(type) && !activation.enabled()) {
    fill_in_like_inputs(output);
    const Op add = policy == ConvertPolicy::SATURATE ? saturating(Op::kAdd, type) : Op::kAdd;
    return end(program_.apply(add, first, second), type, output);
  }
  check_real(op(), "x1", *x1).throw_if_error();
  check_real(op(), "x2", *x2).throw_if_error();
  const Value left = decode(program_, first, *x1);
  const Value right = decode(program_, second, *x2);
  end_activated(program_.apply(Op::kAdd, left, right), activation, output);
}

void CpuElementwiseKernel::add_operands(const KernelCall& call, LoopPlan& plan,
                                        size_t* buffer_bytes) const {
  const size_t rank = configured(0).num_dimensions();
  for (size_t k = 0; k < operands().size(); ++k) {
    const ITensorInfo& info = info_in(call, k);
    plan.add(static_cast<int64_t>(info.element_size()), broadcast_strides(info, rank));
    buffer_bytes[k] = info.total_size();
  }
  for (size_t k = operands().size(); k < loop_operand_count(); ++k) {
    plan.add(sizeof(float), strides_along(*channels_.axis(), sizeof(float), rank));
    buffer_bytes[k] = 0;
  }
  plan.finish();
}

void CpuElementwiseKernel::compute(const KernelCall& call) const {
  if (checks_exponents_) check_exponents(info_in(call, 2), call.origins[2], isa(), call.splitter);
  if (call.is_as_configured() && channels_.empty() && !is_copy_) return loop_->run(call, cost());

  const Window& window = window_of(call);
  const auto view = [&](size_t k) { return view_of(info_in(call, k), call.origins[k], window); };
  if (is_copy_) {
    if (call.origins[0] == call.origins[1]) return;
    return StridedCopier(isa(), configured(0).total_size())
        .copy(shape_of(window), view(1), view(0), call.splitter);
  }
  std::byte* origins[kMostOperands];
  for (size_t k = 0; k < operands().size(); ++k) origins[k] = view(k).data;
  if (const auto axis = channels_.axis()) {
    const auto from_channel = [&](const void* values) {
      // Origins do not say whether they are read or written.
      return static_cast<std::byte*>(const_cast<void*>(values)) +
             (window[*axis].start() * sizeof(float));
    };
    origins[kFirstInput + 1] = from_channel(channels_.scale().data());
    origins[kFirstInput + 2] = from_channel(channels_.offset().data());
  }
  const KernelCall placed{origins, call.splitter};
  call.is_as_configured() ? loop_->run(placed, cost()) : compute_anew(call, placed);
}

/// For a part of the window, or other strides.
void CpuElementwiseKernel::compute_anew(const KernelCall& call, const KernelCall& placed) const {
  LoopPlan plan(shape_of(window_of(call)), loop_operand_count());
  size_t buffer_bytes[kMostOperands];
  add_operands(call, plan, buffer_bytes);
  ProgramLoop(program_, plan, buffer_bytes).run(placed, cost());
}

}  // namespace lanewise
