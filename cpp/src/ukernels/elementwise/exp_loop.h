#pragma once

// The loop of float32 `exp`, which checks the range of several vectors at once.

#include "simd/fold.h"
#include "simd/in_register.h"
#include "simd/math/exp.h"
#include "ukernels/elementwise/shortcut.h"
#include "ukernels/prefetch_ahead.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

/// The bits of `exp` where it is a normal number, which needs no clamp, and an integer addition to
/// scale it.
template <int Count>
LANEWISE_INLINE void exp_of_usual(Vec<float> (&x)[Count]) {
  // Odd, like exp's own, so that ties go the same way. Halving the polynomial makes up for the 1.
  constexpr float kRounder = Float<float>::kRounder + 1;
  ExpParts<float> parts[Count];
  for (int i = 0; i < Count; ++i) parts[i] = split_exp(x[i], kRounder);
  for (int i = 0; i < Count; ++i) {
    x[i] = as<float>(bits_of(lowered_exp(parts[i].remainder, 0.5F)) +
                     bits_of(power_of_two(parts[i].biased)));
  }
}

/// `General` takes any span.
template <Loop General>
void exp_floats(const Span& span) {
  constexpr int kCount = 4;
  constexpr int kLanes = Vec<float>::kLanes;
  constexpr int kStep = kCount * kLanes;
  constexpr float kLargestUsual = 87;
  if (span.splats != 0) return General(span);

  const std::byte* input = span.inputs[0];
  const RowWriter out(span.out, span.is_streaming);
  const int64_t whole = span.count & -int64_t{kStep};
  for (Whole at{0}; at.index < whole; at = at.skip(kStep)) {
    prefetch_ahead<kCount * kVectorBytes>(input + (at.index * sizeof(float)), kBusyLoopLead);
    Vec<float> x[kCount];
    for (int i = 0; i < kCount; ++i) x[i] = in_register(load<float>(input, at.skip(i * kLanes)));
    // As integers, magnitudes keep their order and NaN is above them.
    const Vec<int32_t> largest = combine_pairwise<Greatest, kCount>(
        [&x](int i) LANEWISE_INLINE_LAMBDA { return as<int32_t>(abs(x[i])); });
    if (rarely(largest > as<int32_t>(Vec<float>(kLargestUsual)))) {
#pragma GCC unroll 4
      for (int i = 0; i < kCount; ++i) x[i] = exp(x[i]);  // NOLINT(*-loop-convert): unrolled.
    } else {
      exp_of_usual(x);
    }
    for (int i = 0; i < kCount; ++i) out.write(at.skip(i * kLanes), x[i]);
  }
  run_part<float, float>(General, span, whole, span.count - whole);
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
