#include "lanewise/ne_softmax_layer.h"

#include <cmath>
#include <utility>

#include "core/errors.h"
#include "core/rules/promotion.h"
#include "core/rules/shape_rules.h"
#include "core/tensor/quantization.h"
#include "kernels/common/checks.h"
#include "ops/common/built_in.h"

namespace lanewise {
namespace {

constexpr const char* kSoftmax = "softmax";

QuantizationInfo unit_interval(DataType type) {
  const auto [lowest, highest] = code_range(type);
  return QuantizationInfo(1 / static_cast<float>(highest - lowest + 1), lowest);
}

}  // namespace

Status NESoftmaxLayer::validate(const ITensorInfo* input, const ITensorInfo* output, float beta,
                                int axis) {
  LANEWISE_RETURN_ON_ERROR(check_input(kSoftmax, "x", input));
  LANEWISE_RETURN_ON_ERROR(check_real(kSoftmax, "x", *input));
  if (!std::isfinite(beta)) return invalid_value(kSoftmax, "expected a finite beta, got ", beta);
  size_t position = 0;
  LANEWISE_RETURN_ON_ERROR(normalize_axis(kSoftmax, axis, input->num_dimensions(), position));
  LANEWISE_RETURN_ON_ERROR(check_output(kSoftmax, "out", output, input->tensor_shape(), *input));
  if (!output->is_initialized() && output->quantization_info().empty()) return {};
  return check_per_tensor(kSoftmax, "out", *output, input->data_type());
}

void NESoftmaxLayer::configure(const ITensor* input, ITensor* output, float beta, int axis) {
  validate(info_of(input), info_of(output), beta, axis).throw_if_error();
  ITensorInfo& out = *output->info();
  const DataType type = input->info()->data_type();
  const bool is_quantized = is_data_type_quantized(type);
  if (is_quantized && out.quantization_info().empty())
    out.set_quantization_info(unit_interval(type));
  fill_in_output(out, input->info()->tensor_shape(), *input->info());

  auto workspace = std::make_unique<Workspace>();
  std::vector<NEPrimitive> steps;
  const ITensor* source = input;
  const auto then = [&](const Primitive& primitive, ITensor* target,
                        const ITensor* second = nullptr) {
    steps.emplace_back(ctx_).configure(
        primitive, second != nullptr ? std::vector{source, second} : std::vector{source}, {target});
    source = target;
  };
  // The softmax itself widens half types, but a product would be rounded before it.
  ITensor* reals = is_quantized || (is_half(type) && beta != 1) ? &workspace->reals : output;
  if (is_quantized) then(built_in_primitive("Dequantize"), reals);
  if (beta != 1) {
    workspace->beta.info()->init({}, DataType::F32);
    workspace->beta.allocate();
    *workspace->beta.data<float>() = beta;
    then(built_in_primitive("Multiply"), reals, &workspace->beta);
  }
  then(built_in_primitive("Softmax", {{"axis", axis}}), reals);
  if (is_quantized) {
    then(built_in_primitive("Quantize", {{"q", out.quantization_info(), type}}), output);
  } else if (reals != output) {
    then(built_in_primitive("Astype", {{"dtype", type}}), output);
  }
  workspace_ = std::move(workspace);
  steps_ = std::move(steps);
}

void NESoftmaxLayer::prepare() {
  if (!workspace_) throw Error(runtime_error("IFunction", "expected a configured function"));
  Tensor& reals = workspace_->reals;
  if (reals.info()->is_initialized() && reals.buffer() == nullptr) reals.allocate();
  for (NEPrimitive& step : steps_) step.prepare();
}

void NESoftmaxLayer::run() {
  prepare();
  for (NEPrimitive& step : steps_) step.run();
}

}  // namespace lanewise
