// A built-in for each op of core/rules/elementwise_ops.h that is not a variant of another.

#include <cmath>

#include "core/errors.h"
#include "graph/lower/lowering_context.h"
#include "kernels/elementwise/cpu_elementwise_kernel.h"
#include "lanewise/activation_layer_info.h"
#include "ops/common/built_in.h"

namespace lanewise {
namespace {

/// Ndtr has no Python function, but a fused call of `scipy.special.ndtr` needs its primitive.
bool has_built_in(Op op) { return info_of(op).is_public() || op == Op::kNdtr; }

bool has_parameter(Op op) { return info_of(op).rule == TypeRule::kActivation; }

bool can_saturate(Op op) { return saturating(op, DataType::S8) != op; }

size_t input_count(Op op) { return has_parameter(op) ? 1 : info_of(op).arity; }

/// The op's last argument, if that is an attribute.
std::optional<double> parameter_of(Op op, const Attributes& attributes) {
  if (!has_parameter(op)) return std::nullopt;
  using Activation = ActivationLayerInfo::ActivationFunction;
  const char* name = argument_name(op, 1);
  const ActivationLayerInfo usual(op == Op::kElu ? Activation::ELU : Activation::LEAKY_RELU);
  const double value = attributes.real(name, usual.a());
  if (!std::isfinite(value)) attributes.refuse(name, "a finite number", ErrorCode::INVALID_VALUE);
  return value;
}

/// The op that the attributes ask for.
Op variant_of(Op op, const Attributes& attributes, DataType result) {
  if (can_saturate(op) && attributes.flag("saturate", false)) return saturating(op, result);
  if (op != Op::kGelu) return op;
  const std::string approximate = attributes.text("approximate", "none");
  if (approximate == "tanh") return Op::kGeluTanh;
  if (approximate != "none")
    attributes.refuse("approximate", "none or tanh", ErrorCode::INVALID_VALUE);
  return op;
}

Status infer(Op op, Inference& call) {
  DataType inputs[kMaxArity] = {DataType::F64, DataType::F64, DataType::F64};
  for (size_t i = 0; i < call.input_count(); ++i) inputs[i] = call.input(i).data_type;
  OpTypes types{};
  LANEWISE_RETURN_ON_ERROR(resolve_types(op, inputs, types));
  variant_of(op, call, types.result);
  if (const std::optional<double> parameter = parameter_of(op, call)) {
    LANEWISE_RETURN_ON_ERROR(check_parameter(public_name(op), argument_name(op, 1), *parameter,
                                             compute_type_for(types.result)));
    call.resolve(argument_name(op, 1), *parameter);
  }

  ShapeOut shape = TensorShape{};
  bool is_rank_known = true;
  for (size_t i = 0; i < call.input_count(); ++i) {
    is_rank_known = is_rank_known && call.shape(i) != nullptr;
    if (call.shape(i) == nullptr) continue;
    LANEWISE_RETURN_ON_ERROR(
        broadcast_shape(public_name(op), argument_name(op, i), call.shape(i), shape));
  }
  call.add_output(TensorDesc(is_rank_known ? shape : std::nullopt, types.result));
  return {};
}

std::unique_ptr<CpuKernel> configure(Op op, const Configuration& call) {
  const ITensorInfo* const inputs[kMaxArity] = {call.input(0), call.input(1), call.input(2)};
  auto kernel = std::make_unique<CpuElementwiseKernel>();
  kernel->configure_op(variant_of(op, call, call.output(0)->data_type()), inputs, call.output(0),
                       parameter_of(op, call));
  return kernel;
}

graph::Operation fuse(Op op, const Attributes& attributes, const std::vector<TensorDesc>& inputs,
                      const TensorDesc& result) {
  // A power of integers must look for negative exponents before it computes.
  if (op == Op::kPower && is_integer(result.data_type) && is_signed_integer(inputs[1].data_type) &&
      graph::scalar_in(inputs[1]).value_or(-1) < 0)
    return {};
  const auto lower = [variant = variant_of(op, attributes, result.data_type),
                      parameter = parameter_of(op, attributes)](const graph::LoweringContext& at) {
    std::vector<graph::LazyTensor*> operands;
    operands.reserve(kMaxArity);
    for (size_t index = 0; index < at.vertex.inputs.size(); ++index)
      operands.push_back(&at.operand(index));
    graph::LazyTensor last;
    if (parameter)
      operands.push_back(&(last = at.builder.scalar(*parameter, compute_type_for(at.type()))));
    return at.builder.apply(variant, operands, at.shape());
  };
  return graph::elementwise(inputs.size(), lower);
}

}  // namespace

std::vector<BuiltIn> elementwise_ops() {
  std::vector<BuiltIn> built_ins;
  for (size_t index = 0; index < kOpCount; ++index) {
    const auto op = static_cast<Op>(index);
    if (!has_built_in(op)) continue;
    BuiltIn& made = built_ins.emplace_back();
    made.name = info_of(op).functor;
    for (size_t i = 0; i < input_count(op); ++i)
      made.inputs.push_back({argument_name(op, i), BuiltIn::kPromoted});
    if (has_parameter(op)) made.attributes.push_back(argument_name(op, 1));
    if (can_saturate(op)) made.attributes.push_back("saturate");
    if (op == Op::kGelu) made.attributes.push_back("approximate");
    made.infer = [op](Inference& call) { return infer(op, call); };
    made.configure = [op](const Configuration& call) { return configure(op, call); };
    made.fuse = [op](const auto&... call) { return fuse(op, call...); };
  }
  return built_ins;
}

}  // namespace lanewise
