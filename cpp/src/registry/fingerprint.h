#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lanewise/primitive.h"
#include "lanewise/tensor_desc.h"

namespace lanewise {

/// The attributes in the order of their names.
std::vector<const AttrMap::value_type*> sorted(const AttrMap& attrs);

/// Writes things as bytes that are the same only if the things are. Past `limit` bytes it stops
/// growing, and then tells nothing for certain, but is still good as a hash.
class Fingerprint {
 public:
  static constexpr size_t kEnoughToHash = 4096;

  explicit Fingerprint(size_t limit) : limit_(limit) { bytes_.reserve(kUsualSize); }

  void add_number(uint64_t number) { append(&number, sizeof(number)); }
  void add_text(std::string_view text) { add_bytes(text.data(), text.size()); }
  void add(const Value& value);
  void add(const AttrMap& attrs);
  /// With the values, if it has any.
  void add(const TensorDesc& desc);

  bool is_complete() const { return is_complete_; }
  const std::string& bytes() const { return bytes_; }

 private:
  static constexpr size_t kUsualSize = 256;

  bool has_room_for(size_t size);
  void append(const void* data, size_t size);
  void add_bytes(const void* data, size_t size);
  void add_elements(const ITensor& tensor);

  std::string bytes_;
  size_t limit_;
  bool is_complete_ = true;
};

}  // namespace lanewise
