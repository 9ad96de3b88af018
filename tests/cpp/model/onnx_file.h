#pragma once

// Just enough of ONNX's format to write a test's model. Each function gives a field of a graph.

#include <cstdint>
#include <string>
#include <vector>

namespace lanewise::test::onnx_file {

inline std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}
inline std::string number(uint64_t field, uint64_t value) {
  return varint(field << 3) + varint(value);
}
inline std::string text(uint64_t field, const std::string& bytes) {
  return varint((field << 3) | 2) + varint(bytes.size()) + bytes;
}

/// Of no stated type.
inline std::string input(const std::string& name) { return text(11, text(1, name)); }
inline std::string output(const std::string& name) { return text(12, text(1, name)); }

/// `body` is that of a Loop.
inline std::string node(const std::string& type, const std::vector<std::string>& inputs,
                        const std::string& result, const std::string& body = "") {
  std::string fields = text(4, type) + text(2, result);
  for (const std::string& name : inputs) fields += text(1, name);
  if (!body.empty()) fields += text(5, text(1, "body") + number(20, 5) + text(6, body));
  return text(1, fields);
}

inline std::string initializer(const std::string& name, const std::vector<int64_t>& shape,
                               const std::vector<float>& values) {
  std::string fields = text(8, name) + number(2, 1);
  for (const int64_t extent : shape) fields += number(1, extent);
  const std::string raw(reinterpret_cast<const char*>(values.data()),
                        values.size() * sizeof(float));
  return text(5, fields + text(9, raw));
}

/// The whole file, of the fields of its graph.
inline std::string file_of(const std::string& graph) {
  return text(7, graph) + text(8, number(2, 21));
}

}  // namespace lanewise::test::onnx_file
