#include "support/numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "support/emulator.h"
#include "support/reference.h"

namespace lanewise::test {
namespace {

static_assert(std::numeric_limits<Number>::digits >= 64);

struct FloatFormat {
  int fraction_bits;
  int highest_exponent;
  double highest;
};

FloatFormat format_of(DataType type) {
  if (type == DataType::F16) return {10, 15, 0x1.FFCp15};
  if (type == DataType::BFLOAT16) return {7, 127, 0x1.FEp127};
  if (type == DataType::F32) return {23, 127, std::numeric_limits<float>::max()};
  return {52, 1023, std::numeric_limits<double>::max()};
}

bool has_sign(DataType type) {
  return type == DataType::S8 || type == DataType::S16 || type == DataType::S32 ||
         type == DataType::S64 || type == DataType::QASYMM8_SIGNED ||
         type == DataType::QASYMM16_SIGNED;
}

int unused_bits(DataType type) { return 64 - (8 * static_cast<int>(data_size_from_type(type))); }

uint64_t bits_of(Number whole) {
  return whole < 0 ? static_cast<int64_t>(whole) : static_cast<uint64_t>(whole);
}

}  // namespace

Number highest(DataType type) {
  if (is_data_type_float(type)) return format_of(type).highest;
  if (type == DataType::BOOL) return 1;
  return UINT64_MAX >> (unused_bits(type) + (has_sign(type) ? 1 : 0));
}

Number lowest(DataType type) {
  if (is_data_type_float(type)) return -highest(type);
  return has_sign(type) ? -highest(type) - 1 : 0;
}

Number ulp(Number x, DataType type) {
  if (!is_data_type_float(type)) return 1;
  const FloatFormat format = format_of(type);
  const int exponent =
      std::clamp(std::ilogb(x), 1 - format.highest_exponent, format.highest_exponent);
  return std::ldexp(1.0, exponent - format.fraction_bits);
}

Number converted(Number x, DataType type) {
  if (type == DataType::BOOL) return x != 0 ? 1 : 0;
  if (type == DataType::F64) return static_cast<double>(x);
  if (type == DataType::F32) return static_cast<float>(x);
  if (!is_data_type_float(type)) {
    // An integer has no -0.
    return std::isnan(x) ? 0 : std::trunc(std::clamp(x, lowest(type), highest(type))) + 0;
  }
  if (!std::isfinite(x)) return x;
  const Number unit = ulp(x, type);
  const bool goes_away = type == DataType::F16 && float16_ties_go_away;
  const Number nearest = unit * (goes_away ? std::round(x / unit) : std::rint(x / unit));
  return std::abs(nearest) > highest(type) ? nearest * INFINITY : nearest;
}

Number wrapped(uint64_t bits, DataType type) {
  const int unused = unused_bits(type);
  if (has_sign(type)) return static_cast<int64_t>(bits << unused) >> unused;
  return bits << unused >> unused;
}

Number reference_cast(Number x, DataType from, DataType to, ConvertPolicy policy) {
  if (uint32_loses_last_bit && from == DataType::U32 && to == DataType::F32 && x >= 0x1p31)
    x = bits_of(x) & ~uint64_t{1};
  const bool wraps = policy == ConvertPolicy::WRAP && !is_data_type_float(from) &&
                     !is_data_type_float(to) && to != DataType::BOOL;
  return wraps ? wrapped(bits_of(x), to) : converted(x, to);
}

Numbers special_numbers(DataType type) {
  const Number top = highest(type);
  const Number tiny = ulp(0, type);
  Numbers numbers = {0, 1, -1, 3, top, lowest(type)};
  if (is_data_type_float(type)) {
    const Number normal = tiny / ulp(1, type);
    numbers.insert(numbers.end(), {-0.0, INFINITY, -INFINITY, NAN, -NAN});
    // Ties, the last fractions, and where exponentials overflow and underflow.
    for (const Number x : Numbers{tiny, normal, normal - tiny, 0.5, 0.5 - ulp(0.25, type), 1.5, 2,
                                  2.5, (0.5 / ulp(1, type)) + 0.5, (1 / ulp(1, type)) + 1, M_PI,
                                  std::log(top), std::log(tiny), std::log2(top), 1e10}) {
      numbers.insert(numbers.end(), {x, -x});
    }
  } else {
    const Number width = 64 - unused_bits(type);
    numbers.insert(numbers.end(), {top - 1, (top + 1) / 2, width - 1, width, lowest(type) + 1, 2,
                                   -2, -3, std::sqrt(top), std::sqrt(top) + 1, -std::sqrt(top)});
  }
  for (Number& x : numbers) x = converted(x, type);
  return numbers;
}

Number random_number(Random& random, DataType type) {
  if (type == DataType::BOOL) return random.between(0, 1);
  if (!is_data_type_float(type)) {
    const auto bits = static_cast<int64_t>(random.bits());
    const int shift = unused_bits(type);
    return wrapped(random.one_in(2) ? bits : bits >> random.between(shift, 63), type);
  }
  const int most = format_of(type).highest_exponent;
  const int64_t exponent = random.one_in(4)   ? random.between(-most - 8, most)
                           : random.one_in(3) ? random.between(-20, 66)
                                              : random.between(-2, 4);
  return converted(std::ldexp(random.real(-2, 2), static_cast<int>(exponent)), type);
}

void append_around(Numbers& numbers, Number x, DataType type) {
  const Number middle = converted(x, type);
  // Just below a power of two, values are twice as close.
  const Number below = ulp(middle - (ulp(middle, type) / 2), type);
  const Number above = ulp(middle + (ulp(middle, type) / 2), type);
  numbers.insert(numbers.end(),
                 {converted(middle - below, type), middle, converted(middle + above, type)});
}

Bytes bytes_of(const Numbers& numbers, DataType type) {
  if (is_data_type_float(type))
    return encode(TensorInfo({}, type), Values(numbers.begin(), numbers.end()));
  const size_t size = data_size_from_type(type);
  Bytes bytes(numbers.size() * size);
  for (size_t i = 0; i < numbers.size(); ++i) {
    const uint64_t bits = bits_of(numbers[i]);
    std::memcpy(&bytes[i * size], &bits, size);
  }
  return bytes;
}

Bytes input_bytes_of(const Numbers& numbers, DataType type) {
  Bytes bytes = bytes_of(numbers, type);
  if (type != DataType::BOOL) return bytes;
  Random random(std::count(bytes.begin(), bytes.end(), 0));
  for (uint8_t& byte : bytes) byte *= random.pick({1, 2, 0x80, 0xFF});
  return bytes;
}

Numbers numbers_of(const Bytes& bytes, DataType type) {
  const TensorInfo info({}, type);
  const size_t size = info.element_size();
  Numbers numbers(bytes.size() / size);
  for (size_t i = 0; i < numbers.size(); ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[i * size], size);
    numbers[i] = is_data_type_float(type) ? decode(info, &bytes[i * size]) : wrapped(bits, type);
  }
  return numbers;
}

}  // namespace lanewise::test
