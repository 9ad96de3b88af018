#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/cpu_info.h"
#include "lanewise/tensor_pack.h"

namespace lanewise {

/// AddMulAdd's scratch memory, where constant vectors wait in the form of coefficients.h.
class PreparedCoefficients {
 public:
  static size_t size_for(int64_t channels, DataType type);

  /// Finds it in a pack. Throws Error if it is too small, or overlaps another tensor.
  PreparedCoefficients(const ITensorPack& tensors, int64_t channels, DataType type);

  /// False if the pack has none.
  explicit operator bool() const { return data_ != nullptr; }
  void fill(const ITensor& mul, const ITensor& add, Isa isa) const;
  /// Throws Error unless `fill` has been called on this memory.
  void check_filled() const;

  std::byte* mul() const { return data_; }
  std::byte* add() const { return data_ + vector_bytes(); }

 private:
  size_t vector_bytes() const { return channels_ * data_size_from_type(type_); }

  std::byte* data_ = nullptr;
  int64_t channels_;
  DataType type_;
};

}  // namespace lanewise
