#pragma once

// Comparisons for every ISA without mask registers: a true lane has all its bits set.

#include "simd/isa/vec.h"

namespace lanewise::simd {
namespace {

/// One flag per lane of a vector whose lanes have `Bytes` bytes.
template <size_t Bytes>
struct LaneMask {
  friend LANEWISE_INLINE LaneMask operator&(LaneMask a, LaneMask b) { return {a.lanes & b.lanes}; }
  friend LANEWISE_INLINE LaneMask operator|(LaneMask a, LaneMask b) { return {a.lanes | b.lanes}; }
  friend LANEWISE_INLINE LaneMask operator^(LaneMask a, LaneMask b) { return {a.lanes ^ b.lanes}; }
  friend LANEWISE_INLINE LaneMask operator~(LaneMask a) { return {~a.lanes}; }

  Vec<Signed<Bytes>> lanes;
};

template <class T>
using Mask = LaneMask<sizeof(T)>;

template <class T>
LANEWISE_INLINE Mask<T> operator==(Vec<T> a, Vec<T> b) {
  return {Vec<Signed<sizeof(T)>>::from(a.raw == b.raw)};
}
template <class T>
LANEWISE_INLINE Mask<T> operator!=(Vec<T> a, Vec<T> b) {
  return {Vec<Signed<sizeof(T)>>::from(a.raw != b.raw)};
}
template <class T>
LANEWISE_INLINE Mask<T> operator<(Vec<T> a, Vec<T> b) {
  return {Vec<Signed<sizeof(T)>>::from(a.raw < b.raw)};
}
template <class T>
LANEWISE_INLINE Mask<T> operator<=(Vec<T> a, Vec<T> b) {
  return {Vec<Signed<sizeof(T)>>::from(a.raw <= b.raw)};
}

template <class T>
LANEWISE_INLINE Vec<T> keep_if(Mask<T> mask, Vec<T> v) {
  return as<T>(mask.lanes) & v;
}

}  // namespace
}  // namespace lanewise::simd
