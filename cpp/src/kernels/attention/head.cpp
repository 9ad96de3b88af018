#include "kernels/attention/head.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace lanewise {

const ukernels::AttentionKernels& attention_kernels_for(const GemmMethod& method) {
  const ukernels::AttentionTable& table = *ukernels::attentions_for(method.isa);
  return method.type == DataType::F64 ? table.f64 : table.f32;
}

void fill_sums(const GemmMethod& method, double value, int64_t count, std::byte* to) {
  if (method.type == DataType::F64) std::fill_n(reinterpret_cast<double*>(to), count, value);
  if (method.type == DataType::F32)
    std::fill_n(reinterpret_cast<float*>(to), count, static_cast<float>(value));
}

void resolve_undefined(const GemmMethod& method, const HeadLayout& layout, const Head& head,
                       int64_t queries, int64_t keys, std::byte* totals,
                       const ukernels::Matrix& sums) {
  if (layout.undefined_weights == UndefinedWeights::kZeroIfHidden) return;
  const bool clears = layout.undefined_weights == UndefinedWeights::kZero;
  // Zero times each value, which is NaN unless all are finite.
  std::vector<double> cleared;
  for (int64_t query = 0; query < queries; ++query) {
    std::byte* const place = totals + (query * method.size);
    const double total = method.type == DataType::F64 ? *reinterpret_cast<double*>(place)
                                                      : *reinterpret_cast<float*>(place);
    if (total > 0) continue;
    write_scalar(clears ? 1 : NAN, method.type, place);
    for (int64_t feature = 0; clears && std::isnan(total) && feature < layout.value_size;
         ++feature) {
      if (feature == static_cast<int64_t>(cleared.size())) {
        const std::byte* const values = head.v.data + (feature * head.v.col_stride);
        double& sum = cleared.emplace_back(0);
        for (int64_t key = 0; key < keys; ++key)
          sum += 0 * read_scalar(values + (key * head.v.row_stride), layout.v_type);
      }
      write_scalar(cleared[feature], method.type,
                   sums.data + (query * sums.row_stride) + (feature * sums.col_stride));
    }
  }
}

}  // namespace lanewise
