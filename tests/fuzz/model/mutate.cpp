// Nearly every change of a file's bytes breaks a length, and gets no further than the wire format.
// So most mutations change one field, at any depth, and write the lengths around it again.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <random>

#include "model/onnx/wire.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace lanewise::fuzz {
namespace {

using Wire = onnx::Field::Wire;

struct OwnedField {
  uint64_t number;
  Wire wire;
  uint64_t varint;
  std::string bytes;
};

using Fields = std::vector<OwnedField>;

/// Empty for bytes that are not a message.
Fields fields_in(std::string_view bytes) try {
  Fields fields;
  while (!bytes.empty()) {
    const onnx::Field field = onnx::take_field(bytes);
    fields.push_back({field.number, field.wire, field.varint, std::string(field.bytes)});
  }
  return fields;
} catch (const Error&) {
  return {};
}

std::string bytes_of(const Fields& fields) {
  std::string bytes;
  const auto put = [&bytes](uint64_t number) {
    for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
    bytes += static_cast<char>(number);
  };
  for (const OwnedField& field : fields) {
    put((field.number << 3) | static_cast<uint64_t>(field.wire));
    if (field.wire == Wire::kVarint) put(field.varint);
    if (field.wire == Wire::kBytes) put(field.bytes.size());
    bytes += field.bytes;
  }
  return bytes;
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  size_t below(size_t count) { return random_() % count; }

  /// `place` stands for the numbers of the fields that lead to this message.
  std::string changed(Fields fields, uint64_t place) {
    // The larger of two, since the graph is one field among several small ones.
    const auto field =
        std::max(fields.begin() + below(fields.size()), fields.begin() + below(fields.size()),
                 [](auto a, auto b) { return a->bytes.size() < b->bytes.size(); });
    // What was in such a place in earlier files: their nodes, attributes, types and tensors.
    static std::map<uint64_t, OwnedField> seen;
    const uint64_t inner_place = ((place * 31) + field->number) % 4093;
    OwnedField& earlier = seen.try_emplace(inner_place, *field).first->second;

    Fields inner = field->wire == Wire::kBytes ? fields_in(field->bytes) : Fields();
    const size_t choice = below(inner.empty() ? 8 : 40);
    if (choice == 0) {
      fields.erase(field);
    } else if (choice == 1) {
      fields.push_back(std::exchange(earlier, *field));
    } else if (choice < 4) {
      std::swap(earlier, *field);
    } else if (!inner.empty()) {
      field->bytes = changed(std::move(inner), inner_place);
    } else {
      change_value(*field);
    }
    return bytes_of(fields);
  }

 private:
  uint64_t edge_integer() {
    const uint64_t size = below(4) > 0 ? below(7) : (uint64_t{1} << below(64)) - below(2);
    return below(4) > 0 ? size : -size;
  }

  template <class T>
  void overwrite_one(std::string& bytes, T value) {
    std::memcpy(&bytes[below(bytes.size() / sizeof(T)) * sizeof(T)], &value, sizeof(T));
  }

  void change_value(OwnedField& field) {
    std::string& bytes = field.bytes;
    const size_t size = bytes.size();
    if (field.wire == Wire::kVarint) {
      field.varint = edge_integer();
    } else if (size > 0 && size % 8 == 0 && below(3) > 0) {
      overwrite_one(bytes, edge_integer());
    } else if (field.wire != Wire::kBytes || (size > 0 && size % 4 == 0 && below(3) > 0)) {
      const auto whole = static_cast<float>(static_cast<int64_t>(edge_integer()));
      const float edges[] = {whole, whole, 1 / (whole + 0.5F), INFINITY, -INFINITY, NAN};
      overwrite_one(bytes, edges[below(std::size(edges))]);
    } else {
      bytes.resize(size + 4);
      bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, size + 4));
    }
  }

  std::mt19937 random_;
};

}  // namespace
}  // namespace lanewise::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  using namespace lanewise::fuzz;
  Mutator mutator(seed);
  Fields fields = fields_in({reinterpret_cast<const char*>(data), size});
  if (fields.empty() || mutator.below(16) == 0) return LLVMFuzzerMutate(data, size, max_size);
  const std::string bytes = mutator.changed(std::move(fields), 0);
  if (bytes.size() > max_size) return size;
  std::copy(bytes.begin(), bytes.end(), data);
  return bytes.size();
}
