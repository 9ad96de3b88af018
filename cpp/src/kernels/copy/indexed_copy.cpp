#include "kernels/copy/indexed_copy.h"

#include <cstring>

#include "core/platform/thread_scratch.h"
#include "core/tensor/loop_plan.h"

namespace lanewise {
namespace {

constexpr int64_t kShortestRun = 16;
constexpr int64_t kLongestRun = 512;
// Making the list costs about as much as using it twice.
constexpr int64_t kFewestRuns = 12;

template <size_t Size>
void gather(const std::byte* from, const int64_t* offsets, int64_t count, std::byte* to) {
#pragma GCC unroll 8
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + (i * Size), from + offsets[i], Size);
}

}  // namespace

bool copy_by_index(const TensorShape& shape, const View& from, const View& to) {
  const int64_t size = to.element_size;
  if (size != 1 && size != 2 && size != 4 && size != 8) return false;
  int64_t runs = 1;
  for (const int64_t extent : shape) runs *= extent;

  const ThreadScratch scratch(kLongestRun * sizeof(int64_t));
  auto* const offsets = scratch.as<int64_t>();
  offsets[0] = 0;
  int64_t length = 1;
  TensorShape outer = shape;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const int64_t extent = shape[axis];
    if (extent == 1) continue;
    const bool fits = extent <= kLongestRun / length && runs / extent >= kFewestRuns;
    if (!fits || to.strides[axis] != length * size) break;
    for (int64_t i = length; i < extent * length; ++i)
      offsets[i] = offsets[i - length] + from.strides[axis];
    length *= extent;
    runs /= extent;
    outer[axis] = 1;
  }
  if (length < kShortestRun) return false;

  // Runs that share the source's cache lines follow one another.
  const LoopPlan plan(outer, from, to);
  std::byte* const origins[] = {from.data, to.data};
  constexpr decltype(&gather<1>) kGathers[] = {gather<1>, gather<2>, gather<4>, gather<8>};
  const auto gather_run = kGathers[__builtin_ctzll(size)];
  plan.for_each_tile(origins, [&](std::byte* const* corners) {
    for (int64_t row = 0; row < plan.rows(); ++row) {
      for (int64_t col = 0; col < plan.cols(); ++col) {
        const auto start = [&](size_t k) {
          return corners[k] + (row * plan.row_stride(k)) + (col * plan.col_stride(k));
        };
        gather_run(start(0), offsets, length, start(1));
      }
    }
  });
  return true;
}

}  // namespace lanewise
