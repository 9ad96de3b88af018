#pragma once

#include "model/lower/emitter.h"

namespace lanewise::model {

/// As `matmul`. Large weights that a half type holds exactly are packed in that type.
Symbol multiply_weights(Symbol a, Symbol b);

/// Weights of `bits` each, in blocks along k that share a scale and a zero point.
struct BlockedWeights {
  /// The floats that they stand for, as (k, columns).
  Symbol values(int64_t depth) const;

  int bits;
  /// Bytes of (columns, blocks, bytes). The low bits of a byte come first.
  Symbol codes;
  /// Of (columns, blocks). Without zero points, the middle code stands for zero.
  Symbol scales;
  Symbol zero_points;
};

Symbol multiply_weights(Symbol a, const BlockedWeights& weights);

/// The 2, 4 or 8-bit codes in the bytes of the last axis, each as a byte.
Symbol unpacked_codes(Symbol bytes, int bits);

}  // namespace lanewise::model
