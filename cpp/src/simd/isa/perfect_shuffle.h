#pragma once

// Included after the ISA's own `zip_low` and `zip_high`.

#include "simd/isa/vec.h"

namespace lanewise::simd {
namespace {

/// Transposes a matrix of `Rows` rows that is laid out, in C order, across one block of each of
/// `Count` vectors; every block holds a matrix of its own. Both counts are powers of two.
///
/// Zipping the first half of the vectors with the second rotates the bits of every element's index
/// left by one, so log2(Rows) rounds move the row bits from the top to the bottom.
template <int Rows, class T, int Count>
LANEWISE_INLINE void transpose_blocks(Vec<T> (&vectors)[Count]) {
  if constexpr (Rows > 1) {
    Vec<T> zipped[Count];
    for (int i = 0; i < Count / 2; ++i) {
      zipped[2 * i] = zip_low(vectors[i], vectors[i + (Count / 2)]);
      zipped[(2 * i) + 1] = zip_high(vectors[i], vectors[i + (Count / 2)]);
    }
    for (int i = 0; i < Count; ++i) vectors[i] = zipped[i];
    transpose_blocks<Rows / 2>(vectors);
  }
}

}  // namespace
}  // namespace lanewise::simd
