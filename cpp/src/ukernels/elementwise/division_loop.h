#pragma once

// Integer // and % by one divisor for all elements, as a product with its reciprocal.

#include "simd/multiply_high.h"
#include "ukernels/elementwise/division.h"
#include "ukernels/elementwise/loop_table.h"
#include "ukernels/elementwise/shortcut.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

/// Divides unsigned integers by a divisor other than 0, by Granlund and Montgomery's method.
template <class U>
class Divider {
 public:
  LANEWISE_INLINE explicit Divider(U divisor) {
    using Wide = std::conditional_t<sizeof(U) == 8, __uint128_t, uint64_t>;
    const int bits = divisor == 1 ? 0 : 64 - __builtin_clzll(divisor - 1);
    factor_ = static_cast<U>(((((Wide{1} << bits) - divisor) << (8 * sizeof(U))) / divisor) + 1);
    is_one_ = divisor == 1;
    shift_ = divisor == 1 ? 0 : bits - 1;
  }

  LANEWISE_INLINE Vec<U> divide(Vec<U> a) const {
    if (is_one_) return a;
    const Vec<U> high = multiply_high(a, factor_);
    // The mean of the two, without overflow.
    return (high + ((a - high) >> 1)) >> shift_;
  }

 private:
  Vec<U> factor_;
  bool is_one_;
  int shift_;
};

/// With 16 bits of a reciprocal that is rounded down, (a + 1) times it has the exact quotient.
template <>
class Divider<uint8_t> {
 public:
  LANEWISE_INLINE explicit Divider(uint8_t divisor)
      : factor_(static_cast<uint16_t>(0xFFFF / divisor)) {}

  LANEWISE_INLINE Vec<uint8_t> divide(Vec<uint8_t> a) const {
    const Vec<uint16_t> pairs = as<uint16_t>(a);
    const Vec<uint16_t> even = multiply_high((pairs & 0xFF) + 1, factor_);
    const Vec<uint16_t> odd = multiply_high((pairs >> 8) + 1, factor_);
    return as<uint8_t>(even | (odd << 8));
  }

 private:
  Vec<uint16_t> factor_;
};

/// floor(a / b), given a divider by b's magnitude.
template <bool IsNegative, class T, class U>
LANEWISE_INLINE Vec<T> floored_quotient_by(Vec<T> a, const Divider<U>& divider) {
  if constexpr (std::is_signed_v<T>) {
    // Below zero, floor(a / b) is ~(~a / b). The minimum, negated, is right as an unsigned number.
    const Vec<T> flips = keep_if(IsNegative ? a > Vec<T>(0) : a < Vec<T>(0), Vec<T>(-1));
    return as<T>(divider.divide(as<U>((IsNegative ? -a : a) ^ flips))) ^ flips;
  } else {
    return divider.divide(a);
  }
}

template <class Functor, Op Which, class T>
struct DivisionLoop {
  static void run(const Span& span) {
    constexpr Loop kByElement = loop_for<Functor, Which, T>(std::make_index_sequence<2>());
    // Short spans are not worth the division that finds the reciprocal.
    if (span.splats != 0b10 || span.count < 2 * kStep) return kByElement(span);
    const T divisor = load_scalar<T>(span.inputs[1]);
    if (divisor == 0) return kByElement(span);
    const int64_t whole = span.count & -kStep;
    if (divisor > 0) {
      run_steps<false>(span, whole, divisor);
    } else if constexpr (std::is_signed_v<T>) {
      run_steps<true>(span, whole, divisor);
    }
    run_part<T, T>(kByElement, span, whole, span.count - whole);
  }

 private:
  static constexpr int64_t kStep = Vec<T>::kLanes;

  template <bool IsNegative>
  static LANEWISE_INLINE void run_steps(const Span& span, int64_t count, T divisor) {
    using U = std::make_unsigned_t<T>;
    const Divider<U> divider(static_cast<U>(IsNegative ? -divisor : divisor));
    const std::byte* in = span.inputs[0];
    std::byte* out = span.out;
#pragma GCC unroll 2
    for (size_t at = 0; at < count * sizeof(T); at += kVectorBytes) {
      const Vec<T> a = load<T>(in + at);
      const Vec<T> quotient = floored_quotient_by<IsNegative>(a, divider);
      store(out + at, Which == Op::kRemainder ? a - (quotient * divisor) : quotient);
    }
  }
};

template <size_t Slot = 1>
constexpr LoopTable with_division_loops(LoopTable table) {
  if constexpr (Slot < kNumericTypeSlots) {
    using T = ElementOf<static_cast<DataType>(Slot)>;
    if constexpr (std::is_integral_v<T>) {
      table.loops[static_cast<size_t>(Op::kFloorDivide)][Slot] =
          DivisionLoop<FloorDivide, Op::kFloorDivide, T>::run;
      table.loops[static_cast<size_t>(Op::kRemainder)][Slot] =
          DivisionLoop<Remainder, Op::kRemainder, T>::run;
    }
    return with_division_loops<Slot + 1>(table);
  } else {
    return table;
  }
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
