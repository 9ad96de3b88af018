#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace lanewise {

/// The whole of `text` as a decimal number.
std::optional<uint64_t> parse_count(std::string_view text);

/// An environment variable, unless it is unset or empty.
std::optional<std::string_view> environment_text(const char* name);

/// An environment variable as a number. Throws Error if it is set to anything out of range.
std::optional<uint64_t> environment_count(const char* name, uint64_t lowest, uint64_t highest);

}  // namespace lanewise
