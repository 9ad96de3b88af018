#include "model/onnx/wire.h"

#include <cstring>

namespace lanewise::onnx {
namespace {

[[noreturn]] void corrupt(const char* fault) {
  bad_file("an ONNX model, got a truncated or corrupt file: ", fault);
}

std::string_view take_bytes(std::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) corrupt("a field runs past the end of what holds it");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

}  // namespace

const Field& Field::as(Wire wanted) const {
  if (wire != wanted) corrupt("a field is of the wrong kind");
  return *this;
}

uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(take_bytes(bytes, 1)[0]);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  corrupt("a number is longer than ten bytes");
}

Field take_field(std::string_view& bytes) {
  const uint64_t tag = take_varint(bytes);
  Field field{tag >> 3, static_cast<Field::Wire>(tag & 7), 0, {}};
  if (field.number == 0) corrupt("a field has no number");
  switch (field.wire) {
    case Field::Wire::kVarint:
      field.varint = take_varint(bytes);
      return field;
    case Field::Wire::kBytes: {
      const uint64_t count = take_varint(bytes);
      field.bytes = take_bytes(bytes, count);
      return field;
    }
    case Field::Wire::kFixed32:
    case Field::Wire::kFixed64:
      field.bytes = take_bytes(bytes, field.wire == Field::Wire::kFixed32 ? 4 : 8);
      return field;
  }
  corrupt("a field is of no known kind");
}

bool Message::has(uint64_t number) const {
  bool is_found = false;
  for_each_field(number, [&is_found](const Field& /*field*/) { is_found = true; });
  return is_found;
}

int64_t Message::integer(uint64_t number) const {
  uint64_t value = 0;
  for_each_field(number,
                 [&value](const Field& field) { value = field.as(Field::Wire::kVarint).varint; });
  return static_cast<int64_t>(value);
}

float Message::real(uint64_t number) const {
  float value = 0;
  for_each_field(number, [&value](const Field& field) {
    std::memcpy(&value, field.as(Field::Wire::kFixed32).bytes.data(), sizeof(value));
  });
  return value;
}

std::string_view Message::text(uint64_t number) const {
  std::string_view last;
  for_each_text(number, [&last](std::string_view text) { last = text; });
  return last;
}

std::optional<Message> Message::message(uint64_t number) const {
  std::optional<Message> found;
  for_each_message(number, [&found](const Message& each) {
    if (found) corrupt("a part that may appear once appears twice");
    found = each;
  });
  return found;
}

}  // namespace lanewise::onnx
