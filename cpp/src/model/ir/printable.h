#pragma once

// A file's names may hold any bytes, and messages end up on terminals.

#include <cstddef>
#include <string>
#include <string_view>

#include "core/internal.h"

namespace lanewise::model {

/// Valid UTF-8 on one line, with escapes for control characters, for those that turn the direction
/// of text, and for stray bytes. Text past `limit` bytes is cut short.
LANEWISE_INTERNAL std::string printable(std::string_view text, size_t limit = 200);

inline std::string in_quotes(std::string_view text) { return "'" + printable(text) + "'"; }

}  // namespace lanewise::model
