#include "model/ir/printable.h"

#include <cstdint>

namespace lanewise::model {
namespace {

bool is_control(uint32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x61C || code == 0x200E ||
         code == 0x200F || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

/// The bytes of the first character, or 0 if it is malformed or a control character.
size_t printable_prefix(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return is_control(lead) ? 0 : 1;
  const size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < size) return 0;
  uint32_t code = lead & (0x7FU >> size);
  for (size_t i = 1; i < size; ++i) {
    if ((text[i] & 0xC0) != 0x80) return 0;
    code = (code << 6) | (text[i] & 0x3F);
  }
  constexpr uint32_t kLeastOfSize[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_valid = code >= kLeastOfSize[size] && code <= 0x10FFFF && code >> 11 != 0x1B;
  return is_valid && !is_control(code) ? size : 0;
}

}  // namespace

std::string printable(std::string_view text, size_t limit) {
  constexpr const char* kDigits = "0123456789abcdef";
  std::string shown;
  while (!text.empty() && shown.size() < limit) {
    const size_t size = printable_prefix(text);
    const auto byte = static_cast<uint8_t>(text[0]);
    size > 0 ? shown.append(text.substr(0, size))
             : shown.append({'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]});
    text.remove_prefix(size > 0 ? size : 1);
  }
  return text.empty() ? shown : shown + "...";
}

}  // namespace lanewise::model
