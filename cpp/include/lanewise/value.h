#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "lanewise/data_type.h"
#include "lanewise/export.h"
#include "lanewise/itensor.h"
#include "lanewise/quantization_info.h"

namespace lanewise {

class Value;
using ValuePtr = std::shared_ptr<const Value>;
using ValuePtrList = std::vector<ValuePtr>;

/// An attribute or a constant. Immutable, so any number of primitives and threads may share one.
///
/// Values are equal if they have the same kind and the same bits: 1 is not 1.0, 0.0 is not -0.0,
/// and a NaN is itself.
class LANEWISE_API Value {
 public:
  enum class Kind { NONE, BOOL, INTEGER, FLOAT, STRING, DATA_TYPE, SEQUENCE, TENSOR };

  /// None, which built-in operators read as an attribute that is left out.
  Value() = default;
  /// A bool, an integer or a float. Throws Error for an integer that does not fit int64_t.
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  explicit Value(T number) {
    if constexpr (std::is_same_v<T, bool>) {
      data_ = number;
    } else if constexpr (std::is_floating_point_v<T>) {
      data_ = static_cast<double>(number);
    } else if constexpr (std::is_signed_v<T>) {
      data_ = static_cast<int64_t>(number);
    } else {
      data_ = to_signed(number);
    }
  }
  explicit Value(std::string text) : data_(std::move(text)) {}
  explicit Value(DataType type) : data_(type) {}
  /// Throws Error if an item is null.
  explicit Value(ValuePtrList items);
  template <class T>
  explicit Value(const std::vector<T>& items) : Value(list_of(items)) {}
  template <class T>
  explicit Value(const PerAxis<T>& items) : Value(list_of(items)) {}
  /// The sequence that built-in operators read as a quantization. `codes` is a quantized type, or
  /// the integer type of its codes. Throws Error if the quantization is empty.
  explicit Value(const QuantizationInfo& quantization, DataType codes = DataType::QASYMM8_SIGNED);
  /// Takes a dense copy. Throws Error if the tensor is not allocated.
  explicit Value(const ITensor& tensor);

  Value(const Value&) = default;
  Value& operator=(const Value&) = default;
  /// Reading a value that has been moved from throws Error, until another is assigned to it.
  Value(Value&& other) noexcept : data_(std::exchange(other.data_, MovedFrom())) {}
  Value& operator=(Value&& other) noexcept {
    data_ = std::exchange(other.data_, MovedFrom());
    return *this;
  }
  ~Value() = default;

  Kind kind() const {
    if (std::holds_alternative<MovedFrom>(data_)) throw_moved_from();
    return static_cast<Kind>(data_.index());
  }

  /// These throw Error for a value of another kind, except that an integer also reads as a float.
  bool as_bool() const;
  int64_t as_integer() const;
  double as_float() const;
  const std::string& as_string() const;
  DataType as_data_type() const;
  const ValuePtrList& as_sequence() const;
  /// Dense, in C order and aligned. Not to be written.
  const ITensor& as_tensor() const;

  /// "true", "1", "1.0", "relu", "float32", "(2, 3)" or "tensor(float32, (2, 3))".
  std::string ToString() const;
  size_t hash() const;
  bool operator==(const Value& other) const;
  bool operator!=(const Value& other) const { return !(*this == other); }

 private:
  using MovedFrom = std::nullptr_t;

  [[noreturn]] static void throw_moved_from();
  static int64_t to_signed(uint64_t number);
  template <class Items>
  static ValuePtrList list_of(const Items& items) {
    ValuePtrList list;
    list.reserve(items.size());
    for (const auto& item : items) list.push_back(std::make_shared<Value>(item));
    return list;
  }
  template <Kind kKind>
  const auto& get() const;

  // In the order of Kind.
  std::variant<std::monostate, bool, int64_t, double, std::string, DataType, ValuePtrList,
               std::shared_ptr<const ITensor>, MovedFrom>
      data_;
};

/// The name that messages use: "an integer", "a sequence" and so on.
LANEWISE_API const char* to_string(Value::Kind kind);

/// From anything that a Value is made of: `MakeValue(2)`, `MakeValue(TensorShape{2, -1})`.
template <class... Content>
ValuePtr MakeValue(Content&&... content) {
  return std::make_shared<Value>(std::forward<Content>(content)...);
}

}  // namespace lanewise
