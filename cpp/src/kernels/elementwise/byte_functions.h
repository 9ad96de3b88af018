#pragma once

// A term that depends on one 8-bit input has 256 values. So it can be looked up, or computed in any
// cheaper way that is seen to give those values.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/elementwise/program.h"

namespace lanewise {

constexpr int64_t kByteCodes = 256;

/// The 8-bit input of a term, if all else that it depends on is constant or has a loop to run.
std::optional<uint8_t> byte_source_of(const Program& program, uint8_t term);
/// For a term that has a byte source: its value at each code, read as unsigned.
std::vector<std::byte> values_by_code(const Program& program, uint8_t term);

/// Whether each output has a byte source, and lookups would be faster over `total` elements.
bool gains_by_tables(const Program& program, int64_t total);
/// Makes each output a lookup, if that gains.
void tabulate(Program& program, int64_t total);

}  // namespace lanewise
