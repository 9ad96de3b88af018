#pragma once

// Vec<T>, and the operators that need no help from an ISA: the compiler's vector types map each to
// one instruction where there is one. Integers wrap, since micro-kernels build with -fwrapv.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "simd/isa/lane_types.h"
#include "simd/isa/target.h"

namespace lanewise::simd {
// Internal linkage keeps the linker from sharing one ISA's copy of a function with another ISA.
namespace {

/// One register of lanes of type T.
template <class T>
struct Vec {
  using Lane = T;
  typedef T Raw __attribute__((vector_size(kVectorBytes)));  // NOLINT(modernize-use-using)
  static constexpr int kLanes = kVectorBytes / sizeof(T);

  Vec() = default;
  /// `value` in every lane. Subtracting zero, unlike adding it, keeps the sign of -0.
  LANEWISE_INLINE Vec(T value) : raw(value - Raw{}) {}  // NOLINT(*-explicit-constructor)

  /// The bits of any register of this width.
  template <class Register>
  static LANEWISE_INLINE Vec from(Register bits) {
    Vec result;
    result.raw = reinterpret_cast<Raw>(bits);
    return result;
  }

  friend LANEWISE_INLINE Vec operator+(Vec a, Vec b) { return from(a.raw + b.raw); }
  friend LANEWISE_INLINE Vec operator-(Vec a, Vec b) { return from(a.raw - b.raw); }
  friend LANEWISE_INLINE Vec operator*(Vec a, Vec b) { return from(a.raw * b.raw); }
  friend LANEWISE_INLINE Vec operator/(Vec a, Vec b) { return from(a.raw / b.raw); }
  friend LANEWISE_INLINE Vec operator-(Vec a) { return from(-a.raw); }

  // The bitwise operators take floats too.
  friend LANEWISE_INLINE Vec operator&(Vec a, Vec b) { return from(a.bits() & b.bits()); }
  friend LANEWISE_INLINE Vec operator|(Vec a, Vec b) { return from(a.bits() | b.bits()); }
  friend LANEWISE_INLINE Vec operator^(Vec a, Vec b) { return from(a.bits() ^ b.bits()); }
  friend LANEWISE_INLINE Vec operator~(Vec a) { return from(~a.bits()); }
  friend LANEWISE_INLINE Vec operator<<(Vec a, int count) { return from(a.raw << count); }
  friend LANEWISE_INLINE Vec operator>>(Vec a, int count) { return from(a.raw >> count); }

  LANEWISE_INLINE auto bits() const {
    return reinterpret_cast<typename Vec<Unsigned<sizeof(T)>>::Raw>(raw);
  }

  Raw raw;
};

/// The same bits as lanes of another type.
template <class To, class From>
LANEWISE_INLINE Vec<To> as(Vec<From> v) {
  return Vec<To>::from(v.raw);
}

/// A C cast of each lane to a type of the same size. Floats must be in the integer's range.
template <class To, class From>
LANEWISE_INLINE Vec<To> convert(Vec<From> v) {
  return Vec<To>::from(__builtin_convertvector(v.raw, typename Vec<To>::Raw));
}

template <class T>
LANEWISE_INLINE T load_scalar(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
LANEWISE_INLINE void store_scalar(void* to, T value) {
  std::memcpy(to, &value, sizeof(T));
}

/// A whole vector, at any alignment.
template <class T>
LANEWISE_INLINE Vec<T> load(const void* from) {
  return Vec<T>::from(load_scalar<typename Vec<T>::Raw>(from));
}

template <class T>
LANEWISE_INLINE void store(void* to, Vec<T> v) {
  // Not by memcpy, which GCC may route through general registers on AArch64.
  typedef T Unaligned  // NOLINT(modernize-use-using)
      __attribute__((vector_size(kVectorBytes), aligned(1), may_alias));
  *static_cast<Unaligned*>(to) = v.raw;
}

template <class Pattern, class T, size_t... Lane>
LANEWISE_INLINE Vec<T> shuffle(Vec<T> a, Vec<T> b, std::index_sequence<Lane...> /*lanes*/) {
  constexpr int kLanes = Vec<T>::kLanes;
#ifdef __clang__
  return Vec<T>::from(__builtin_shufflevector(a.raw, b.raw, Pattern::source(Lane, kLanes)...));
#else
  constexpr typename Vec<Signed<sizeof(T)>>::Raw kSources{Pattern::source(Lane, kLanes)...};
  return Vec<T>::from(__builtin_shuffle(a.raw, b.raw, kSources));
#endif
}

/// Lane i of the result is lane `Pattern::source(i, lanes)` of a followed by b.
template <class Pattern, class T>
LANEWISE_INLINE Vec<T> shuffle(Vec<T> a, Vec<T> b) {
  return shuffle<Pattern>(a, b, std::make_index_sequence<Vec<T>::kLanes>());
}

}  // namespace
}  // namespace lanewise::simd
