// Converts one element at a time, through a long double, which holds any of them exactly. It
// serves promotions, and so never turns a float into an integer.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/promotion.h"
#include "core/view.h"
#include "kernels/checks.h"
#include "ops/cast.h"

namespace lanewise {
namespace {

struct HalfFormat {
  int fraction_bits;
  int bias;

  static HalfFormat of(DataType type) {
    return type == DataType::F16 ? HalfFormat{10, 15} : HalfFormat{7, 127};
  }
  int infinity() const { return ((2 * bias) + 1) << fraction_bits; }

  long double decode(uint16_t bits) const {
    const int magnitude = bits & 0x7FFF;
    const int exponent = std::max(magnitude >> fraction_bits, 1);
    const int significand = magnitude - ((exponent - 1) << fraction_bits);
    long double value = std::ldexp(significand, exponent - bias - fraction_bits);
    if (magnitude >= infinity()) value = magnitude == infinity() ? INFINITY : NAN;
    return bits == magnitude ? value : -value;
  }

  uint16_t encode(long double value) const {
    if (std::isnan(value)) return 0x7FFF;
    const int sign = std::signbit(value) ? 0x8000 : 0;
    if (value == 0) return sign;
    if (std::isinf(value) || std::ilogb(value) > bias) return sign | infinity();
    const int exponent = std::max(std::ilogb(value) + bias, 1);
    const long significand =
        std::lrint(std::ldexp(std::abs(value), fraction_bits + bias - exponent));
    return sign | (((exponent - 1) << fraction_bits) + significand);
  }
};

template <class T>
T read(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
void write(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof(T));
}

long double load(const std::byte* from, DataType type) {
  if (is_half(type)) return HalfFormat::of(type).decode(read<uint16_t>(from));
  if (type == DataType::F32) return read<float>(from);
  if (type == DataType::F64) return read<double>(from);
  if (type == DataType::BOOL) return read<uint8_t>(from) != 0 ? 1 : 0;
  uint64_t bits = 0;
  const size_t size = data_size_from_type(type);
  std::memcpy(&bits, from, size);
  const size_t unused = 64 - (8 * size);
  if (is_signed_integer(type)) return static_cast<int64_t>(bits << unused) >> unused;
  return bits;
}

void store(std::byte* to, DataType type, long double value) {
  if (is_half(type)) return write(to, HalfFormat::of(type).encode(value));
  if (type == DataType::F32) return write(to, static_cast<float>(value));
  if (type == DataType::F64) return write(to, static_cast<double>(value));
  if (type == DataType::BOOL) return write<uint8_t>(to, value != 0 ? 1 : 0);
  const uint64_t bits = value < 0 ? -static_cast<uint64_t>(-value) : static_cast<uint64_t>(value);
  std::memcpy(to, &bits, data_size_from_type(type));
}

class CastKernel final : public ICPPKernel {
 public:
  CastKernel(const ITensorInfo& from, const ITensorInfo& to) : from_(from), to_(to) {
    configure(Window::of(to.tensor_shape()), to.strides_in_bytes());
  }

  void run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& /*info*/) override {
    check_window(window);
    PackReader pack("cast", tensors);
    const ITensor& source = pack.input(ACL_SRC, "x", from_);
    const ITensor& destination = pack.output(ACL_DST, "out", to_);
    if (window.num_iterations_total() == 0) return;
    const View from = view_of(source, window);
    const View to = view_of(destination, window);
    convert(shape_of(window), 0, from, from.data, to, to.data);
  }

  size_t get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const override {
    return 4096;
  }
  const char* name() const override { return "CastKernel"; }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): once for each axis.
  void convert(const TensorShape& shape, size_t axis, const View& from, const std::byte* source,
               const View& to, std::byte* destination) const {
    if (axis == shape.size()) {
      return store(destination, to_.data_type(), load(source, from_.data_type()));
    }
    for (int64_t i = 0; i < shape[axis]; ++i) {
      convert(shape, axis + 1, from, source + (i * from.strides[axis]), to,
              destination + (i * to.strides[axis]));
    }
  }

  TensorInfo from_, to_;
};

}  // namespace

std::unique_ptr<ICPPKernel> make_cast_kernel(const ITensorInfo& from, const ITensorInfo& to) {
  return std::make_unique<CastKernel>(from, to);
}

}  // namespace lanewise
