#pragma once

// An ISA whose vectors are values of a jit::Trace. Running a function on them records it, so
// generated code does just what the compiled function does. simd.h describes the interface, of
// which this has the part that stays within lanes.

#include <cstdlib>
#include <cstring>

#include "jit/ir/trace.h"
#include "simd/isa/lane_types.h"
#include "simd/isa/target.h"

namespace lanewise::simd {
namespace {

using jit::Instruction;
using jit::kNoValue;
using jit::Opcode;
using jit::Value;

// These hold for every target of the architecture that the library is built for.
constexpr bool kHasFma = true;
constexpr bool kMinMaxAreIeee = !kIsX86;

/// What this thread records into. Operators have no other way to reach it.
thread_local jit::Trace* trace = nullptr;
/// The mask of the lanes that hold columns in a partial step, for the function that is running.
thread_local Value lanes_in_use = kNoValue;

template <class T>
bool target_has(Opcode op) {
  return trace->target().has(op, data_type_of<T>());
}

template <class T>
Value emit(Opcode op, Value a, Value b = kNoValue, Value c = kNoValue) {
  return trace->add(Instruction(op, data_type_of<T>(), a, b, c));
}

template <class T>
Value emit_with(Opcode op, Value a, int immediate) {
  return trace->add(Instruction(op, data_type_of<T>(), a).with(immediate));
}

template <class T>
struct Vec {
  using Lane = T;
  static constexpr int kLanes = 1;

  struct Raw {
    friend Raw operator<<(Raw a, Raw b) { return {emit<T>(Opcode::kShiftLeftBy, a.id, b.id)}; }
    friend Raw operator>>(Raw a, Raw b) {
      if (target_has<T>(Opcode::kShiftRightBy)) return {emit<T>(Opcode::kShiftRightBy, a.id, b.id)};
      return a << (-from(b)).raw;
    }
    /// Only rare paths go lane by lane, and `any` keeps a recording off those.
    T& operator[](int /*lane*/) const { std::abort(); }

    Value id;
  };

  Vec() = default;
  Vec(T value) {  // NOLINT(*-explicit-constructor)
    uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof(value));
    raw.id = trace->literal(data_type_of<T>(), bits);
  }

  static Vec of(Value id) { return from({id}); }
  static Vec from(Raw handle) {
    Vec result;
    result.raw = handle;
    return result;
  }
  Value id() const { return raw.id; }

  friend Vec operator+(Vec a, Vec b) { return of(emit<T>(Opcode::kAdd, a.id(), b.id())); }
  friend Vec operator-(Vec a, Vec b) { return of(emit<T>(Opcode::kSubtract, a.id(), b.id())); }
  friend Vec operator*(Vec a, Vec b) { return of(emit<T>(Opcode::kMultiply, a.id(), b.id())); }
  friend Vec operator/(Vec a, Vec b) { return of(emit<T>(Opcode::kDivide, a.id(), b.id())); }
  friend Vec operator-(Vec a) { return std::is_integral_v<T> ? Vec(0) - a : a ^ Vec(-T{0}); }

  friend Vec operator&(Vec a, Vec b) { return of(emit<uint32_t>(Opcode::kAnd, a.id(), b.id())); }
  friend Vec operator|(Vec a, Vec b) { return of(emit<uint32_t>(Opcode::kOr, a.id(), b.id())); }
  friend Vec operator^(Vec a, Vec b) { return of(emit<uint32_t>(Opcode::kXor, a.id(), b.id())); }
  friend Vec operator~(Vec a) { return a ^ of(Vec<int32_t>(-1).id()); }
  friend Vec operator<<(Vec a, int count) {
    return of(emit_with<T>(Opcode::kShiftLeft, a.id(), count));
  }
  friend Vec operator>>(Vec a, int count) {
    return of(emit_with<T>(Opcode::kShiftRight, a.id(), count));
  }

  Raw raw;
};

template <class To, class From>
Vec<To> as(Vec<From> v) {
  return Vec<To>::of(v.id());
}

template <class To, class From>
Vec<To> convert(Vec<From> v) {
  static_assert((kIs<To, float> && kIs<From, int32_t>) || (kIs<To, int32_t> && kIs<From, float>));
  return Vec<To>::of(emit<From>(kIs<To, float> ? Opcode::kToFloat : Opcode::kTruncate, v.id()));
}

/// A bitwise opcode on masks, in whichever registers hold them.
inline Value mask_logic(Opcode op, Value a, Value b) {
  return trace->target().has_masks() ? emit<bool>(op, a, b) : emit<uint32_t>(op, a, b);
}

/// Inverting one is free, since its users swap their roles instead.
template <size_t Bytes>
struct LaneMask {
  friend LaneMask operator~(LaneMask a) { return {a.id, !a.is_inverted}; }
  friend LaneMask operator&(LaneMask a, LaneMask b) {
    if (a.is_inverted && b.is_inverted) return {mask_logic(Opcode::kOr, a.id, b.id), true};
    if (b.is_inverted) return {mask_logic(Opcode::kAndNot, b.id, a.id)};
    return {mask_logic(a.is_inverted ? Opcode::kAndNot : Opcode::kAnd, a.id, b.id)};
  }
  friend LaneMask operator|(LaneMask a, LaneMask b) { return ~(~a & ~b); }
  friend LaneMask operator^(LaneMask a, LaneMask b) {
    return {mask_logic(Opcode::kXor, a.id, b.id), a.is_inverted != b.is_inverted};
  }

  Value id;
  bool is_inverted = false;
};

template <class T>
using Mask = LaneMask<sizeof(T)>;

template <class T>
Mask<T> operator==(Vec<T> a, Vec<T> b) {
  return {emit<T>(Opcode::kEqual, a.id(), b.id())};
}
template <class T>
Mask<T> operator!=(Vec<T> a, Vec<T> b) {
  return ~(a == b);
}
template <class T>
Mask<T> operator<(Vec<T> a, Vec<T> b) {
  if constexpr (std::is_unsigned_v<T>) {
    if (!target_has<T>(Opcode::kLess)) {
      const Vec<T> top_bit = T{1} << ((8 * sizeof(T)) - 1);
      return as<Signed<sizeof(T)>>(a ^ top_bit) < as<Signed<sizeof(T)>>(b ^ top_bit);
    }
  }
  return {emit<T>(Opcode::kLess, a.id(), b.id())};
}
template <class T>
Mask<T> operator<=(Vec<T> a, Vec<T> b) {
  if (!target_has<T>(Opcode::kLessEqual)) return ~(b < a);
  return {emit<T>(Opcode::kLessEqual, a.id(), b.id())};
}

template <class T>
Vec<T> select(Mask<T> mask, Vec<T> a, Vec<T> b) {
  const Value if_set = mask.is_inverted ? b.id() : a.id();
  const Value if_clear = mask.is_inverted ? a.id() : b.id();
  return Vec<T>::of(emit<T>(Opcode::kSelect, mask.id, if_set, if_clear));
}

template <class T>
Vec<T> keep_if(Mask<T> mask, Vec<T> v) {
  if (!trace->target().has_masks())
    return Vec<T>::of(
        mask_logic(mask.is_inverted ? Opcode::kAndNot : Opcode::kAnd, mask.id, v.id()));
  if (mask.is_inverted) return select(mask, v, Vec<T>(0));
  return Vec<T>::of(emit<T>(Opcode::kKeep, mask.id, v.id()));
}

/// Records an exit from the loop, and answers for the code that runs if that is not taken.
template <size_t Bytes>
bool any(LaneMask<Bytes> mask) {
  const Vec<Unsigned<Bytes>> zero = 0;
  const auto every_lane = zero == zero;  // NOLINT(misc-redundant-expression)
  const Value whole = mask.is_inverted ? (mask & every_lane).id : mask.id;
  const Value partial = (mask & LaneMask<Bytes>{lanes_in_use}).id;
  const Value set = trace->add(
      Instruction(Opcode::kIfTail, DataType::BOOL, partial, whole).in(jit::Section::kStep));
  trace->add(Instruction(Opcode::kExitIf, DataType::BOOL, set).to(jit::Label::kExit));
  return false;
}

template <class T>
Vec<T> fast_min(Vec<T> a, Vec<T> b) {
  if (!target_has<T>(Opcode::kMin)) return select(a < b, a, b);
  return Vec<T>::of(emit<T>(Opcode::kMin, a.id(), b.id()));
}

template <class T>
Vec<T> fast_max(Vec<T> a, Vec<T> b) {
  if (!target_has<T>(Opcode::kMax)) return select(b < a, a, b);
  return Vec<T>::of(emit<T>(Opcode::kMax, a.id(), b.id()));
}

template <class T>
Vec<T> mul_add(Vec<T> a, Vec<T> b, Vec<T> c) {
  return Vec<T>::of(emit<T>(Opcode::kMulAdd, a.id(), b.id(), c.id()));
}

template <class T>
Vec<T> sqrt(Vec<T> v) {
  return Vec<T>::of(emit<T>(Opcode::kSqrt, v.id()));
}

template <Rounding Mode, class T>
Vec<T> round(Vec<T> v) {
  return Vec<T>::of(emit_with<T>(Opcode::kRound, v.id(), static_cast<int>(Mode)));
}

inline Vec<int32_t> round_to_int(Vec<float> v) {
  return Vec<int32_t>::of(emit<float>(Opcode::kRoundToInt, v.id()));
}

template <class To, class From>
Vec<To> widen(Vec<From> v) {
  static_assert(sizeof(From) == 4 && sizeof(To) == 8);
  return Vec<To>::of(emit<From>(Opcode::kWiden, v.id()));
}

/// Leaves the upper half unspecified, which `widen` does not read.
template <class T>
Vec<T> swap_halves(Vec<T> v) {
  return Vec<T>::of(emit_with<uint32_t>(Opcode::kUpperHalf, v.id(), trace->target().vector_bytes));
}

template <class To, class From>
Vec<To> pack_wrapped(Vec<From> a, Vec<From> b) {
  static_assert(sizeof(From) == 8 && sizeof(To) == 4);
  const Value low = emit<To>(Opcode::kNarrow, a.id());
  return Vec<To>::of(emit<uint32_t>(Opcode::kJoin, low, emit<To>(Opcode::kNarrow, b.id())));
}

inline Vec<float> pack_floats(Vec<double> a, Vec<double> b) { return pack_wrapped<float>(a, b); }

}  // namespace
}  // namespace lanewise::simd
