#pragma once

// The values of every numeric type, and the casts between them, from their definitions.

#include <vector>

#include "lanewise/convert_policy.h"
#include "support/array.h"
#include "support/random.h"

namespace lanewise::test {

/// Holds any 64-bit integer and any double exactly.
using Number = long double;
using Numbers = std::vector<Number>;

inline constexpr std::initializer_list<DataType> kNumericTypes = {
    DataType::BOOL,     DataType::U8,  DataType::S8,  DataType::U16, DataType::S16,
    DataType::U32,      DataType::S32, DataType::U64, DataType::S64, DataType::F16,
    DataType::BFLOAT16, DataType::F32, DataType::F64};

/// The ends of the finite range. A quantized type counts as its codes, here and below.
Number lowest(DataType type);
Number highest(DataType type);
/// The distance between a type's values at x.
Number ulp(Number x, DataType type);

/// Rounds once to a float type; truncates and saturates to an integer type.
Number converted(Number x, DataType type);
/// The low bits, as an integer type reads them.
Number wrapped(uint64_t bits, DataType type);
Number reference_cast(Number x, DataType from, DataType to, ConvertPolicy policy);

/// The first `kCoreSpecials` matter most: zeros, ones, the ends of the range and NaN.
Numbers special_numbers(DataType type);
inline constexpr size_t kCoreSpecials = 10;
/// Of any magnitude, and often a modest one.
Number random_number(Random& random, DataType type);
/// Appends the type's value at x, and the one on either side.
void append_around(Numbers& numbers, Number x, DataType type);

Bytes bytes_of(const Numbers& numbers, DataType type);
/// As `bytes_of`, but true is any byte but zero.
Bytes input_bytes_of(const Numbers& numbers, DataType type);
/// A bool reads as its byte.
Numbers numbers_of(const Bytes& bytes, DataType type);

}  // namespace lanewise::test
