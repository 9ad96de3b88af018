#include "kernels/normalize/cpu_standardize_kernel.h"

#include "core/rules/op_costs.h"
#include "kernels/elementwise/program.h"

namespace lanewise {

void CpuStandardizeKernel::configure(const ITensorInfo& x, const ITensorInfo* weight,
                                     const ITensorInfo* bias, std::optional<double> epsilon,
                                     const ITensorInfo& output) {
  start("standardize");
  declare(Role::kOutput, ACL_DST, "out", output);
  declare(Role::kInput, ACL_SRC_0, "x", x);
  if (weight != nullptr) declare(Role::kSeparateInput, ACL_SRC_1, "weight", *weight);
  if (bias != nullptr) declare(Role::kSeparateInput, ACL_SRC_2, "bias", *bias);
  if (!epsilon) declare(Role::kSeparateInput, ACL_SRC_3, "eps", TensorInfo({}, x.data_type()));
  epsilon_ = epsilon;
  has_weight_ = weight != nullptr;
  has_bias_ = bias != nullptr;
  using Table = ukernels::NormalizeTable;
  const Table& table = *ukernels::normalizers_for(isa());
  const Table::Passes& passes = x.data_type() == DataType::F64 ? table.float64 : table.float32;
  sweep_ = passes.passes[Table::kStandardizeRows].sweep[0];

  TensorShape rows = x.tensor_shape();
  rows.end()[-1] = 1;
  rows_.emplace(rows, view_of(output, nullptr), view_of(x, nullptr));
  Cost each = moving(2 * x.element_size());
  each.operations = static_cast<double>(3 * kDivisionCost * x.element_size());
  finish(Window::of(rows), output.strides_in_bytes(), each * x.num_elements());
}

void CpuStandardizeKernel::compute(const KernelCall& call) const {
  require_configured_strides(call);
  const ITensorInfo& x = configured(1);
  const int64_t length = x.tensor_shape().end()[-1];
  const auto number = [](const std::byte* address) { return reinterpret_cast<intptr_t>(address); };
  const int64_t next_x = call.upcoming != nullptr ? number(call.upcoming) - number(call.origins[1])
                                                  : length * static_cast<int64_t>(x.element_size());
  const std::byte* weight = has_weight_ ? call.origins[2] : nullptr;
  const std::byte* bias = has_bias_ ? call.origins[has_weight_ ? 3 : 2] : nullptr;
  const double epsilon =
      epsilon_ ? *epsilon_ : read_scalar(call.origins[operands().size() - 1], x.data_type());
  const LoopPlan& plan = *rows_;
  plan.for_each_tile(call.origins, [&](std::byte* const* corners) {
    for (int64_t batch = 0; batch < plan.rows(); ++batch) {
      const auto rows = [&](size_t k) {
        return ukernels::Rows{corners[k] + (batch * plan.row_stride(k)), plan.col_stride(k), false};
      };
      sweep_({length, rows(1), rows(0), weight, bias, true, next_x, epsilon},
             {nullptr, 0, plan.cols()});
    }
  });
}

}  // namespace lanewise
