// Nearly every change of a file's bytes breaks a length, and gets no further than the wire format.
// So most mutations change one field, at any depth, and write the lengths around it again.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <random>

#include "model/onnx/fields.h"
#include "model/onnx/wire.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace lanewise::fuzz {
namespace {

using namespace onnx;
using Wire = Field::Wire;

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

enum class Kind { kValue, kOther, kModel, kGraph, kFunction, kNode, kAttribute, kTensor };

struct Target {
  Kind holder;
  uint64_t number;
  Kind kind;
  /// How often it is chosen, where a field that is not listed has 1.
  size_t weight;
};

// A changed name only gets a file refused. Numbers go on to the operators.
constexpr Target kTargets[] = {
    {Kind::kModel, ModelProto::kGraph, Kind::kGraph, 60},
    {Kind::kModel, ModelProto::kFunctions, Kind::kFunction, 60},
    {Kind::kModel, ModelProto::kOpsetImport, Kind::kOther, 3},
    {Kind::kGraph, GraphProto::kNode, Kind::kNode, 16},
    {Kind::kGraph, GraphProto::kInitializer, Kind::kTensor, 12},
    {Kind::kGraph, GraphProto::kInput, Kind::kOther, 8},
    {Kind::kFunction, FunctionProto::kNode, Kind::kNode, 8},
    {Kind::kNode, NodeProto::kAttribute, Kind::kAttribute, 12},
    {Kind::kNode, NodeProto::kOpType, Kind::kValue, 2},
    {Kind::kAttribute, AttributeProto::kG, Kind::kGraph, 20},
    {Kind::kAttribute, AttributeProto::kT, Kind::kTensor, 20},
    {Kind::kAttribute, AttributeProto::kF, Kind::kValue, 20},
    {Kind::kAttribute, AttributeProto::kI, Kind::kValue, 20},
    {Kind::kAttribute, AttributeProto::kInts, Kind::kValue, 20},
    {Kind::kTensor, TensorProto::kRawData, Kind::kValue, 20},
    // The type of a port, and its shape.
    {Kind::kOther, ValueInfoProto::kType, Kind::kOther, 10},
};

Target target_of(Kind holder, const OwnedField& field) {
  for (const Target& target : kTargets) {
    if (target.holder == holder && target.number == field.number) return target;
  }
  return {holder, field.number, Kind::kOther, 1};
}

std::string text_in(const Fields& fields, uint64_t number) {
  for (const OwnedField& field : fields) {
    if (field.number == number) return field.bytes;
  }
  return "";
}

/// Appends a graph whose first input becomes the first output of `graph`, and is no longer that.
void chain(Fields& graph, Fields next) {
  const auto port_name = [](const Fields& holder, uint64_t number) {
    return text_in(fields_in(text_in(holder, number)), ValueInfoProto::kName);
  };
  const std::string joint = port_name(graph, GraphProto::kOutput);
  const std::string joined =
      text_in(fields_in(text_in(next, GraphProto::kNode)), NodeProto::kInput);
  const std::string suffix = std::to_string(graph.size());
  const auto is_output = [](const OwnedField& field) {
    return field.number == GraphProto::kOutput;
  };
  graph.erase(std::remove_if(graph.begin(), graph.end(), is_output), graph.end());
  for (OwnedField& part : next) {
    if (part.wire != Wire::kBytes) continue;
    Fields fields = fields_in(part.bytes);
    const bool is_node = part.number == GraphProto::kNode;
    const uint64_t name = part.number == GraphProto::kInitializer ? +TensorProto::kName : 1;
    for (OwnedField& field : fields) {
      const bool is_name = field.number == name || (is_node && field.number == NodeProto::kOutput);
      if (!is_name || field.wire != Wire::kBytes || field.bytes.empty()) continue;
      field.bytes = is_node && field.bytes == joined ? joint : field.bytes + suffix;
    }
    part.bytes = bytes_of(fields);
    graph.push_back(std::move(part));
  }
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  size_t below(size_t count) { return random_() % count; }

  std::string changed(Fields fields, Kind kind) {
    std::vector<size_t> weights;
    for (const OwnedField& field : fields) weights.push_back(target_of(kind, field).weight);
    const auto field =
        fields.begin() + std::discrete_distribution<>(weights.begin(), weights.end())(random_);
    const Kind inner_kind = target_of(kind, *field).kind;
    // What was in such a field of an earlier file. An attribute stays with its operator.
    static std::map<std::tuple<Kind, uint64_t, size_t>, OwnedField> seen;
    const std::string type = kind == Kind::kNode && inner_kind == Kind::kAttribute
                                 ? text_in(fields, NodeProto::kOpType)
                                 : "";
    OwnedField& earlier =
        seen.try_emplace({kind, field->number % 64, std::hash<std::string>()(type) % 1024}, *field)
            .first->second;

    const bool holds_fields = field->wire == Wire::kBytes && inner_kind != Kind::kValue;
    Fields inner = holds_fields ? fields_in(field->bytes) : Fields();
    const size_t choice = below(inner.empty() ? 12 : 40);
    if (choice == 0) {
      fields.erase(field);
    } else if (choice == 1) {
      fields.push_back(std::exchange(earlier, *field));
    } else if (choice < 4) {
      std::swap(earlier, *field);
    } else if (inner.empty()) {
      change_value(*field);
    } else if (choice < 8 && inner_kind == Kind::kGraph) {
      chain(inner, fields_in(std::exchange(earlier, *field).bytes));
      field->bytes = bytes_of(inner);
    } else {
      field->bytes = changed(std::move(inner), inner_kind);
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
  const std::string bytes = mutator.changed(std::move(fields), Kind::kModel);
  if (bytes.size() > max_size) return size;
  std::copy(bytes.begin(), bytes.end(), data);
  return bytes.size();
}
