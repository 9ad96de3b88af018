#include "kernels/reduce/cpu_running_sum_kernel.h"

#include "kernels/common/box_grid.h"

namespace lanewise {
namespace {

template <class T>
void add_up(const std::byte* from, std::byte* to, int64_t length, int64_t width) {
  auto* const sums = reinterpret_cast<T*>(to);
  for (int64_t at = 0; at < width; ++at) sums[at] = load_element<T>(from, at);
  for (int64_t at = width; at < length * width; ++at)
    sums[at] = sums[at - width] + load_element<T>(from, at);
}

}  // namespace

void CpuRunningSumKernel::compute(const KernelCall& call) const {
  const DataType type = configured(0).data_type();
  // Unsigned sums wrap.
  const auto loop = type == DataType::F32   ? add_up<float>
                    : type == DataType::F64 ? add_up<double>
                                            : add_up<uint64_t>;
  const size_t bytes = configured(0).total_size() / extent(0, 0);
  share_tasks(call, cost(), extent(0, 0), [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane)
      loop(call.origins[1] + (plane * bytes), call.origins[0] + (plane * bytes), extent(0, 1),
           extent(0, 2));
  });
}

}  // namespace lanewise
