#include "kernels/attention/cpu_attention_kernel.h"
#include "ops/common/built_in.h"

namespace lanewise {
namespace {

AttentionOptions attention_options(const Attributes& op) {
  return {op.find("scale") != nullptr ? std::optional(op.real("scale")) : std::nullopt,
          op.flag("causal", false)};
}

Status infer_attention(Inference& op) {
  const DataType type = CpuAttentionKernel::result_type(op.type(0), op.type(1), op.type(2),
                                                        op.type(3), attention_options(op));
  op.add_output(
      type, CpuAttentionKernel::result_shape(op.shape(0), op.shape(1), op.shape(2), op.shape(3)));
  return {};
}

std::unique_ptr<CpuKernel> configure_attention(const Configuration& call) {
  return configured<CpuAttentionKernel>(call.input(0), call.input(1), call.input(2), call.input(3),
                                        call.output(0), attention_options(call), call.epilogue);
}

}  // namespace

std::vector<BuiltIn> attention_ops() {
  return {with_traits(BuiltIn::kTakesEpilogue | BuiltIn::kKeepsLayout,
                      {"Attention",
                       {{"q"}, {"k"}, {"v"}, {"mask", BuiltIn::kOptional}},
                       {"scale", "causal"},
                       infer_attention,
                       configure_attention})};
}

}  // namespace lanewise
