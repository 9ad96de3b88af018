#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/internal.h"
#include "ukernels/take/take.h"

namespace lanewise {

/// Where the bytes of a dense mask are not zero. It reads the mask once, so the count and the
/// positions agree even if another thread changes it.
class LANEWISE_INTERNAL MaskPositions {
 public:
  MaskPositions(const std::byte* mask, int64_t size);

  int64_t count() const { return packed_.flags_set; }
  /// Writes `count()` positions, in ascending order.
  void write(int64_t* positions) const;

 private:
  std::unique_ptr<ukernels::MaskWord[]> words_;
  ukernels::PackedMask packed_;
};

}  // namespace lanewise
