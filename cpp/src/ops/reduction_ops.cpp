#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "kernels/reduce/cpu_reduction_kernel.h"
#include "ops/built_in.h"
#include "ops/family_infos.h"

namespace lanewise {
namespace {

constexpr int kReductionCount = static_cast<int>(Reduction::kAll) + 1;

std::string name_of(Reduction reduction) {
  std::string name = to_string(reduction);
  name[0] = static_cast<char>(name[0] - 'a' + 'A');
  return name;
}

ReductionInfo info_from(Reduction reduction, const Attributes& attributes) {
  ReductionInfo info(reduction);
  info.axes = attributes.integers("axis");
  info.keepdims = attributes.flag("keepdims", false);
  info.dtype = attributes.data_type("dtype", DataType::UNKNOWN);
  info.ddof = attributes.real("ddof", 0);
  return info;
}

Status infer(Reduction reduction, Inference& op) {
  const ReductionInfo info = info_from(reduction, op);
  DataType type = DataType::UNKNOWN;
  LANEWISE_RETURN_ON_ERROR(reduction_type(info, op.input(0).data_type, type));
  ShapeOut shape;
  LANEWISE_RETURN_ON_ERROR(reduction_shape(info, op.shape(0), shape));
  op.add_output({shape, type});
  return {};
}

void configure(Reduction reduction, KernelSequence& kernels, const Attributes& attributes) {
  ITensorPack pack{{ACL_SRC, kernels.input(0)}, {ACL_DST, kernels.output(0)}};
  auto kernel = std::make_unique<CpuReductionKernel>();
  kernel->configure(kernels.input(0)->info(), kernels.output(0)->info(),
                    info_from(reduction, attributes));
  // The scheduler is not known yet, so expect threads. Either way gives the same bits.
  SharedReduction shared = kernel->shared_between(std::max(get_num_threads(), 2));
  if (shared.steps.empty()) {
    kernels.add(std::move(kernel), pack);
    return;
  }
  pack.add_tensor(ACL_INT, kernels.temporary(shared.scratch));
  for (auto& step : shared.steps) kernels.add(std::move(step), pack);
}

BuiltIn built_in(Reduction reduction) {
  BuiltIn op{name_of(reduction),
             {{"x"}},
             {"axis", "keepdims"},
             [reduction](Inference& inference) { return infer(reduction, inference); },
             [reduction](KernelSequence& kernels, const Attributes& attributes) {
               configure(reduction, kernels, attributes);
             }};
  if (takes_dtype(reduction)) op.attributes.push_back("dtype");
  if (takes_ddof(reduction)) op.attributes.push_back("ddof");
  return op;
}

}  // namespace

std::optional<ReductionInfo> reduction_of(const Attributes& attributes) {
  for (int number = 0; number < kReductionCount; ++number) {
    const auto reduction = static_cast<Reduction>(number);
    if (attributes.op() == name_of(reduction)) return info_from(reduction, attributes);
  }
  return std::nullopt;
}

std::vector<BuiltIn> reduction_ops() {
  std::vector<BuiltIn> ops;
  ops.reserve(kReductionCount);
  for (int number = 0; number < kReductionCount; ++number) {
    ops.push_back(built_in(static_cast<Reduction>(number)));
  }
  return ops;
}

}  // namespace lanewise
