#include "model/onnx/tensors.h"

#include <charconv>
#include <cstring>

#include "model/ir/printable.h"
#include "model/onnx/fields.h"

namespace lanewise::onnx {
namespace {

struct ElementType {
  const char* name;
  DataType type = DataType::UNKNOWN;
};

// By their numbers.
constexpr ElementType kElementTypes[] = {
    {"undefined"},
    {"float", DataType::F32},
    {"uint8", DataType::U8},
    {"int8", DataType::S8},
    {"uint16", DataType::U16},
    {"int16", DataType::S16},
    {"int32", DataType::S32},
    {"int64", DataType::S64},
    {"string"},
    {"bool", DataType::BOOL},
    {"float16", DataType::F16},
    {"double", DataType::F64},
    {"uint32", DataType::U32},
    {"uint64", DataType::U64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", DataType::BFLOAT16},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4"},
    {"int4"},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
};

constexpr int64_t kUint4 = 21;
constexpr int64_t kInt4 = 22;

bool is_listed(int64_t code) { return static_cast<uint64_t>(code) < std::size(kElementTypes); }

/// The field that holds a type's elements when they are not raw.
unsigned typed_field_of(DataType type) {
  if (type == DataType::F32) return TensorProto::kFloatData;
  if (type == DataType::F64) return TensorProto::kDoubleData;
  if (type == DataType::S64) return TensorProto::kInt64Data;
  const bool is_wide_unsigned = type == DataType::U32 || type == DataType::U64;
  return is_wide_unsigned ? TensorProto::kUint64Data : TensorProto::kInt32Data;
}

class TensorReader {
 public:
  explicit TensorReader(const Message& tensor) : tensor_(tensor) {
    TensorShape shape;
    int64_t count = 1;
    tensor.for_each_integer(TensorProto::kDims, [&](int64_t extent) {
      if (shape.size() == max_rank) refuse("at most 16 axes");
      if (extent < 0 || __builtin_mul_overflow(count, std::max<int64_t>(extent, 1), &count) ||
          count >> 56 != 0)
        refuse("extents from 0 up, and fewer than 2^56 elements");
      shape.push_back(extent);
    });
    if (tensor.has(TensorProto::kSegment)) refuse("all the elements, not a segment,");
    widened_.init(shape, DataType::S8);
    code_ = tensor.integer(TensorProto::kDataType);
    info_ = has_nibbles(code_) ? TensorInfo({(widened_.num_elements() + 1) / 2}, DataType::U8)
                               : TensorInfo(shape, type_from(code_));
  }

  model::ConstantPtr read(ModelFiles& files) const {
    WeightMemory stored = read_stored(files);
    if (!has_nibbles(code_))
      return std::make_shared<graph::ConstantTensor>(info_, std::move(stored));
    const int sign = code_ == kInt4 ? 8 : 0;
    return model::make_constant(widened_.tensor_shape(), DataType::S8, [&](std::byte* to) {
      for (int64_t i = 0, count = widened_.num_elements(); i < count; ++i) {
        const int nibble = (std::to_integer<int>(stored.get()[i / 2]) >> (i % 2 * 4)) & 15;
        to[i] = static_cast<std::byte>((nibble ^ sign) - sign);
      }
    });
  }

 private:
  WeightMemory read_stored(ModelFiles& files) const {
    WeightMemory memory;
    if (tensor_.integer(TensorProto::kDataLocation) != 0) {
      memory = read_external(files);
    } else if (const std::string_view raw = tensor_.text(TensorProto::kRawData); !raw.empty()) {
      check_bytes(raw.size());
      memory = files.keep(raw);
    } else {
      // Counted first, so that a shape alone takes no memory.
      size_t bytes = 0;
      for_each_typed([&bytes](std::string_view part) { bytes += part.size(); });
      check_bytes(bytes);
      memory = allocate_weights(bytes);
      for_each_typed([next = reinterpret_cast<char*>(memory.get())](std::string_view part) mutable {
        next = std::copy(part.begin(), part.end(), next);
      });
    }
    return memory;
  }

  [[noreturn]] void refuse(const std::string& wanted, const std::string& got = "") const {
    bad_file(wanted, " in tensor ", model::in_quotes(tensor_.text(TensorProto::kName)),
             got.empty() ? "" : ", got " + got);
  }

  void check_bytes(uint64_t bytes) const {
    if (bytes != info_.total_size())
      refuse(text_of(info_.total_size()) + " bytes of " + text_of(TensorDesc(info_)),
             text_of(bytes));
  }

  /// Visits the bytes of the elements, in order.
  template <class Visit>
  void for_each_typed(Visit visit) const {
    const unsigned field = typed_field_of(info_.data_type());
    const auto pass_on = [&visit](std::string_view part) { visit(part); };
    if (field == TensorProto::kFloatData || field == TensorProto::kDoubleData)
      return tensor_.for_each_run(field, info_.element_size(), pass_on);
    // The low bytes come first. Those of a half type are its bits.
    tensor_.for_each_integer(field, [&](int64_t value) {
      pass_on({reinterpret_cast<const char*>(&value), info_.element_size()});
    });
  }

  uint64_t number_in(std::string_view text) const {
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size())
      refuse("a count of bytes for the external data", model::in_quotes(text));
    return number;
  }

  WeightMemory read_external(ModelFiles& files) const {
    std::string_view location;
    uint64_t offset = 0;
    tensor_.for_each_message(TensorProto::kExternalData, [&](const Message& entry) {
      const std::string_view key = entry.text(EntryProto::kKey);
      const std::string_view value = entry.text(EntryProto::kValue);
      if (key == "location") location = value;
      if (key == "offset") offset = number_in(value);
      // Some writers give a length of 0 for the rest of the file.
      if (key == "length" && number_in(value) != 0) check_bytes(number_in(value));
    });
    return files.read_external(location, offset, info_.total_size(), has_nibbles(code_));
  }

  Message tensor_;
  int64_t code_;
  /// As it is stored, and as nibbles are kept.
  TensorInfo info_;
  TensorInfo widened_;
};

}  // namespace

DataType type_from(int64_t code) {
  return is_listed(code) ? kElementTypes[code].type : DataType::UNKNOWN;
}

bool has_nibbles(int64_t code) { return code == kUint4 || code == kInt4; }

std::string type_name(int64_t code) {
  return is_listed(code) ? kElementTypes[code].name : "number " + text_of(code);
}

model::ConstantPtr read_tensor(const Message& tensor, ModelFiles& files) {
  return TensorReader(tensor).read(files);
}

ModelPort read_port(const Message& info, std::string& lacking) {
  ModelPort port{std::string(info.text(ValueInfoProto::kName)), {}, {}};
  const Message type = info.message(ValueInfoProto::kType).value_or(Message());
  for (const auto& [field, name] : {std::pair{TypeProto::kSequence, "sequence"},
                                    {TypeProto::kMap, "map"},
                                    {TypeProto::kSparseTensor, "sparse tensor"},
                                    {TypeProto::kOptional, "optional"}}) {
    if (type.has(field)) lacking = name;
  }
  const Message tensor = type.message(TypeProto::kTensor).value_or(Message());
  const int64_t code = tensor.integer(TypeProto::Tensor::kElemType);
  port.desc.data_type = type_from(code);
  if (code != 0 && port.desc.data_type == DataType::UNKNOWN) lacking = type_name(code);
  const std::optional<Message> shape = tensor.message(TypeProto::Tensor::kShape);
  if (!shape) return port;
  port.desc.shape.emplace();
  shape->for_each_message(ShapeProto::kDim, [&](const Message& axis) {
    if (port.extent_names.size() == max_rank)
      bad_file("at most 16 axes in ", model::in_quotes(port.name));
    const bool is_given = axis.has(ShapeProto::Dimension::kValue);
    port.desc.shape->push_back(std::max(is_given ? axis.integer(ShapeProto::Dimension::kValue) : -1,
                                        TensorDesc::kUnknown));
    port.extent_names.emplace_back(axis.text(ShapeProto::Dimension::kParam));
  });
  return port;
}

}  // namespace lanewise::onnx
