#include "runtime/threads/window_grid.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "core/errors.h"

namespace lanewise {
namespace {

// Several cells a thread let the others make up for one that wakes late or is preempted.
constexpr int64_t kMostCellsPerThread = 4;
// But each must be this many times the least that is worth a thread, to amortize its set-up.
constexpr int64_t kLargeCell = 8;
// Parts of this many iterations differ by too little to matter, if they differ.
constexpr int64_t kEvenEnough = 8;
// Cutting a long axis at multiples of these keeps its parts as well aligned as the whole.
constexpr int64_t kGranules[] = {64, 16};

}  // namespace

WindowGrid::WindowGrid(const ICPPKernel& kernel, const Window& window,
                       const IScheduler::Hints& hints, size_t threads)
    : WindowGrid(window, kernel.axis_spacing(),
                 threads > 1 && kernel.is_parallelisable() ? kernel.get_mws(CPUInfo::get(), threads)
                                                           : SIZE_MAX,
                 hints, threads) {}

WindowGrid::WindowGrid(const Window& window, const Strides& spacing, size_t least_iterations,
                       const IScheduler::Hints& hints, size_t threads)
    : window_(window) {
  for (const size_t axis : hints.split_axes())
    cuts_.push_back({axis, window.num_iterations(axis), 1});
  const bool is_grid = cuts_.size() == 2;
  if (is_grid && cuts_[0].axis == cuts_[1].axis) {
    throw Error(
        invalid_value("schedule", "expected two axes to split, got ", cuts_[0].axis, " twice"));
  }
  if (threads <= 1 || least_iterations > INT64_MAX) return;
  const auto least = static_cast<int64_t>(std::max<size_t>(least_iterations, 1));
  const int64_t total = window.num_iterations_total();
  if (total / 2 < least) return;

  if (cuts_.empty()) {
    for (size_t axis = 0; axis < window.num_dimensions(); ++axis) {
      if (window.num_iterations(axis) == 1) continue;
      cuts_.push_back({axis, window.num_iterations(axis), 1});
      for (size_t i = cuts_.size() - 1; i > 0 && !spacing.empty(); --i) {
        if (std::abs(spacing[cuts_[i - 1].axis]) >= std::abs(spacing[axis])) break;
        std::swap(cuts_[i - 1], cuts_[i]);
      }
    }
  }

  const auto workers = std::min(static_cast<int64_t>(threads), total / least);
  const int64_t each =
      is_grid ? 1
              : std::clamp<int64_t>(total / least / workers / kLargeCell, 1, kMostCellsPerThread);
  for (int64_t cells = workers * each; cells >= 1; --cells) {
    is_grid ? cut_squarely(cells) : cut_evenly(cells, each);
    if (smallest_cell() >= least) break;
  }
  for (const Cut& cut : cuts_) cell_count_ *= cut.parts;
}

/// Takes from each axis in turn as many of the cells as it divides into evenly. A worker has `each`
/// neighbouring cells, so only their sums need be even.
void WindowGrid::cut_evenly(int64_t cells, int64_t each) {
  Cut* roomiest = cuts_.begin();
  for (Cut& cut : cuts_) {
    const bool is_even = cut.iterations >= cells && cut.iterations / kEvenEnough >= cells / each;
    cut.parts = is_even ? cells : std::gcd(cut.iterations, cells);
    if (cut.parts > 1) each = 1;
    cells /= cut.parts;
    if (cut.iterations / cut.parts > roomiest->iterations / roomiest->parts) roomiest = &cut;
  }
  roomiest->parts = std::min(roomiest->parts * cells, roomiest->iterations);
}

/// Factors the cells between two axes, so that the largest cell is smallest, and then squarest.
void WindowGrid::cut_squarely(int64_t cells) {
  std::pair<int64_t, int64_t> best{INT64_MAX, INT64_MAX};
  for (int64_t factor = cells; factor >= 1; --factor) {
    if (cells % factor != 0) continue;
    const int64_t rows = std::min(factor, cuts_[0].iterations);
    const int64_t cols = std::min(cells / factor, cuts_[1].iterations);
    const int64_t height = ((cuts_[0].iterations - 1) / rows) + 1;
    const int64_t width = ((cuts_[1].iterations - 1) / cols) + 1;
    if (const std::pair cost{height * width, std::max(height, width)}; cost < best) {
      best = cost;
      cuts_[0].parts = rows;
      cuts_[1].parts = cols;
    }
  }
}

int64_t WindowGrid::smallest_cell() const {
  int64_t size = window_.num_iterations_total();
  for (const Cut& cut : cuts_) {
    if (cut.parts == 1) continue;
    int64_t shortest = cut.iterations;
    for (int64_t part = 0; part < cut.parts; ++part) {
      shortest = std::min(shortest, boundary(cut, part + 1) - boundary(cut, part));
    }
    size = size / cut.iterations * shortest;
  }
  return size;
}

/// The iterations before a part.
int64_t WindowGrid::boundary(const Cut& cut, int64_t part) {
  const int64_t length = cut.iterations / cut.parts;
  const int64_t before = (part * length) + (part * (cut.iterations % cut.parts) / cut.parts);
  for (const int64_t granule : kGranules) {
    if (length >= kEvenEnough * granule && part < cut.parts) return before - (before % granule);
  }
  return before;
}

Window WindowGrid::cell(size_t index) const {
  Window cell = window_;
  for (size_t i = cuts_.size(); i-- > 0;) {
    const Cut& cut = cuts_[i];
    if (cut.parts == 1) continue;
    const auto part = static_cast<int64_t>(index % cut.parts);
    index /= cut.parts;
    const Window::Dimension& whole = window_[cut.axis];
    const auto position = [&](int64_t before) {
      return before == cut.parts ? whole.end()
                                 : whole.start() + (boundary(cut, before) * whole.step());
    };
    cell.set(cut.axis, {position(part), position(part + 1), whole.step()});
  }
  return cell;
}

Window WindowGrid::locator(size_t index) const {
  Window locator = Window::of(TensorShape::filled(window_.num_dimensions(), 1));
  for (size_t i = cuts_.size(); i-- > 0;) {
    locator.set(cuts_[i].axis, {static_cast<int64_t>(index % cuts_[i].parts), cuts_[i].parts});
    index /= cuts_[i].parts;
  }
  return locator;
}

}  // namespace lanewise
