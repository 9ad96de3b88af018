#include "model/onnx/value_reader.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "model/ir/printable.h"
#include "model/onnx/fields.h"

namespace lanewise::onnx {
namespace {

using AttributeKind = AttributeProto::Type;

AttributeKind kind_of(const Message& attribute) {
  return static_cast<AttributeKind>(
      std::clamp<int64_t>(attribute.integer(AttributeProto::kType), 0, INT8_MAX));
}

std::vector<float> floats_in(const Message& attribute) {
  std::vector<float> floats;
  attribute.for_each_run(AttributeProto::kFloats, sizeof(float), [&floats](std::string_view run) {
    floats.resize(floats.size() + (run.size() / sizeof(float)));
    std::copy_backward(run.begin(), run.end(),
                       reinterpret_cast<char*>(floats.data() + floats.size()));
  });
  return floats;
}

template <class T>
model::ConstantPtr scalar_constant(T value) {
  return model::constant_from(&value, data_type_of<T>(), {}, data_type_of<T>());
}

template <class T>
model::ConstantPtr vector_constant(const std::vector<T>& items) {
  return model::constant_from(items.data(), data_type_of<T>(), {static_cast<int64_t>(items.size())},
                              data_type_of<T>());
}

}  // namespace

model::ConstantPtr ValueReader::tensor(const Message& message,
                                       const std::function<std::string()>& where) {
  const int64_t code = message.integer(TensorProto::kDataType);
  if (type_from(code) == DataType::UNKNOWN) {
    lacks_.add("type " + type_name(code), where());
    return nullptr;
  }
  return tensor(message);
}

model::ConstantPtr ValueReader::tensor(const Message& message) {
  model::ConstantPtr& known = constants_[message.bytes().data()];
  if (!known) known = read_tensor(message, files_);
  return known;
}

model::ConstantPtr ValueReader::tensor_in(const Message& attribute, const model::ModelNode& node) {
  return tensor(attribute.message(AttributeProto::kT).value_or(Message()),
                [&node] { return node.label(); });
}

ValuePtr ValueReader::attribute(std::string_view name, const Message& message,
                                const model::ModelNode& node) {
  ValuePtrList items;
  const auto add = [&](auto item) {
    limits_.count_items();
    items.push_back(MakeValue(std::move(item)));
  };
  switch (kind_of(message)) {
    case AttributeKind::kFloat:
      return MakeValue(message.real(AttributeProto::kF));
    case AttributeKind::kInt:
      return MakeValue(message.integer(AttributeProto::kI));
    case AttributeKind::kString:
      return MakeValue(std::string(message.text(AttributeProto::kS)));
    case AttributeKind::kTensor: {
      const model::ConstantPtr value = tensor_in(message, node);
      if (!value) return nullptr;
      // Each node gets a copy, and any number of them may name the same external data.
      const size_t bytes = value->info().total_size();
      limits_.count_inlined(bytes - std::min(bytes, message.bytes().size()));
      return MakeValue(*value->values());
    }
    case AttributeKind::kFloats:
      for (const float item : floats_in(message)) add(item);
      break;
    case AttributeKind::kInts:
      message.for_each_integer(AttributeProto::kInts, add);
      break;
    case AttributeKind::kStrings:
      message.for_each_text(AttributeProto::kStrings,
                            [&](std::string_view text) { add(std::string(text)); });
      break;
    default:
      lacks_.add_attribute(name, node, ", which is not a number, a text, a tensor or a list,");
      return nullptr;
  }
  return MakeValue(std::move(items));
}

model::ConstantPtr ValueReader::constant(std::string_view name, const Message& message,
                                         const model::ModelNode& node) {
  const auto is = [&](std::string_view wanted, AttributeKind kind) {
    if (name == wanted && kind_of(message) != kind)
      bad_file("a value of the kind that attribute ", std::string(name), " names, in ",
               node.label());
    return name == wanted;
  };
  if (is("value", AttributeKind::kTensor)) return tensor_in(message, node);
  if (is("value_float", AttributeKind::kFloat))
    return scalar_constant(message.real(AttributeProto::kF));
  if (is("value_int", AttributeKind::kInt))
    return scalar_constant(message.integer(AttributeProto::kI));
  const bool has_floats = is("value_floats", AttributeKind::kFloats);
  if (!has_floats && !is("value_ints", AttributeKind::kInts)) return nullptr;

  model::ConstantPtr& known = constants_[message.bytes().data()];
  if (known) return known;
  if (has_floats) return known = vector_constant(floats_in(message));
  std::vector<int64_t> ints;
  message.for_each_integer(AttributeProto::kInts, [&ints](int64_t item) { ints.push_back(item); });
  return known = vector_constant(ints);
}

}  // namespace lanewise::onnx
