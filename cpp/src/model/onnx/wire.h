#pragma once

// Protocol Buffers' wire format, read in place. Every function throws Error for malformed bytes.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/errors.h"
#include "model/ir/network.h"

namespace lanewise::onnx {

/// Throws "[Model] expected ...", for a file that is not a valid model.
template <class... Parts>
[[noreturn, gnu::cold]] void bad_file(const Parts&... parts) {
  throw Error(invalid_value(model::kName, "expected ", parts...));
}

struct Field {
  enum class Wire : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

  /// Itself, if it was written so.
  const Field& as(Wire wanted) const;

  uint64_t number;
  Wire wire;
  uint64_t varint;
  /// Of any other kind.
  std::string_view bytes;
};

/// Takes a number, or a field, from the front of some bytes.
uint64_t take_varint(std::string_view& bytes);
Field take_field(std::string_view& bytes);

/// Fields that no one asks for are skipped.
class Message {
 public:
  Message() = default;
  explicit Message(std::string_view bytes) : bytes_(bytes) {}

  std::string_view bytes() const { return bytes_; }

  // NOLINTBEGIN(misc-no-recursion): the importer visits nested graphs, to a bounded depth.
  template <class Visit>
  void for_each_field(uint64_t number, const Visit& visit) const {
    for (std::string_view rest = bytes_; !rest.empty();) {
      if (const Field field = take_field(rest); field.number == number) visit(field);
    }
  }
  template <class Visit>
  void for_each_text(uint64_t number, const Visit& visit) const {
    for_each_field(number, [&](const Field& field) { visit(field.as(Field::Wire::kBytes).bytes); });
  }
  template <class Visit>
  void for_each_message(uint64_t number, const Visit& visit) const {
    for_each_text(number, [&](std::string_view text) { visit(Message(text)); });
  }
  // NOLINTEND(misc-no-recursion)
  /// Whether they are packed or not.
  template <class Visit>
  void for_each_integer(uint64_t number, const Visit& visit) const {
    for_each_field(number, [&](const Field& field) {
      if (field.wire == Field::Wire::kVarint) return visit(static_cast<int64_t>(field.varint));
      for (std::string_view rest = field.as(Field::Wire::kBytes).bytes; !rest.empty();)
        visit(static_cast<int64_t>(take_varint(rest)));
    });
  }
  /// The bytes of floats or doubles, in runs.
  template <class Visit>
  void for_each_run(uint64_t number, size_t size, const Visit& visit) const {
    for_each_field(number, [&](const Field& field) {
      const bool is_packed = field.wire == Field::Wire::kBytes && field.bytes.size() % size == 0;
      const Field::Wire single =
          size == sizeof(float) ? Field::Wire::kFixed32 : Field::Wire::kFixed64;
      visit(is_packed ? field.bytes : field.as(single).bytes);
    });
  }

  bool has(uint64_t number) const;
  // Of a field that is repeated, the last counts. One that is absent is zero or empty.
  int64_t integer(uint64_t number) const;
  float real(uint64_t number) const;
  std::string_view text(uint64_t number) const;
  /// Refuses a second one, which would have to be merged with the first.
  std::optional<Message> message(uint64_t number) const;

 private:
  std::string_view bytes_;
};

}  // namespace lanewise::onnx
