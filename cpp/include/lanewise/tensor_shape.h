#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <vector>

#include "lanewise/export.h"

namespace lanewise {

/// The most axes that a tensor may have.
inline constexpr size_t max_rank = 16;

namespace detail {
[[noreturn]] LANEWISE_API void throw_rank_too_high(size_t rank);
}  // namespace detail

/// One value per axis, outermost first, held inline. Throws Error past max_rank axes.
template <class T>
class PerAxis {
 public:
  // Only the values in use are ever initialised or copied: small calls make many of these.
  PerAxis() {}  // NOLINT(modernize-use-equals-default)
  PerAxis(std::initializer_list<T> values) : PerAxis(values.begin(), values.size()) {}
  template <class U>
  PerAxis(const U* values, size_t rank) {
    assign(values, rank);
  }
  template <class U, std::enable_if_t<std::is_integral_v<U>, int> = 0>
  PerAxis(const std::vector<U>& values)  // NOLINT(*-explicit-constructor)
      : PerAxis(values.data(), values.size()) {}
  PerAxis(const PerAxis& other) : PerAxis(other.values_, other.size_) {}
  PerAxis& operator=(const PerAxis& other) {
    if (this != &other) assign(other.values_, other.size_);
    return *this;
  }
  ~PerAxis() = default;

  /// `rank` copies of `value`.
  static PerAxis filled(size_t rank, const T& value) {
    PerAxis result;
    while (result.size_ < rank) result.push_back(value);
    return result;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t axis) { return values_[axis]; }
  const T& operator[](size_t axis) const { return values_[axis]; }
  T* begin() { return values_; }
  T* end() { return values_ + size_; }
  const T* begin() const { return values_; }
  const T* end() const { return values_ + size_; }

  void push_back(const T& value) {
    if (size_ == max_rank) detail::throw_rank_too_high(size_ + 1);
    values_[size_++] = value;
  }

  friend bool operator==(const PerAxis& a, const PerAxis& b) {
    if (a.size_ != b.size_) return false;
    for (size_t axis = 0; axis < a.size_; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }
  friend bool operator!=(const PerAxis& a, const PerAxis& b) { return !(a == b); }

 private:
  template <class U>
  void assign(const U* values, size_t rank) {
    if (rank > max_rank) detail::throw_rank_too_high(rank);
    // The constant bound lets compilers unroll this, where they would otherwise call memcpy.
    for (size_t axis = 0; axis < max_rank; ++axis) {
      if (axis == rank) break;
      values_[axis] = static_cast<T>(values[axis]);
    }
    size_ = rank;
  }

  size_t size_ = 0;
  T values_[max_rank];
};

/// Extents in NumPy order: the last axis is the innermost. A scalar has none.
using TensorShape = PerAxis<int64_t>;
/// Signed distances in bytes between neighbours along each axis.
using Strides = PerAxis<int64_t>;
/// The position of one element.
using Coordinates = PerAxis<int64_t>;

/// As Python prints a tuple: "(4, 6)", "(4,)" or "()".
LANEWISE_API std::string to_string(const PerAxis<int64_t>& values);

}  // namespace lanewise
