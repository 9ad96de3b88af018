#include "graph/lower/written_layer_norm.h"

#include <algorithm>
#include <utility>

#include "graph/lower/chunks.h"
#include "graph/passes/patterns.h"
#include "kernels/normalize/cpu_standardize_kernel.h"
#include "ops/common/built_in.h"

namespace lanewise::graph {

std::optional<LazyTensor> lower_written_layer_norm(const LoweringContext& at) {
  const std::optional<WrittenLayerNorm> written = layer_norm_ending_in(at.graph, at.vertex);
  if (!written) return std::nullopt;
  const auto has_rows = [](const Access& access) {
    return access.strides.end()[-1] == access.element_size();
  };
  const size_t last = at.shape().size() - 1;
  const AxisSet axes = AxisSet{1} << last;
  LazyTensor& x = at.values[written->x];
  const auto is_gone = [&at](std::optional<Id> id) { return id && at.values[*id].pieces.empty(); };
  if (is_gone(written->x) || is_gone(written->weight) || is_gone(written->epsilon) ||
      at.shape()[last] < ukernels::kOverlappedRow || at.use_info.needed ||
      !groups_fit_a_tile(at.builder, x, axes)) {
    return std::nullopt;
  }
  std::vector<Access> accesses{at.builder.keep(x)};
  for (const std::optional<Id>& row : {written->weight, written->bias}) {
    if (row) accesses.push_back(at.on_group_axes(at.values[*row], axes));
  }
  if (!std::all_of(accesses.begin(), accesses.end(), has_rows)) return std::nullopt;
  const std::optional<Access>& home = at.use_info.home;
  const Access place =
      at.builder.place_for(home && has_rows(*home) ? home : std::nullopt, at.shape(), at.type());
  accesses.insert(accesses.begin(), place);
  const std::optional<double> epsilon = scalar_in(at.graph.desc(written->epsilon));
  if (!epsilon) {
    LazyTensor given = at.builder.cast(at.values[written->epsilon], at.type());
    accesses.emplace_back(at.builder.keep(given)).strides = Strides::filled(last + 1, 0);
  }
  const auto configure = [=, has_weight = written->weight.has_value(),
                          has_bias = written->bias.has_value()](const Tile& tile) {
    const TensorInfo weight = tile.info_along(has_weight ? 2 : 1, axes);
    const TensorInfo bias = tile.info_along(has_bias ? 2 + size_t{has_weight} : 1, axes);
    return configured<CpuStandardizeKernel>(tile.info(1), has_weight ? &weight : nullptr,
                                            has_bias ? &bias : nullptr, epsilon, tile.info(0));
  };
  at.builder.add_step({KernelWork{configure}, at.shape(), axes, std::move(accesses), 1});
  return at.builder.load(place, at.shape());
}

}  // namespace lanewise::graph
