#include "core/environment.h"

#include <charconv>
#include <cstdlib>

#include "core/errors.h"

namespace lanewise {

std::optional<uint64_t> parse_count(std::string_view text) {
  uint64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<std::string_view> environment_text(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return std::nullopt;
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
