// A built-in for each op of core/rules/elementwise_ops.h that is not a variant of another.

#include "ops/elementwise_ops.h"

#include <cmath>

#include "core/errors.h"
#include "kernels/elementwise/cpu_elementwise_kernel.h"
#include "kernels/elementwise/cpu_exponent_check_kernel.h"
#include "lanewise/activation_layer_info.h"
#include "ops/built_in.h"
#include "ops/family_infos.h"

namespace lanewise {
namespace {

/// Ndtr has no Python function, but a fused call of `scipy.special.ndtr` needs its primitive.
bool has_built_in(Op op) { return info_of(op).is_public() || op == Op::kNdtr; }

bool has_parameter(Op op) { return info_of(op).rule == TypeRule::kActivation; }

bool can_saturate(Op op) { return saturating(op, DataType::S8) != op; }

size_t input_count(Op op) { return has_parameter(op) ? 1 : info_of(op).arity; }

double parameter_of(Op op, const Attributes& attributes) {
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
  if (has_parameter(op)) {
    const double parameter = parameter_of(op, call);
    LANEWISE_RETURN_ON_ERROR(check_parameter(public_name(op), argument_name(op, 1), parameter,
                                             compute_type_for(types.result)));
    call.resolve(argument_name(op, 1), parameter);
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

void configure(Op op, KernelSequence& kernels, const Attributes& attributes) {
  ITensor* out = kernels.output(0);
  const ITensor* inputs[kMaxArity] = {};
  for (size_t i = 0; i < kernels.input_count(); ++i) inputs[i] = kernels.input(i);
  if (has_parameter(op)) {
    const DataType type = compute_type_for(out->info()->data_type());
    inputs[1] = kernels.temporary(TensorInfo({}, type));
    write_scalar(parameter_of(op, attributes), type,
                 reinterpret_cast<std::byte*>(inputs[1]->buffer()));
  }
  add_elementwise(kernels, variant_of(op, attributes, out->info()->data_type()), inputs, out);
}

}  // namespace

std::optional<ElementwiseInfo> elementwise_of(const Attributes& attributes, DataType result) {
  for (size_t index = 0; index < kOpCount; ++index) {
    const auto op = static_cast<Op>(index);
    if (attributes.op() != info_of(op).functor) continue;
    if (has_parameter(op)) return ElementwiseInfo{op, parameter_of(op, attributes)};
    return ElementwiseInfo{variant_of(op, attributes, result), std::nullopt};
  }
  return std::nullopt;
}

void add_elementwise(KernelSequence& kernels, Op op, const ITensor* const* inputs, ITensor* out) {
  const size_t arity = info_of(op).arity;
  const ITensorInfo* infos[kMaxArity] = {};
  ITensorPack pack{{ACL_DST, out}};
  for (size_t i = 0; i < arity; ++i) {
    infos[i] = inputs[i]->info();
    pack.add_const_tensor(ACL_SRC + static_cast<int>(i), inputs[i]);
  }
  if (CpuExponentCheckKernel::is_needed(op, *infos[arity - 1], *out->info())) {
    kernels.add<CpuExponentCheckKernel>(pack).configure(infos[1]);
  }
  kernels.add<CpuElementwiseKernel>(pack).configure_op(op, infos, out->info());
}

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
    made.configure = [op](KernelSequence& kernels, const Attributes& attributes) {
      configure(op, kernels, attributes);
    };
  }
  return built_ins;
}

}  // namespace lanewise
