#pragma once

namespace lanewise::test {

/// Bochs 2.7 rounds a tie away from zero in vcvtps2ph, where processors round it to even. When
/// this is set, so does the reference.
inline bool float16_ties_go_away = false;

}  // namespace lanewise::test
