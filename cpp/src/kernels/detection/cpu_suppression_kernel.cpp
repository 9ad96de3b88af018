#include "kernels/detection/cpu_suppression_kernel.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace lanewise {
namespace {

struct Rectangle {
  explicit Rectangle(const std::array<float, 4>& corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])),
        area((bottom - top) * (right - left)) {}

  bool overlaps(const Rectangle& other, float threshold) const {
    const float height = std::min(bottom, other.bottom) - std::max(top, other.top);
    const float width = std::min(right, other.right) - std::max(left, other.left);
    const float shared = height * width;
    return height > 0 && width > 0 && shared / (area + other.area - shared) > threshold;
  }

  float top, left, bottom, right, area;
};

}  // namespace

void CpuSuppressionKernel::compute(const KernelCall& call) const {
  const int64_t classes = extent(kScores, 1);
  const int64_t boxes = extent(kScores, 2);
  auto* const rows = reinterpret_cast<int64_t*>(call.origins[kRows]);
  int64_t count = 0;
  // A heap, since most candidates are never reached. The lower index wins a tie.
  std::vector<std::pair<float, int64_t>> candidates;
  std::vector<Rectangle> kept;
  for (int64_t group = 0; boxes > 0 && group < extent(kScores, 0) * classes; ++group) {
    candidates.clear();
    kept.clear();
    for (int64_t box = 0; box < boxes; ++box) {
      const auto score = load_element<float>(call.origins[kScores], (group * boxes) + box);
      if (options_.least_score ? score > *options_.least_score : !std::isnan(score))
        candidates.emplace_back(score, -box);
    }
    std::make_heap(candidates.begin(), candidates.end());
    while (!candidates.empty() && static_cast<int64_t>(kept.size()) < options_.most_per_class) {
      std::pop_heap(candidates.begin(), candidates.end());
      const int64_t box = -candidates.back().second;
      candidates.pop_back();
      const Rectangle next(load_element<std::array<float, 4>>(call.origins[kBoxes],
                                                              (group / classes * boxes) + box));
      const auto hides = [&](const Rectangle& each) {
        return each.overlaps(next, options_.overlap);
      };
      if (std::any_of(kept.begin(), kept.end(), hides)) continue;
      kept.push_back(next);
      const int64_t row[] = {group / classes, group % classes, box};
      std::copy_n(row, 3, rows + (3 * count++));
    }
  }
  *reinterpret_cast<int64_t*>(call.origins[kCount]) = count;
}

}  // namespace lanewise
