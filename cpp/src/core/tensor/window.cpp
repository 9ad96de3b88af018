#include "lanewise/window.h"

#include <algorithm>

#include "core/errors.h"

namespace lanewise {
namespace {
constexpr const char* kWindow = "Window";
}  // namespace

void Window::Dimension::throw_invalid() const {
  throw Error(invalid_value(kWindow, "expected 0 <= start <= end and step >= 1, got start ", start_,
                            ", end ", end_, " and step ", step_));
}

void Window::throw_no_axis(size_t axis) const {
  throw Error(failure(ErrorCode::INVALID_AXIS, kWindow, "expected an axis below ", num_dimensions(),
                      ", got ", axis));
}

Window Window::of(const TensorShape& shape) {
  Window window;
  for (const int64_t extent : shape) window.dimensions_.push_back({0, extent});
  return window;
}

int64_t Window::num_iterations_total() const {
  int64_t total = 1;
  bool overflows = false;
  for (size_t axis = 0; axis < num_dimensions(); ++axis) {
    const int64_t iterations = num_iterations(axis);
    if (iterations == 0) return 0;
    overflows |= __builtin_mul_overflow(total, iterations, &total);
  }
  if (overflows) throw Error(invalid_value(kWindow, "expected under 2^63 iterations, got ", *this));
  return total;
}

Window Window::split_window(size_t axis, size_t id, size_t total) const {
  if (id >= total)
    throw Error(invalid_value(kWindow, "expected a part below ", total, ", got ", id));
  const Dimension& whole = (*this)[axis];
  const auto iterations = static_cast<uint64_t>(num_iterations(axis));
  const auto boundary = [&](uint64_t part) {
    const uint64_t before = (part * (iterations / total)) + std::min(part, iterations % total);
    return before == iterations ? whole.end()
                                : whole.start() + (static_cast<int64_t>(before) * whole.step());
  };
  Window part = *this;
  part.dimensions_[axis] = {boundary(id), boundary(id + 1), whole.step()};
  return part;
}

bool Window::contains(const Window& other) const {
  if (other.num_dimensions() != num_dimensions()) return false;
  for (size_t axis = 0; axis < num_dimensions(); ++axis) {
    const Dimension& outer = dimensions_[axis];
    const Dimension& inner = other.dimensions_[axis];
    if (inner.step() != outer.step() || inner.start() < outer.start() ||
        inner.end() > outer.end()) {
      return false;
    }
    const bool skips = inner.step() > 1 && inner.start() < inner.end();
    if (skips && (inner.start() - outer.start()) % outer.step() != 0) return false;
  }
  return true;
}

std::string to_string(const Window& window) {
  std::string text = "[";
  for (size_t axis = 0; axis < window.num_dimensions(); ++axis) {
    const Window::Dimension& range = window[axis];
    text += (axis == 0 ? "" : ", ") + text_of(range.start()) + ":" + text_of(range.end());
    if (range.step() != 1) text += ":" + text_of(range.step());
  }
  return text + "]";
}

Window calculate_max_window(const ITensorInfo& info, const Steps& steps, bool skip_border,
                            BorderSize border) {
  constexpr const char* kName = "calculate_max_window";
  if (!info.is_initialized()) throw Error(invalid_value(kName, "expected an initialised info"));
  if (!skip_border) border = {};
  const TensorShape& shape = info.tensor_shape();
  const size_t rank = shape.size();
  const size_t border_rank = (border.top | border.bottom) != 0 ? 2 : size_t{!border.empty()};
  if (const size_t needed = std::max(steps.size(), border_rank); rank < needed) {
    throw Error(invalid_value(kName, "expected at least ", needed,
                              " axes for these steps and this border, got shape ", shape));
  }

  Window window = Window::of(shape);
  for (size_t from_last = 0; from_last < rank; ++from_last) {
    const size_t axis = rank - 1 - from_last;
    const unsigned before[] = {border.left, border.top};
    const unsigned after[] = {border.right, border.bottom};
    const int64_t start = from_last < 2 ? std::min<int64_t>(before[from_last], shape[axis]) : 0;
    const int64_t end = shape[axis] - (from_last < 2 ? after[from_last] : 0);
    const int64_t step = from_last < steps.size() ? steps[steps.size() - 1 - from_last] : 1;
    window.set(axis, {start, std::max(start, end), step});
  }
  return window;
}

}  // namespace lanewise
