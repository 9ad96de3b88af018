#pragma once

// Memory for weights, which live long and are read from end to end at every run. They lie side by
// side, and each gives its pages back to the system when it dies. Thread-safe.

#include <cstddef>
#include <memory>

namespace lanewise {

using WeightMemory = std::shared_ptr<std::byte>;

/// Smaller weights come from the heap, and are not worth giving back.
inline constexpr size_t kLargeWeightBytes = size_t{64} << 10;

/// 64-byte aligned and not cleared. Throws std::bad_alloc.
WeightMemory allocate_weights(size_t bytes);

/// Some of `whole`, which is lost when the part dies. So no two parts may overlap.
WeightMemory part_of(const WeightMemory& whole, size_t offset, size_t bytes);

}  // namespace lanewise
