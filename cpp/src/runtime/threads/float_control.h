#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace lanewise {

/// A thread's rounding mode, flush-to-zero setting and exception masks.
using FloatControl = uint64_t;

#if defined(__x86_64__)

inline FloatControl get_float_control() {
  constexpr unsigned kStatusFlags = 0x3F;
  return _mm_getcsr() & ~kStatusFlags;
}
inline void set_float_control(FloatControl control) { _mm_setcsr(control); }

#elif defined(__aarch64__)

inline FloatControl get_float_control() {
  FloatControl control = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  return control;
}
inline void set_float_control(FloatControl control) {
  __asm__ volatile("msr fpcr, %0" : : "r"(control));
}

#else

inline FloatControl get_float_control() { return 0; }
inline void set_float_control(FloatControl /*control*/) {}

#endif

/// Makes this thread round as another does, for a scope, so that results do not depend on which
/// thread computed them.
class ScopedFloatControl {
 public:
  explicit ScopedFloatControl(FloatControl control)
      : saved_(get_float_control()), differs_(control != saved_) {
    if (differs_) set_float_control(control);
  }
  ScopedFloatControl(const ScopedFloatControl&) = delete;
  ScopedFloatControl& operator=(const ScopedFloatControl&) = delete;
  ~ScopedFloatControl() {
    if (differs_) set_float_control(saved_);
  }

 private:
  FloatControl saved_;
  bool differs_;
};

}  // namespace lanewise
