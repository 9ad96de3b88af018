#pragma once

#include <cstddef>
#include <cstdint>

namespace lanewise::ukernels {

/// An output this large would push its own inputs out of most last-level caches.
constexpr size_t kStreamingBytes = size_t{16} << 20;

/// One operand of a Block. Its rows are contiguous, at any alignment.
struct Rows {
  std::byte* data;
  int64_t stride;             ///< Bytes from one row to the next.
  bool is_splat;              ///< Each row is one element, which stands for all of its columns.
  bool is_streaming = false;  ///< An output that may bypass the caches.
};

/// What an elementwise micro-kernel works on: at least one row and one column of each operand.
struct Block {
  int64_t rows;
  int64_t cols;
  const Rows* operands;
};

/// real = (code - zero_point) * scale
struct Affine {
  float scale;
  int32_t zero_point;
};

}  // namespace lanewise::ukernels
