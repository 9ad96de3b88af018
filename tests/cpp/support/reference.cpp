#include "support/reference.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "support/emulator.h"

namespace lanewise::test {
namespace {

using Function = ActivationLayerInfo::ActivationFunction;

template <class T>
T read(const uint8_t* element) {
  T value;
  std::memcpy(&value, element, sizeof(T));
  return value;
}

template <class T>
void write(uint8_t* element, T value) {
  std::memcpy(element, &value, sizeof(T));
}

/// A 16-bit IEEE format, from its definition.
struct HalfFormat {
  int fraction_bits;

  int bias() const { return (1 << (14 - fraction_bits)) - 1; }
  int infinity() const { return ((2 * bias()) + 1) << fraction_bits; }

  double decode(uint16_t bits) const {
    const int rest = bits & 0x7FFF;
    const int exponent = std::max(rest >> fraction_bits, 1);
    const int significand = rest - ((exponent - 1) << fraction_bits);
    double magnitude = std::ldexp(significand, exponent - bias() - fraction_bits);
    if (rest >= infinity()) magnitude = rest == infinity() ? INFINITY : NAN;
    return bits == rest ? magnitude : -magnitude;
  }

  uint16_t encode(double value, bool ties_go_away = false) const {
    if (std::isnan(value)) return 0x7FFF;
    const int sign = std::signbit(value) ? 0x8000 : 0;
    if (value == 0) return sign;
    if (std::isinf(value)) return sign | infinity();
    const int exponent = std::max(std::ilogb(value) + bias(), 1);
    const double exact = std::ldexp(std::abs(value), fraction_bits + bias() - exponent);
    const double units = ties_go_away ? std::round(exact) : std::rint(exact);
    return sign | std::min(((exponent - 1) << fraction_bits) + static_cast<int>(units), infinity());
  }
};

constexpr HalfFormat kFloat16{10};
constexpr HalfFormat kBFloat16{7};

template <class Code>
float dequantize(const QuantizationInfo& quantization, const uint8_t* element) {
  return static_cast<float>(read<Code>(element) - quantization.offset()[0]) *
         quantization.scale()[0];
}

template <class Code>
void quantize(const QuantizationInfo& quantization, double value, uint8_t* element) {
  const float steps = std::rint(static_cast<float>(value) / quantization.scale()[0]);
  const double code = (std::isnan(steps) ? 0.0 : steps) + quantization.offset()[0];
  using Limits = std::numeric_limits<Code>;
  write(element, static_cast<Code>(std::clamp<double>(code, Limits::min(), Limits::max())));
}

void encode_one(const ITensorInfo& info, double value, uint8_t* element) {
  switch (info.data_type()) {
    case DataType::F16:
      return write(element, kFloat16.encode(value, float16_ties_go_away));
    case DataType::BFLOAT16:
      return write(element, kBFloat16.encode(value));
    case DataType::F32:
      return write(element, static_cast<float>(value));
    case DataType::F64:
      return write(element, value);
    case DataType::QASYMM8:
      return quantize<uint8_t>(info.quantization_info(), value, element);
    case DataType::QASYMM8_SIGNED:
      return quantize<int8_t>(info.quantization_info(), value, element);
    case DataType::QASYMM16_SIGNED:
      return quantize<int16_t>(info.quantization_info(), value, element);
    default:
      throw std::invalid_argument("no reference for this type");
  }
}

/// With -0 below +0. Nothing is below or above NaN.
template <class T>
bool is_below(T a, T b) {
  return a < b || (a == b && std::signbit(a) && !std::signbit(b));
}

template <class T>
T activate(T x, const ActivationLayerInfo& activation) {
  const auto clamp = [x](T low, T high) {
    const T raised = is_below(x, low) ? low : x;
    return is_below(high, raised) ? high : raised;
  };
  const auto a = static_cast<T>(activation.a());
  switch (activation.activation()) {
    case Function::IDENTITY:
      return x;
    case Function::RELU:
      return clamp(0, INFINITY);
    case Function::BOUNDED_RELU:
      return clamp(0, a);
    case Function::LU_BOUNDED_RELU:
      return clamp(static_cast<T>(activation.b()), a);
    case Function::LEAKY_RELU:
      return x > 0 ? x : a * x;
    default:
      throw std::invalid_argument("no reference for this activation");
  }
}

template <class T>
AddMulAddValues add_mul_add(const Values& x1, const Values& x2, const Values& mul,
                            const Values& add, const std::vector<int64_t>& channels,
                            const ActivationLayerInfo& activation) {
  AddMulAddValues values{x1, x1, x1};
  for (size_t i = 0; i < x1.size(); ++i) {
    const T sum = static_cast<T>(x1[i]) + static_cast<T>(x2[i]);
    const T product = sum * static_cast<T>(mul[channels[i]]);
    values.sum[i] = sum;
    values.product[i] = product;
    values.result[i] = activate<T>(product + static_cast<T>(add[channels[i]]), activation);
  }
  return values;
}

}  // namespace

std::vector<int64_t> indices_along(const TensorShape& shape, size_t axis) {
  Strides strides = Strides::filled(shape.size(), 0);
  strides[axis] = 1;
  return offsets_in(Window::of(shape), strides);
}

std::vector<int64_t> broadcast_indices(const Array& array, const TensorShape& shape) {
  const TensorShape& own = array.info()->tensor_shape();
  Strides strides = Strides::filled(shape.size(), 0);
  int64_t stride = 1;
  for (size_t back = 1; back <= own.size(); ++back) {
    if (own[own.size() - back] != 1) strides[shape.size() - back] = stride;
    stride *= own[own.size() - back];
  }
  return offsets_in(Window::of(shape), strides);
}

double decode(const ITensorInfo& info, const uint8_t* element) {
  switch (info.data_type()) {
    case DataType::F16:
      return kFloat16.decode(read<uint16_t>(element));
    case DataType::BFLOAT16:
      return kBFloat16.decode(read<uint16_t>(element));
    case DataType::F32:
      return read<float>(element);
    case DataType::F64:
      return read<double>(element);
    case DataType::QASYMM8:
      return dequantize<uint8_t>(info.quantization_info(), element);
    case DataType::QASYMM8_SIGNED:
      return dequantize<int8_t>(info.quantization_info(), element);
    case DataType::QASYMM16:
      return dequantize<uint16_t>(info.quantization_info(), element);
    case DataType::QASYMM16_SIGNED:
      return dequantize<int16_t>(info.quantization_info(), element);
    default:
      throw std::invalid_argument("no reference for this type");
  }
}

Values values_of(const Array& array) {
  const ITensorInfo& info = *array.info();
  const Bytes elements = array.elements();
  Values values(info.num_elements());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = decode(info, &elements[i * info.element_size()]);
  }
  return values;
}

Bytes encode(const ITensorInfo& info, const Values& values) {
  Bytes elements(values.size() * info.element_size());
  for (size_t i = 0; i < values.size(); ++i) {
    encode_one(info, values[i], &elements[i * info.element_size()]);
  }
  return elements;
}

AddMulAddValues reference_add_mul_add(const Array& x1, const Array& x2, const Array& mul,
                                      const Array& add, const ActivationLayerInfo& activation,
                                      int axis) {
  const TensorShape& shape = x1.info()->tensor_shape();
  const auto compute =
      x1.info()->data_type() == DataType::F64 ? add_mul_add<double> : add_mul_add<float>;
  return compute(values_of(x1), values_of(x2), values_of(mul), values_of(add),
                 indices_along(shape, axis < 0 ? axis + shape.size() : axis), activation);
}

Bytes reference_select(const Array& condition, const Array& x, const Array& y,
                       const TensorShape& shape, SelectShapes shapes) {
  const bool picks_rows = shapes == SelectShapes::Strict && condition.info()->num_dimensions() == 1;
  const auto flag_at = picks_rows ? indices_along(shape, 0) : broadcast_indices(condition, shape);
  const auto x_at = broadcast_indices(x, shape);
  const auto y_at = broadcast_indices(y, shape);
  const Bytes flags = condition.elements();
  const Bytes xs = x.elements();
  const Bytes ys = y.elements();
  const size_t size = x.info()->element_size();
  Bytes result(flag_at.size() * size);
  for (size_t i = 0; i < flag_at.size(); ++i) {
    const uint8_t* chosen = flags[flag_at[i]] != 0 ? &xs[x_at[i] * size] : &ys[y_at[i] * size];
    std::memcpy(&result[i * size], chosen, size);
    if (shapes != SelectShapes::Strict && x.info()->data_type() == DataType::BOOL)
      result[i] = *chosen != 0;
  }
  return result;
}

}  // namespace lanewise::test
