#include "core/platform/environment.h"

#include <charconv>
#include <cstdlib>

#include "core/errors.h"

namespace lanewise {

std::optional<uint64_t> parse_count(std::string_view text) {
  if (!text.empty() && text.front() == '+') text.remove_prefix(1);
  uint64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  const size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpaces) + 1 - first);
}

std::optional<std::string_view> environment_text(const char* name) {
  const char* given = std::getenv(name);
  const std::string_view text = trimmed(given != nullptr ? given : "");
  if (text.empty()) return std::nullopt;
  return text;
}

std::optional<uint64_t> environment_count(const char* name, uint64_t lowest, uint64_t highest) {
  const auto text = environment_text(name);
  if (!text) return std::nullopt;
  const auto value = parse_count(*text);
  if (!value || *value < lowest || *value > highest) {
    throw Error(invalid_value(name, "expected a whole number from ", lowest, " to ", highest,
                              ", got '", *text, "'"));
  }
  return value;
}

}  // namespace lanewise
