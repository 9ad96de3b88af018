#pragma once

#include "kernels/conv/cpu_conv_kernel.h"
#include "model/lower/algebra.h"

namespace lanewise::model {

/// A scale and a zero point, which broadcast against what they describe. The latter may be absent.
struct Quantization {
  /// From inputs that are scalars, vectors along an axis of `x`, or tensors with one for each
  /// block.
  static Quantization along_axis(Symbol x, Symbol scale, Symbol zero_point, int64_t axis,
                                 int64_t block = 0);

  /// In the type of the scale.
  Symbol decode(Symbol codes) const;
  /// Rounds to even and saturates. Without a zero point the codes are of type `usual`.
  Symbol encode(Symbol x, DataType usual = DataType::U8) const;

  Symbol scale;
  Symbol zero_point;
};

/// Repeats each element along an axis `block` times, up to `extent`.
Symbol for_each_in_block(Symbol x, int64_t axis, int64_t block, int64_t extent);

/// 8-bit codes, with a zero point that may be absent.
struct Codes {
  Symbol values;
  Symbol zero_point;
};

// The exact int32 sums of the products of the codes, less their zero points.

/// A zero point may be one for each row of `a`, or for each column of `b`.
Symbol multiply_codes(const Codes& a, const Codes& b);
/// That of the weights may be one for each filter.
Symbol convolve_codes(const Codes& x, const Codes& weights, const ConvOptions& conv);

}  // namespace lanewise::model
