#include "choices.h"

#include <algorithm>
#include <cmath>

#include "support/numbers.h"

namespace lanewise::fuzz {

int64_t Choices::between(int64_t low, int64_t high) {
  const auto span = static_cast<uint64_t>(high - low);
  uint64_t bits = 0;
  for (uint64_t rest = span; rest > 0 && next_ != end_; rest >>= 8) bits = bits << 8 | *next_++;
  return low + static_cast<int64_t>(bits % (span + 1));
}

int64_t Choices::extreme_integer() {
  const uint64_t power = uint64_t{1} << pick({31, 32, 16, 20, 30, 40, 58, 59, 60, 61, 62, 63});
  const uint64_t near = power + pick({0, -1, 1});
  return static_cast<int64_t>(one_in(4) ? -near : near);
}

double Choices::real() {
  if (!one_in(4)) return static_cast<double>(between(-16, 47)) / 8;
  const double size = pick<double>({0, 1e-5, 1e-40, 1e-50, 7e4, 3e38, 1e39, 1e308, INFINITY, NAN});
  return one_in(3) ? -size : size;
}

int64_t Choices::axis(size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (count == 0 || one_in(32)) return one_in(2) ? extreme_integer() : pick({count, -count - 1});
  return between(-count, count - 1);
}

DataType Choices::any_type() {
  return static_cast<DataType>(between(1, static_cast<int64_t>(DataType::BYTES)));
}

DataType Choices::numeric_type() { return one_in(4) ? DataType::F32 : pick(test::kNumericTypes); }

int64_t Choices::extent() {
  const int64_t kind = between(0, 63);
  if (kind < 30) return between(1, 5);
  if (kind < 42) return between(6, 20);
  if (kind < 54) return pick({16, 32, 64, 128, 256}) + between(-1, 1);
  if (kind < 59) return between(21, 276);
  if (kind < 61) return pick({512, 1024, 2048, 4096, 8192, 32768, 131072}) + between(-1, 1);
  return kind < 63 ? 0 : extreme_integer();
}

TensorShape Choices::shape(size_t least_rank) {
  const bool is_deep = one_in(24);
  const size_t rank = is_deep ? between(6, max_rank) : pick({1, 2, 2, 2, 3, 3, 4, 5, 0});
  // Only a few shapes may be large enough for threads, or too large to run, since those are slow.
  int64_t room = one_in(16) ? INT64_MAX : 3000;
  TensorShape result;
  while (result.size() < std::max(rank, least_rank)) {
    const int64_t wanted = is_deep && !one_in(8) ? between(1, 2) : extent();
    result.push_back(wanted <= room ? wanted : between(1, std::min<int64_t>(room, 5)));
    if (room != INT64_MAX) room /= std::max<int64_t>(result[result.size() - 1], 1);
  }
  if (one_in(2)) std::reverse(result.begin(), result.end());
  return result;
}

TensorShape Choices::narrowed(const TensorShape& shape) {
  if (!one_in(2)) return shape;
  const size_t dropped = between(0, shape.size());
  TensorShape result(shape.begin() + dropped, shape.size() - dropped);
  for (int64_t& extent : result) extent = one_in(3) ? 1 : extent;
  return result;
}

QuantizationInfo Choices::quantization(DataType type, const TensorShape& shape) {
  const auto scale = [this] {
    return static_cast<float>(one_in(16) ? real() : static_cast<double>(between(1, 200)) / 1024);
  };
  const auto offset = [&] {
    if (one_in(64)) return static_cast<int32_t>(extreme_integer());
    return static_cast<int32_t>(between(test::lowest(type), test::highest(type)));
  };
  if (one_in(64)) return {};
  if (shape.empty() || !one_in(4)) return QuantizationInfo{scale(), offset()};
  const size_t axis = between(0, shape.size() - 1);
  const size_t count = std::clamp<int64_t>(shape[axis], 0, 4097) + (one_in(32) ? 1 : 0);
  const float scales[] = {scale(), scale(), scale()};
  const int32_t offsets[] = {offset(), offset()};
  std::vector<float> channel_scales(count);
  std::vector<int32_t> channel_offsets(count);
  for (size_t i = 0; i < count; ++i) {
    channel_scales[i] = scales[i % 3];
    channel_offsets[i] = offsets[i % 2];
  }
  return {channel_scales, channel_offsets, one_in(32) ? extreme_integer() : axis};
}

Strides Choices::strides(const TensorShape& shape, size_t element_size) {
  const int64_t kind = between(0, 7);
  Strides result = TensorInfo().init(shape, DataType::BYTES, element_size).strides_in_bytes();
  const bool is_modest =
      std::all_of(shape.begin(), shape.end(), [](auto n) { return n < 1 << 20; });
  if (kind >= 2 && is_modest) result = random().strides(shape, element_size, true);
  if (kind < 7) return result;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!one_in(2)) continue;
    // An axis of one element may have any stride at all.
    result[axis] = one_in(shape[axis] > 1 ? 16 : 2) ? extreme_integer() : between(-100, 155);
  }
  return result;
}

TensorInfo Choices::info(const TensorShape& shape, DataType type) {
  const size_t size = type == DataType::BYTES ? pick({3, 1, 2, 4, 6, 8, 12, 16, 40, 300}) : 0;
  TensorInfo like = TensorInfo().init({}, type, size);
  if (is_data_type_quantized(type)) like.set_quantization_info(quantization(type, shape));
  return info_like(like, shape);
}

TensorInfo Choices::info_like(const ITensorInfo& like, const TensorShape& shape) {
  TensorInfo result = like;
  result.init(shape, like.data_type(), strides(shape, like.element_size()), like.element_size());
  return result.set_are_values_constant(one_in(2));
}

TensorInfo Choices::output_like(const ITensorInfo& like) {
  const TensorShape& shape = like.tensor_shape();
  const size_t size = like.element_size();
  TensorInfo result = like;
  result.init(shape, like.data_type(), size);
  if (result.total_size() == 0 || result.total_size() > 1 << 22 || !one_in(2)) return result;
  return result.init(shape, like.data_type(), random().strides(shape, size, false), size);
}

// NOLINTNEXTLINE(misc-no-recursion): sequences nest.
ValuePtr Choices::value(int depth) {
  switch (between(0, depth < 2 ? 8 : 6)) {
    case 0:
      return MakeValue(between(-3, 4));
    case 1:
      return MakeValue(extreme_integer());
    case 2:
      return MakeValue(real());
    case 3:
      return MakeValue(one_in(2));
    case 4:
      return MakeValue(std::string(pick({"", "tanh", "none", "clip", "float16", "uint8", "bool"})));
    case 5:
      return MakeValue(one_in(8) ? DataType::UNKNOWN : any_type());
    case 6:
      return std::make_shared<Value>();
    case 7: {
      const DataType type = numeric_type();
      test::Numbers numbers(between(0, 3));
      for (test::Number& number : numbers) number = test::converted(between(-2, 3), type);
      test::Array array(TensorInfo({static_cast<int64_t>(numbers.size())}, type));
      array.assign(test::bytes_of(numbers, type));
      return MakeValue(array);
    }
    default: {
      ValuePtrList items(one_in(16) ? max_rank + 1 : between(0, 4));
      for (ValuePtr& item : items) item = value(depth + 1);
      return MakeValue(items);
    }
  }
}

}  // namespace lanewise::fuzz
