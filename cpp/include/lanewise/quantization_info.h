#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "lanewise/export.h"

namespace lanewise {

/// How codes map to values: real = (code - offset) * scale, per tensor or per channel.
///
/// Kernels, not this class, check that scales are finite and positive, that offsets fit the type
/// and that the channels match the tensor.
class LANEWISE_API QuantizationInfo {
 public:
  /// No quantization.
  QuantizationInfo() = default;
  /// One scale and offset (the zero point) for the whole tensor.
  explicit QuantizationInfo(float scale, int32_t offset = 0);
  /// One scale and offset for each index along `axis`. Throws unless the lengths agree.
  QuantizationInfo(std::vector<float> scales, std::vector<int32_t> offsets, size_t axis);

  bool empty() const { return parameters_ == nullptr; }
  /// One entry per tensor or per channel; none when empty.
  const std::vector<float>& scale() const;
  const std::vector<int32_t>& offset() const;
  /// The channel axis, if there is one.
  std::optional<size_t> axis() const { return empty() ? std::nullopt : axis_; }

  friend bool operator==(const QuantizationInfo& a, const QuantizationInfo& b) {
    return a.axis() == b.axis() &&
           (a.parameters_ == b.parameters_ || (a.scale() == b.scale() && a.offset() == b.offset()));
  }
  friend bool operator!=(const QuantizationInfo& a, const QuantizationInfo& b) { return !(a == b); }

 private:
  struct Parameters;

  // Shared, so that copying a tensor info never allocates.
  std::shared_ptr<const Parameters> parameters_;
  std::optional<size_t> axis_;
};

}  // namespace lanewise
