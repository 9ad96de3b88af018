#include "core/errors.h"
#include "kernels/common/checks.h"
#include "kernels/normalize/cpu_normalize_kernel.h"
#include "ops/built_in.h"
#include "ops/family_infos.h"

namespace lanewise {
namespace {

// In the order of Normalization.
constexpr const char* kNames[] = {"Softmax", "LogSoftmax", "LayerNorm", "RmsNorm"};

NormalizationInfo info_from(Normalization op, const Attributes& attributes) {
  if (!takes_weight(op)) return {op, {attributes.integer("axis", -1)}};
  return {op, attributes.integers("axis").value_or(PerAxis<int64_t>{-1}),
          attributes.real("eps", NormalizationInfo::kDefaultEpsilon)};
}

template <Normalization Op>
Status infer(Inference& op) {
  const auto type_of = [&op](size_t index) {
    return index < op.input_count() ? op.input(index).data_type : DataType::UNKNOWN;
  };
  const auto shape_of = [&op](size_t index) {
    return index < op.input_count() ? op.shape(index) : nullptr;
  };
  DataType type = DataType::UNKNOWN;
  ShapeOut shape;
  LANEWISE_RETURN_ON_ERROR(normalization_type(Op, type_of(0), type_of(1), type_of(2), type));
  LANEWISE_RETURN_ON_ERROR(
      normalization_shape(info_from(Op, op), shape_of(0), shape_of(1), shape_of(2), shape));
  op.add_output({shape, type});
  return {};
}

template <Normalization Op>
void configure(KernelSequence& kernels, const Attributes& attributes) {
  const ITensor* x = kernels.input(0);
  const ITensor* weight = kernels.input_count() > 1 ? kernels.input(1) : nullptr;
  const ITensor* bias = kernels.input_count() > 2 ? kernels.input(2) : nullptr;
  ITensor* out = kernels.output(0);
  CpuNormalizeKernel kernel;
  kernel.configure(x->info(), info_of(weight), info_of(bias), out->info(),
                   info_from(Op, attributes));

  ITensorPack pack{{ACL_SRC_0, x}, {ACL_SRC_1, weight}, {ACL_SRC_2, bias}, {ACL_DST, out}};
  if (kernel.phase_count() > 1) pack.add_tensor(ACL_INT, kernels.temporary(kernel.scratch_info()));
  for (int phase = 0; phase < kernel.phase_count(); ++phase) {
    kernel.set_phase(phase);
    kernels.add(std::make_unique<CpuNormalizeKernel>(kernel), pack);
  }
}

template <Normalization Op>
BuiltIn built_in() {
  constexpr unsigned kRoles = BuiltIn::kOptional | BuiltIn::kPromoted;
  BuiltIn op{kNames[static_cast<size_t>(Op)], {{"x"}}, {"axis"}, infer<Op>, configure<Op>};
  if (takes_weight(Op)) {
    op.inputs = {{"x", BuiltIn::kPromoted}, {"weight", kRoles}};
    op.attributes.push_back("eps");
  }
  if (takes_bias(Op)) op.inputs.push_back({"bias", kRoles});
  return op;
}

}  // namespace

std::optional<NormalizationInfo> normalization_of(const Attributes& attributes) {
  for (size_t number = 0; number < std::size(kNames); ++number) {
    if (attributes.op() == kNames[number])
      return info_from(static_cast<Normalization>(number), attributes);
  }
  return std::nullopt;
}

std::vector<BuiltIn> normalization_ops() {
  return {
      built_in<Normalization::kSoftmax>(),
      built_in<Normalization::kLogSoftmax>(),
      built_in<Normalization::kLayerNorm>(),
      built_in<Normalization::kRmsNorm>(),
  };
}

}  // namespace lanewise
