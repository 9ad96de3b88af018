#include "lanewise/value.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <iterator>
#include <limits>

#include "core/errors.h"
#include "core/list_text.h"
#include "core/tensor/quantization.h"
#include "registry/dense.h"
#include "registry/desc_checks.h"
#include "registry/fingerprint.h"

namespace lanewise {
namespace {

constexpr const char* kValue = "Value";

uint64_t bits_of(double number) {
  uint64_t bits = 0;
  std::memcpy(&bits, &number, sizeof(bits));
  return bits;
}

bool are_same_tensor(const ITensor& a, const ITensor& b) {
  return &a == &b || (TensorDesc(*a.info()) == TensorDesc(*b.info()) &&
                      std::memcmp(a.buffer(), b.buffer(), a.info()->total_size()) == 0);
}

// NOLINTNEXTLINE(misc-no-recursion): sequences nest.
bool are_same_sequence(const ValuePtrList& a, const ValuePtrList& b) {
  bool are_same = a.size() == b.size();
  for (size_t i = 0; are_same && i < a.size(); ++i) are_same = *a[i] == *b[i];
  return are_same;
}

std::string float_text(double number) {
  const std::string text = number_text(number);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

}  // namespace

const char* to_string(Value::Kind kind) {
  static constexpr const char* kNames[] = {"none",     "a bool",      "an integer", "a float",
                                           "a string", "a data type", "a sequence", "a tensor"};
  const auto index = static_cast<size_t>(kind);
  return kNames[index < std::size(kNames) ? index : 0];
}

Value::Value(ValuePtrList items) {
  if (std::find(items.begin(), items.end(), nullptr) != items.end()) {
    throw Error(invalid_value(kValue, "expected a value for each item of a sequence, got null"));
  }
  data_ = std::move(items);
}

Value::Value(const QuantizationInfo& quantization, DataType codes) {
  if (quantization.empty()) throw Error(invalid_value(kValue, "expected a scale, got none"));
  const ValuePtr type = MakeValue(storage_type(codes));
  if (const auto axis = quantization.axis()) {
    data_ = ValuePtrList{MakeValue(quantization.scale()), MakeValue(quantization.offset()), type,
                         MakeValue(*axis)};
  } else {
    data_ =
        ValuePtrList{MakeValue(quantization.scale()[0]), MakeValue(quantization.offset()[0]), type};
  }
}

Value::Value(const ITensor& tensor) {
  check_allocated(kValue, {"argument", 0}, &tensor).throw_if_error();
  data_ = std::make_shared<Tensor>(dense_copy(tensor));
}

void Value::throw_moved_from() {
  throw Error(runtime_error(kValue, "expected a value, got one that has been moved from"));
}

int64_t Value::to_signed(uint64_t number) {
  if (number > static_cast<uint64_t>(std::numeric_limits<int64_t>::max())) {
    throw Error(invalid_value(kValue, "expected an integer that fits int64, got ", number));
  }
  return static_cast<int64_t>(number);
}

template <Value::Kind kKind>
const auto& Value::get() const {
  if (kind() != kKind) throw Error(invalid_type(kValue, "expected ", kKind, ", got ", kind()));
  return std::get<static_cast<size_t>(kKind)>(data_);
}

bool Value::as_bool() const { return get<Kind::BOOL>(); }
int64_t Value::as_integer() const { return get<Kind::INTEGER>(); }
double Value::as_float() const {
  return kind() == Kind::INTEGER ? static_cast<double>(as_integer()) : get<Kind::FLOAT>();
}
const std::string& Value::as_string() const { return get<Kind::STRING>(); }
DataType Value::as_data_type() const { return get<Kind::DATA_TYPE>(); }
const ValuePtrList& Value::as_sequence() const { return get<Kind::SEQUENCE>(); }
const ITensor& Value::as_tensor() const { return *get<Kind::TENSOR>(); }

// NOLINTNEXTLINE(misc-no-recursion): sequences nest.
std::string Value::ToString() const {
  switch (kind()) {
    case Kind::BOOL:
      return as_bool() ? "true" : "false";
    case Kind::INTEGER:
      return text_of(as_integer());
    case Kind::FLOAT:
      return float_text(as_float());
    case Kind::STRING:
      return as_string();
    case Kind::DATA_TYPE:
      return to_string(as_data_type());
    case Kind::SEQUENCE:
      return tuple_text(as_sequence(), std::mem_fn(&Value::ToString));
    case Kind::TENSOR: {
      const ITensorInfo& info = *as_tensor().info();
      return "tensor(" + text_of(info.data_type()) + ", " + text_of(info.tensor_shape()) + ")";
    }
    default:
      return "none";
  }
}

size_t Value::hash() const {
  Fingerprint fingerprint(Fingerprint::kEnoughToHash);
  fingerprint.add(*this);
  return std::hash<std::string>()(fingerprint.bytes());
}

// NOLINTNEXTLINE(misc-no-recursion): sequences nest.
bool Value::operator==(const Value& other) const {
  if (kind() != other.kind()) return false;
  switch (kind()) {
    case Kind::FLOAT:
      return bits_of(as_float()) == bits_of(other.as_float());
    case Kind::SEQUENCE:
      return are_same_sequence(as_sequence(), other.as_sequence());
    case Kind::TENSOR:
      return are_same_tensor(as_tensor(), other.as_tensor());
    default:
      return data_ == other.data_;
  }
}

}  // namespace lanewise
