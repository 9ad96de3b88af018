#include "core/tensor/overlap.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace lanewise {
namespace {

/// Decides whether the sum of stride * index, each index from 0 to its limit, can fall in a range.
class OffsetSearch {
 public:
  void add(int64_t stride, int64_t limit) {
    if (limit <= 0 || stride == 0) return;
    stride = std::abs(stride);
    size_t place = 0;
    while (place < count_ && summands_[place].stride > stride) ++place;
    if (place == count_ || summands_[place].stride != stride) {
      std::copy_backward(summands_ + place, summands_ + count_, summands_ + count_ + 1);
      summands_[place] = {stride, 0, 0, 0};
      ++count_;
    }
    summands_[place].limit += limit;
  }

  bool reaches(int64_t low, int64_t high) {
    summands_[count_] = {};
    for (size_t i = count_; i-- > 0;) {
      summands_[i].reach = (summands_[i].stride * summands_[i].limit) + summands_[i + 1].reach;
      summands_[i].divisor = std::gcd(summands_[i].stride, summands_[i + 1].divisor);
    }
    return search(0, low, high);
  }

 private:
  struct Summand {
    int64_t stride;
    int64_t limit;
    int64_t reach;    ///< The largest sum of this summand and the smaller ones.
    int64_t divisor;  ///< Divides every such sum.
  };

  // NOLINTNEXTLINE(misc-no-recursion): one level a summand.
  bool search(size_t index, int64_t low, int64_t high) {
    const Summand& summand = summands_[index];
    if (high < 0 || low > summand.reach) return false;
    if (low <= 0 || --steps_left_ < 0) return true;
    if (high / summand.divisor * summand.divisor < low) return false;
    const int64_t shortfall = low - summands_[index + 1].reach;
    const int64_t first = shortfall > 0 ? ((shortfall - 1) / summand.stride) + 1 : 0;
    const int64_t last = std::min(summand.limit, high / summand.stride);
    for (int64_t i = first; i <= last; ++i) {
      if (search(index + 1, low - (i * summand.stride), high - (i * summand.stride))) return true;
    }
    return false;
  }

  Summand summands_[(2 * max_rank) + 1];  // Largest stride first.
  size_t count_ = 0;
  int steps_left_ = 1 << 16;
};

/// The common case: each axis steps over everything that the narrower axes cover.
bool is_nested(const ITensorInfo& info) {
  const TensorShape& shape = info.tensor_shape();
  const Strides& strides = info.strides_in_bytes();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    auto covered = static_cast<int64_t>(info.element_size());
    for (size_t other = 0; other < shape.size(); ++other) {
      if (other != axis && shape[other] > 1 &&
          std::abs(strides[other]) <= std::abs(strides[axis])) {
        covered += std::abs(strides[other]) * (shape[other] - 1);
      }
    }
    if (std::abs(strides[axis]) < covered) return false;
  }
  return true;
}

}  // namespace

bool overlaps_itself(const ITensorInfo& info) {
  if (info.num_elements() == 0 || is_nested(info)) return false;
  const TensorShape& shape = info.tensor_shape();
  const Strides& strides = info.strides_in_bytes();
  const auto slack = static_cast<int64_t>(info.element_size()) - 1;
  // Two positions differ first on some axis: there by 1 or more, and after it either way.
  for (size_t first = 0; first < shape.size(); ++first) {
    if (shape[first] == 1) continue;
    OffsetSearch search;
    search.add(strides[first], shape[first] - 2);
    int64_t target = -std::abs(strides[first]);
    for (size_t axis = first + 1; axis < shape.size(); ++axis) {
      search.add(strides[axis], 2 * (shape[axis] - 1));
      target += std::abs(strides[axis] * (shape[axis] - 1));
    }
    if (search.reaches(target - slack, target + slack)) return true;
  }
  return false;
}

bool share_bytes(const ITensorInfo& a, const ITensorInfo& b, int64_t distance) {
  const int64_t b_end = distance + static_cast<int64_t>(b.total_size());
  if (std::max<int64_t>(0, distance) >= std::min(static_cast<int64_t>(a.total_size()), b_end))
    return false;

  // Counting up from a's first byte and down from b's last, the two must be able to meet.
  OffsetSearch search;
  for (const ITensorInfo* info : {&a, &b}) {
    for (size_t axis = 0; axis < info->num_dimensions(); ++axis) {
      search.add(info->strides_in_bytes()[axis], info->tensor_shape()[axis] - 1);
    }
  }
  const auto slack = static_cast<int64_t>(a.element_size() + b.element_size()) - 2;
  return search.reaches(b_end - 1 - slack, b_end - 1);
}

bool share_bytes(const ITensor& a, const ITensor& b) {
  const auto address = [](const ITensor& tensor) {
    return reinterpret_cast<uintptr_t>(tensor.buffer());
  };
  return share_bytes(*a.info(), *b.info(), static_cast<int64_t>(address(b) - address(a)));
}

bool alias_exactly(const ITensor& a, const ITensor& b) {
  const ITensorInfo& a_info = *a.info();
  const ITensorInfo& b_info = *b.info();
  if (a.buffer() != b.buffer() || a_info.element_size() != b_info.element_size() ||
      a_info.tensor_shape() != b_info.tensor_shape()) {
    return false;
  }
  for (size_t axis = 0; axis < a_info.num_dimensions(); ++axis) {
    if (a_info.tensor_shape()[axis] > 1 &&
        a_info.strides_in_bytes()[axis] != b_info.strides_in_bytes()[axis]) {
      return false;
    }
  }
  return true;
}

}  // namespace lanewise
