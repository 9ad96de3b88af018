#pragma once

#include <cstddef>
#include <optional>

#include "ukernels/elementwise/lookup.h"

namespace lanewise {

/// A line that gives every one of a table's 256 bytes, if there is one. Requantizing has one, and
/// so does a change of brightness and contrast.
std::optional<ukernels::Line> fit_line(const std::byte* table, bool has_signed_codes,
                                       bool has_signed_entries);

}  // namespace lanewise
