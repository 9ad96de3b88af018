#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace lanewise {

/// The whole of `text` as a decimal number, which may have a plus sign.
std::optional<uint64_t> parse_count(std::string_view text);

/// `text` without the white space at its ends.
std::string_view trimmed(std::string_view text);

/// An environment variable, trimmed, unless it is unset or blank.
std::optional<std::string_view> environment_text(const char* name);

/// An environment variable as a number. Throws Error if it is set to anything out of range.
std::optional<uint64_t> environment_count(const char* name, uint64_t lowest, uint64_t highest);

}  // namespace lanewise
