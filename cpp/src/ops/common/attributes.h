#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lanewise/activation_layer_info.h"
#include "lanewise/primitive.h"
#include "lanewise/status.h"
#include "lanewise/tensor_desc.h"

namespace lanewise {

/// Reads a built-in's attributes. One that is absent or none takes the fallback; without a
/// fallback it is required. Errors are thrown, and name the operator and the attribute.
class Attributes {
 public:
  explicit Attributes(const Primitive& primitive) : primitive_(primitive) {}

  const std::string& op() const { return primitive_.name(); }
  /// Null if it is absent or none.
  const Value* find(const char* name) const;

  bool flag(const char* name, std::optional<bool> fallback = {}) const;
  int64_t integer(const char* name, std::optional<int64_t> fallback = {}) const;
  double real(const char* name, std::optional<double> fallback = {}) const;
  std::string text(const char* name, const char* fallback = nullptr) const;
  DataType data_type(const char* name, std::optional<DataType> fallback = {}) const;
  /// One integer, or a sequence or tensor of at most max_rank; nothing if absent.
  std::optional<PerAxis<int64_t>> integers(const char* name) const;
  PerAxis<int64_t> required_integers(const char* name) const;
  /// The attribute `activation`: a name, or a sequence of a name and its parameters, as ("clip",
  /// -1, 1).
  ActivationLayerInfo activation() const;
  /// A quantized type with its scales, for a tensor of this shape, from (scale, zero point, type of
  /// the codes) or (scales, zero points, type, axis). Nothing if absent.
  std::optional<TensorDesc> quantized(const char* name,
                                      const std::optional<TensorShape>& shape) const;

  /// Throws "expected `wanted` for attribute `name`, got ...".
  [[noreturn]] void refuse(const char* name, const std::string& wanted,
                           ErrorCode code = ErrorCode::INVALID_TYPE) const;

 private:
  const Primitive& primitive_;
};

/// The elements of an integer tensor of rank 0 or 1, as extents or axes.
PerAxis<int64_t> integers_in(const std::string& op, const char* name, const ITensor& tensor);

}  // namespace lanewise
