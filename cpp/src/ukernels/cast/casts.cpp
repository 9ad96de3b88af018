#include "ukernels/cast/casts.h"

#include "simd/convert/codecs.h"
#include "simd/convert/conversions.h"
#include "simd/elements.h"
#include "simd/in_register.h"
#include "simd/special.h"
#include "simd/tail.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

template <class T>
constexpr bool kIsHalf = kIs<T, Half> || kIs<T, BFloat16>;

// Each `read_*` gives one full vector from the elements of type From that start at `from`.

/// Reads lanes of `Size` bytes by calling `read` for vectors of wider lanes, and packing them.
template <size_t Size, class From, class Read>
LANEWISE_INLINE Vec<Unsigned<Size>> read_packed(const std::byte* from, Read read) {
  if constexpr (sizeof(typename decltype(read(from))::Lane) == Size) {
    return as<Unsigned<Size>>(read(from));
  } else if constexpr (Size == 1 && sizeof(typename decltype(read(from))::Lane) >= 4 && kIsX86) {
    // Without a shuffle of two vectors' bytes, it is quicker to make a saturating pack exact.
    const auto words = [&](int n) LANEWISE_INLINE_LAMBDA {
      const std::byte* part = from + (n * Vec<int32_t>::kLanes * sizeof(From));
      return as<int32_t>(read_packed<4, From>(part, read)) & 0xFF;
    };
    return pack_bytes_saturated<uint8_t>(words(0), words(1), words(2), words(3));
  } else {
    const std::byte* second = from + (kVectorBytes / Size / 2 * sizeof(From));
    return pack_wrapped<Unsigned<Size>>(read_packed<2 * Size, From>(from, read),
                                        read_packed<2 * Size, From>(second, read));
  }
}

/// From integers or bools that are no wider than `To`.
template <class To, class From>
LANEWISE_INLINE Vec<To> read_widened(const std::byte* from) {
  auto narrow = load_low<BitsOf<From>, Vec<To>::kLanes * sizeof(From)>(from);
  if constexpr (sizeof(To) == sizeof(From)) {
    return as<To>(kIs<From, Bool> ? fast_min(narrow, decltype(narrow)(1)) : narrow);
  } else {
    return widen<To>(kIs<From, Bool> ? fast_min(narrow, decltype(narrow)(1)) : narrow);
  }
}

template <class From>
LANEWISE_INLINE Vec<float> widen_half(Vec<uint16_t> bits) {
  return kIs<From, Half> ? half_to_float(bits) : bfloat16_to_float(bits);
}

/// With `ForNarrowing`, a result that is inexact rounds correctly to a narrower float later.
template <class From, bool ForNarrowing = false>
LANEWISE_INLINE Vec<double> read_doubles(const std::byte* from) {
  constexpr int kBytes = Vec<double>::kLanes * sizeof(From);
  if constexpr (kIs<From, double>) {
    return load<double>(from);
  } else if constexpr (kIs<From, float>) {
    return widen<double>(load_low<float, kBytes>(from));
  } else if constexpr (kIsHalf<From>) {
    return widen<double>(widen_half<From>(load_low<uint16_t, kBytes>(from)));
  } else if constexpr (kIs<From, int32_t> && kIsX86) {
    typedef From Narrow __attribute__((vector_size(kBytes)));  // NOLINT(modernize-use-using)
    return Vec<double>::from(__builtin_convertvector(load_scalar<Narrow>(from), Vec<double>::Raw));
  } else if constexpr (sizeof(From) < 8) {
    return small_integer_to_double(read_widened<int64_t, From>(from));
  } else {
    return ForNarrowing ? integer_to_odd_double(load<From>(from))
                        : integer_to_double(load<From>(from));
  }
}

template <class From, bool ForNarrowing = false>
LANEWISE_INLINE Vec<float> read_floats(const std::byte* from) {
  if constexpr (kIs<From, float>) {
    return load<float>(from);
  } else if constexpr (kIsHalf<From>) {
    return kIs<From, Half> ? load_halves(from) : load_bfloat16s(from);
  } else if constexpr (sizeof(From) < 4) {
    return convert<float>(read_widened<int32_t, From>(from));
  } else if constexpr (sizeof(From) == 4 && !ForNarrowing) {
    return convert<float>(load<From>(from));
  } else {
    if constexpr (std::is_integral_v<From> && sizeof(From) == 8 && !ForNarrowing) {
      // Most are exact as doubles, and so round only once.
      const Vec<uint64_t> low = load<uint64_t>(from);
      const Vec<uint64_t> high = load<uint64_t>(from + kVectorBytes);
      const Vec<uint64_t> offset = std::is_signed_v<From> ? uint64_t{1} << 50 : 0;
      if (all((((low + offset) | (high + offset)) >> 51) == Vec<uint64_t>(0)))
        return pack_floats(small_integer_to_double(low), small_integer_to_double(high));
    }
    const auto doubles = [from](int index) LANEWISE_INLINE_LAMBDA {
      const auto v = read_doubles<From, true>(from + (index * Vec<double>::kLanes * sizeof(From)));
      // Thirteen bits are enough for either half type, and exact even as a subnormal float.
      return ForNarrowing ? round_to_odd<40>(v) : v;
    };
    return pack_floats(doubles(0), doubles(1));
  }
}

template <class To, class From, bool Saturates>
LANEWISE_INLINE Vec<To> read_from_integers(const std::byte* from) {
  return as<To>(
      read_packed<sizeof(To), From>(from, [](const std::byte* part) LANEWISE_INLINE_LAMBDA {
        constexpr size_t kSize = sizeof(To) > sizeof(From) ? sizeof(To) : sizeof(From);
        using Wide = std::conditional_t<std::is_signed_v<From>, Signed<kSize>, Unsigned<kSize>>;
        const Vec<Wide> wide = read_widened<Wide, From>(part);
        return Saturates ? saturate<To>(wide) : wide;
      }));
}

template <class To, int Count>
LANEWISE_INLINE Vec<To> pack_words(const Vec<int32_t> (&words)[Count]) {
  if constexpr (Count == 1) return as<To>(words[0]);
  if constexpr (Count == 2) return pack_saturated<To>(words[0], words[1]);
  if constexpr (Count == 4) return pack_bytes_saturated<To>(words[0], words[1], words[2], words[3]);
}

template <class To, class From>
LANEWISE_INLINE Vec<To> read_from_floats(const std::byte* from) {
  const auto doubles = [from](int index) LANEWISE_INLINE_LAMBDA {
    return read_doubles<From>(from + (index * Vec<double>::kLanes * sizeof(From)));
  };
  if constexpr (sizeof(To) == 8) {
    return as<To>(truncate_saturated<To>(doubles(0)));
  } else if constexpr (kIs<To, uint32_t> && kIs<From, double>) {
    return pack_wrapped<To>(truncate_saturated<To>(doubles(0)), truncate_saturated<To>(doubles(1)));
  } else {
    constexpr int kCount = 4 / sizeof(To);
    Vec<int32_t> words[kCount];
    if constexpr (std::is_floating_point_v<From> && !kIs<To, uint32_t> && kIsX86) {
      // There, NaN and whatever is out of int32's range give its lowest value, and so show.
      for (int n = 0; n < kCount; ++n) {
        words[n] = kIs<From, float> ? truncate_to_int(load<float>(from + (n * kVectorBytes)))
                                    : pack_truncated(doubles(2 * n), doubles((2 * n) + 1));
      }
      Vec<int32_t> least = words[0];
      for (int n = 1; n < kCount; ++n) least = fast_min(least, words[n]);
      if (__builtin_expect(!any(least == Vec<int32_t>(INT32_MIN)), 1)) return pack_words<To>(words);
    }
#pragma GCC unroll 4
    for (int n = 0; n < kCount; ++n) {
      if constexpr (kIs<From, double>) {
        words[n] =
            pack_truncated(clamp_for<To>(doubles(2 * n)), clamp_for<To>(doubles((2 * n) + 1)));
      } else {
        words[n] = truncate_for_pack<To>(
            read_floats<From>(from + (n * Vec<float>::kLanes * sizeof(From))));
      }
    }
    return pack_words<To>(words);
  }
}

template <class From>
LANEWISE_INLINE Vec<uint8_t> read_bools(const std::byte* from) {
  return read_packed<1, From>(from, [](const std::byte* part) LANEWISE_INLINE_LAMBDA {
    using V = Vec<BitsOf<From>>;
    V value = load<BitsOf<From>>(part);
    if constexpr (kIsHalf<From>) value = value << 1;  // Either zero is false.
    return keep_if(value != V(0), Vec<Unsigned<sizeof(From)>>(1));
  });
}

/// The elements in a step.
template <class To>
constexpr int kStep = kIs<To, Half> ? HalfCodec::kLanes : kVectorBytes / sizeof(To);

template <class To, class From, bool Saturates>
LANEWISE_INLINE auto read_step(const std::byte* from) {
  if constexpr (kIs<To, Bool>) return read_bools<From>(from);
  if constexpr (std::is_integral_v<To>) {
    if constexpr (std::is_integral_v<From> || kIs<From, Bool>) {
      return read_from_integers<To, From, Saturates>(from);
    } else {
      return read_from_floats<To, From>(from);
    }
  }
  if constexpr (kIs<To, float>) return read_floats<From>(from);
  if constexpr (kIs<To, double>) return read_doubles<From>(from);
  if constexpr (kIs<To, Half>) return float_to_half(read_floats<From, true>(from));
  if constexpr (kIs<To, BFloat16>) {
    const std::byte* second = from + (Vec<float>::kLanes * sizeof(From));
    return BFloat16Codec().encode({{in_register(read_floats<From, true>(from)),
                                    in_register(read_floats<From, true>(second))}});
  }
}

/// The elements from `done` to `count`, which are fewer than a step.
__attribute__((noinline)) void cast_tail(Cast cast, int64_t step, const std::byte* from,
                                         int64_t from_size, std::byte* to, int64_t to_size,
                                         int64_t done, int64_t count) {
  if (done > 0 && from != to) {
    return cast(from + ((count - step) * from_size), to + ((count - step) * to_size), step);
  }
  PaddedStep source;
  PaddedStep result;
  source.fill(from + (done * from_size), (count - done) * from_size, step * from_size);
  cast(source.bytes, result.bytes, step);
  result.drain(to + (done * to_size), (count - done) * to_size);
}

template <class From, class To, bool Saturates = false>
void cast(const std::byte* from, std::byte* to, int64_t count) {
  // A loop of so few instructions as one of these has is limited by its own jump.
  constexpr bool kIsBrief = sizeof(To) > sizeof(From) || (kIs<From, float> && kIsHalf<To>) ||
                            (kIs<From, double> && kIs<To, float>) || kIs<From, Bool>;
  constexpr bool kTruncates =
      std::is_integral_v<To> && !std::is_integral_v<From> && !kIs<From, Bool>;
  constexpr int kSteps = kIsBrief && !kTruncates ? 2 : 1;
  constexpr int kLanes = kSteps * kStep<To>;
  int64_t index = 0;
  for (; index + kLanes <= count; index += kLanes) {
    for (int step = 0; step < kSteps; ++step) {
      const Whole at{index + (step * kStep<To>)};
      store_first<kStep<To>>(to, at,
                             read_step<To, From, Saturates>(from + (at.index * sizeof(From))));
    }
  }
  if (index == count) return;
  cast_tail(cast<From, To, Saturates>, kLanes, from, sizeof(From), to, sizeof(To), index, count);
}

template <size_t Size>
void move(const std::byte* from, std::byte* to, int64_t count) {
  std::memmove(to, from, count * Size);
}

/// Casts that give the same bits share a loop.
template <class From, class To, bool Saturates>
constexpr Cast pick() {
  constexpr bool kBetweenIntegers = std::is_integral_v<From> && std::is_integral_v<To>;
  if constexpr (kIs<From, To> && !kIs<To, Bool>) {
    return move<sizeof(To)>;
  } else if constexpr (kBetweenIntegers && Saturates) {
    return cast<From, To, true>;
  } else if constexpr (kBetweenIntegers && sizeof(From) == sizeof(To)) {
    return move<sizeof(To)>;
  } else if constexpr (std::is_integral_v<To> && (kBetweenIntegers || kIs<From, Bool>)) {
    using Source = std::conditional_t<(sizeof(From) > sizeof(To)), Unsigned<sizeof(From)>, From>;
    return cast<Source, Unsigned<sizeof(To)>>;
  } else if constexpr (std::is_integral_v<From> && kIs<To, Bool>) {
    return cast<Unsigned<sizeof(From)>, Bool>;
  } else {
    return cast<From, To>;
  }
}

template <size_t From, size_t To>
constexpr void add_pair(CastTable& table) {
  using Source = ElementOf<static_cast<DataType>(From)>;
  using Target = ElementOf<static_cast<DataType>(To)>;
  table.wrapping[From][To] = pick<Source, Target, false>();
  table.saturating[From][To] = pick<Source, Target, true>();
}

constexpr size_t kTypes = kNumericTypeSlots - 1;

template <size_t... Pair>
constexpr CastTable make_table(std::index_sequence<Pair...> /*pairs*/) {
  CastTable table{};
  (add_pair<1 + (Pair / kTypes), 1 + (Pair % kTypes)>(table), ...);
  return table;
}

}  // namespace

constexpr CastTable casts = make_table(std::make_index_sequence<kTypes * kTypes>());

}  // namespace lanewise::ukernels::LANEWISE_TARGET
