#pragma once

namespace lanewise::test {

/// Bochs 2.7 rounds a tie away from zero in vcvtps2ph, where processors round it to even. When
/// this is set, so does the reference.
inline bool float16_ties_go_away = false;

/// Its vcvtudq2ps ignores the last bit of a number of 2^31 or more, and so breaks a false tie.
inline bool uint32_loses_last_bit = false;

/// Its x87 logarithm and arctangent are less accurate than a double, so long double is no help.
inline bool x87_is_rough = false;

}  // namespace lanewise::test
