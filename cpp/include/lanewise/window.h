#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "lanewise/export.h"
#include "lanewise/tensor_info.h"
#include "lanewise/tensor_shape.h"

namespace lanewise {

/// A box of a kernel's output, in the output's own coordinates.
class LANEWISE_API Window {
 public:
  /// The indices start, start + step, ... below end.
  class LANEWISE_API Dimension {
   public:
    /// Throws Error unless 0 <= start <= end and step >= 1.
    Dimension(int64_t start, int64_t end, int64_t step = 1)
        : start_(start), end_(end), step_(step) {
      if (start < 0 || end < start || step < 1) throw_invalid();
    }

    int64_t start() const { return start_; }
    int64_t end() const { return end_; }
    int64_t step() const { return step_; }

    friend bool operator==(const Dimension& a, const Dimension& b) {
      return a.start_ == b.start_ && a.end_ == b.end_ && a.step_ == b.step_;
    }
    friend bool operator!=(const Dimension& a, const Dimension& b) { return !(a == b); }

   private:
    // A window's unused axes stay uninitialised.
    friend class PerAxis<Dimension>;
    Dimension() = default;

    [[noreturn]] void throw_invalid() const;

    int64_t start_;
    int64_t end_;
    int64_t step_;
  };

  /// The window of a scalar: no axes and one iteration.
  Window() {}  // NOLINT(modernize-use-equals-default): `= default` would zero every axis.
  Window(std::initializer_list<Dimension> dimensions) : dimensions_(dimensions) {}
  /// Every element of a tensor of this shape.
  static Window of(const TensorShape& shape);

  size_t num_dimensions() const { return dimensions_.size(); }
  /// These throw Error for an axis that the window lacks.
  const Dimension& operator[](size_t axis) const { return dimensions_[checked(axis)]; }
  void set(size_t axis, const Dimension& dimension) { dimensions_[checked(axis)] = dimension; }

  int64_t num_iterations(size_t axis) const {
    const Dimension& dimension = (*this)[axis];
    const int64_t length = dimension.end() - dimension.start();
    return dimension.step() == 1 || length == 0 ? length : ((length - 1) / dimension.step()) + 1;
  }
  /// Throws Error if the count does not fit.
  int64_t num_iterations_total() const;

  /// Part `id` of `total` along an axis. The first `iterations % total` parts get one more.
  Window split_window(size_t axis, size_t id, size_t total) const;
  /// Whether `other` has the same axes and steps, and visits only indices that this one does.
  bool contains(const Window& other) const;

  friend bool operator==(const Window& a, const Window& b) {
    return a.dimensions_ == b.dimensions_;
  }
  friend bool operator!=(const Window& a, const Window& b) { return !(a == b); }

 private:
  size_t checked(size_t axis) const {
    if (axis >= dimensions_.size()) throw_no_axis(axis);
    return axis;
  }
  [[noreturn]] void throw_no_axis(size_t axis) const;

  PerAxis<Dimension> dimensions_;
};

/// As NumPy would slice it: "[0:4, 2:8:2]".
LANEWISE_API std::string to_string(const Window& window);

/// How far a kernel reads around an element, on the last two axes.
struct BorderSize {
  constexpr BorderSize() = default;
  constexpr explicit BorderSize(unsigned size) : BorderSize(size, size) {}
  constexpr BorderSize(unsigned top_bottom, unsigned left_right)
      : BorderSize(top_bottom, left_right, top_bottom, left_right) {}
  constexpr BorderSize(unsigned top_size, unsigned right_size, unsigned bottom_size,
                       unsigned left_size)
      : top(top_size), right(right_size), bottom(bottom_size), left(left_size) {}

  constexpr bool empty() const { return (top | right | bottom | left) == 0; }

  unsigned top = 0;
  unsigned right = 0;
  unsigned bottom = 0;
  unsigned left = 0;
};

/// Window steps for the last axes of a tensor; the axes before them step by 1.
using Steps = PerAxis<int64_t>;

/// The window over a whole tensor or, with `skip_border`, over what its border leaves.
LANEWISE_API Window calculate_max_window(const ITensorInfo& info, const Steps& steps = {},
                                         bool skip_border = false, BorderSize border = {});

}  // namespace lanewise
