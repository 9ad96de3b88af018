// Casts, quantize and dequantize.

#include <algorithm>
#include <cmath>

#include "support/elementwise.h"
#include "support/reference.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

constexpr std::initializer_list<DataType> kCodeTypes = {
    DataType::QASYMM8, DataType::QASYMM8_SIGNED, DataType::QASYMM16, DataType::QASYMM16_SIGNED};
constexpr std::initializer_list<DataType> kFloatTypes = {DataType::F16, DataType::BFLOAT16,
                                                         DataType::F32, DataType::F64};

// A doubtful code sends its neighbours the long way too, which would hide a wrong estimate of
// theirs. Hard values this far apart each meet the shortcut alone.
constexpr size_t kApart = 197;

/// The specials of `from`, and its values around the ends of `to` and around ties of `to`. Beside
/// a tie, a cast that rounds twice goes wrong.
Numbers cast_inputs(Random& random, DataType from, DataType to) {
  Numbers numbers = special_numbers(from);
  for (const Number edge : {lowest(to), Number{0}, highest(to)}) {
    const Number unit = ulp(edge, to);
    for (const Number units : {-1.0, -0.5, 0.0, 0.5, 1.0})
      append_around(numbers, edge + (units * unit), from);
  }
  for (int round = 0; round < 8 + scaled(150); ++round) {
    numbers.push_back(random_number(random, from));
    const Number x = converted(random_number(random, round % 2 == 0 ? from : to), to);
    append_around(numbers, x + std::copysign(ulp(x, to) / 2, x), from);
  }
  if (numbers.size() % 2 == 0) numbers.push_back(1);  // So that there is a tail.
  return numbers;
}

TEST_CASE("casts between all types round once, wrap and saturate") {
  Random random(71);
  for (const DataType from : kNumericTypes) {
    for (const DataType to : kNumericTypes) {
      const Numbers numbers = cast_inputs(random, from, to);
      check_cast(numbers, from, to, ConvertPolicy::WRAP);
      check_cast(numbers, from, to, ConvertPolicy::SATURATE);
    }
  }
}

float random_scale(Random& random) {
  // The shortcut ends at 2^-60 and 2^60.
  if (random.one_in(6)) return random.pick({1e-42F, 1e-38F, 0x1.1p-60F, 0x1.Fp59F, 1e30F, 3e38F});
  return random.one_in(4) ? random.pick({1.0F, 0.125F}) : std::exp2(random.real(-12, 4));
}

int32_t random_code(Random& random, DataType type) {
  const auto low = static_cast<int32_t>(lowest(type));
  const auto high = static_cast<int32_t>(highest(type));
  return random.one_in(8) ? random.pick({low, 0, high}) : random.between(low, high);
}

QuantizationInfo per_tensor(Random& random, DataType type) {
  const float scale = random_scale(random);
  return QuantizationInfo(scale, random_code(random, type));
}

/// Per channel along any axis, or per tensor.
TensorInfo random_codes_info(Random& random, DataType type) {
  const TensorShape shape = random.shape(600, 1);
  const size_t axis = random.bits() % shape.size();
  if (random.one_in(4) || shape[axis] == 0) return {shape, type, per_tensor(random, type)};
  std::vector<float> scales(shape[axis]);
  std::vector<int32_t> zero_points(shape[axis]);
  for (float& scale : scales) scale = random_scale(random);
  for (int32_t& zero_point : zero_points) zero_point = random_code(random, type);
  return {shape, type, QuantizationInfo(scales, zero_points, axis)};
}

/// A value of type `from` that is at a tie between two codes, or an ulp from it.
Number near_tie(Random& random, const TensorInfo& codes, size_t channel, DataType from) {
  const QuantizationInfo& parameters = codes.quantization_info();
  const Number steps = random_code(random, codes.data_type()) - parameters.offset()[channel];
  const Number tie =
      converted((steps + random.pick({-0.5, 0.5})) * parameters.scale()[channel], from);
  return converted(tie + (random.between(-1, 1) * ulp(tie, from)), from);
}

/// Quantizes float32 values, each among easy ones.
void check_apart(Random& random, const Numbers& hard, TensorInfo codes) {
  Numbers numbers(hard.size() * kApart, codes.quantization_info().scale()[0]);
  for (size_t i = 0; i < hard.size(); ++i) numbers[i * kApart] = hard[i];
  codes.init({static_cast<int64_t>(numbers.size())}, codes.data_type());
  quantize_problem(random, numbers, DataType::F32, codes).check_whole();
}

TEST_CASE("quantize to bytes gives the defined code for a lone tie, NaN or huge value") {
  Random random(72);
  for (const DataType type : {DataType::QASYMM8, DataType::QASYMM8_SIGNED}) {
    // Fixed point overflows 2^15 steps from code 0.
    const Numbers extremes = {NAN,   INFINITY, -INFINITY, 0x1p127, -0x1p127, 0x1p-149,
                              300,   -300,     8000,      8192,    -8192,    8300,
                              -8300, 16384,    0x1p29,    -0x1p29};
    check_apart(random, extremes, {{}, type, QuantizationInfo(0.25F, 3)});
    for (int round = 0; round < scaled(40); ++round) {
      const TensorInfo codes({}, type, per_tensor(random, type));
      Numbers hard = mixed_numbers(random, DataType::F32, 4);
      while (hard.size() < 24) hard.push_back(near_tie(random, codes, 0, DataType::F32));
      check_apart(random, hard, codes);
    }
  }
}

TEST_CASE("quantize rounds ties to even and saturates, per tensor and per channel") {
  Random random(73);
  for (int round = 0; round < scaled(100); ++round) {
    for (const DataType type : kCodeTypes) {
      const TensorInfo codes = random_codes_info(random, type);
      const DataType from = random.one_in(3) ? random.pick(kNumericTypes) : DataType::F32;
      const std::vector<int64_t> channels = channels_of(codes);
      Numbers numbers = mixed_numbers(random, from, channels.size());
      for (size_t i = 0; i < numbers.size(); ++i) {
        if (!random.one_in(4)) numbers[i] = near_tie(random, codes, channels[i], from);
      }
      quantize_problem(random, numbers, from, codes).check_parts();
    }
  }
}

TEST_CASE("dequantize goes by way of float32, per tensor and per channel") {
  Random random(74);
  for (int round = 0; round < scaled(25); ++round) {
    for (const DataType type : kCodeTypes) {
      for (const DataType to : kFloatTypes)
        dequantize_problem(random, random_codes_info(random, type), to).check_parts();
    }
  }
}

TEST_CASE("quantized add_mul_add gives the defined code for a lone tie") {
  Random random(75);
  for (int round = 0; round < scaled(120); ++round) {
    const DataType type = round % 2 == 0 ? DataType::QASYMM8 : DataType::QASYMM8_SIGNED;
    const TensorShape shape{8 * kApart};
    const auto codes = [&] {
      const auto scale = static_cast<float>(random.real(0.02, 0.05));
      return TensorInfo(shape, type, QuantizationInfo(scale, random_code(random, type)));
    };
    const TensorInfo floats(shape, DataType::F32);
    Problem problem(random, Placement::kHeap);
    Array& x1 = problem.add(ACL_SRC_0, codes());
    Array& x2 = problem.add(ACL_SRC_1, codes());
    Array& mul = problem.add(ACL_SRC_2, floats);
    Array& add = problem.add(ACL_SRC_3, floats);
    const Array& out = problem.add(ACL_DST_1, codes());
    for (Array* x : {&x1, &x2}) x->assign(bytes_of(mixed_numbers(random, type, shape[0]), type));
    mul.assign(encode(floats, Values(shape[0], random.real(-1, 1))));

    // Every result is 0, but for a few that `add` steers to a tie.
    Values shifts = reference_add_mul_add(x1, x2, mul, add, {}, -1).product;
    for (size_t i = 0; i < shifts.size(); ++i)
      shifts[i] = (i % 67 == 0 ? near_tie(random, *out.info(), 0, DataType::F32) : 0) - shifts[i];
    add.assign(encode(floats, shifts));
    problem.expect(out, encode(*out.info(), reference_add_mul_add(x1, x2, mul, add, {}, -1).result),
                   Problem::Nans::kExact);
    problem.finish([&] {
      auto kernel = std::make_unique<CpuAddMulAddKernel>();
      kernel->configure(x1.info(), x2.info(), &floats, &floats, nullptr, out.info(),
                        ConvertPolicy::SATURATE, {});
      return kernel;
    });
    problem.check_whole();
  }
}

TEST_CASE("casts, quantize and dequantize stay inside their tensors" *
          doctest::test_suite("guard-pages")) {
  const std::pair<DataType, DataType> pairs[] = {{DataType::U8, DataType::F64},
                                                 {DataType::F64, DataType::S8},
                                                 {DataType::F16, DataType::F32},
                                                 {DataType::S32, DataType::BFLOAT16}};
  Random random(76);
  for (const Placement placement : {Placement::kBeforeGuard, Placement::kAfterGuard}) {
    Numbers numbers;
    for (int64_t length = 1; length <= 70; ++length) {
      numbers.push_back(length);
      if (placement == Placement::kAfterGuard && random.between(1, 100) > options().effort)
        continue;
      for (const auto& [from, to] : pairs)
        check_cast(numbers, from, to, ConvertPolicy::WRAP, placement);
      const TensorInfo codes({length}, DataType::QASYMM8, QuantizationInfo(0.7F, 5));
      quantize_problem(random, numbers, DataType::F32, codes, placement).check_whole();
      dequantize_problem(random, codes, DataType::F32, placement).check_whole();
    }
  }
}

}  // namespace
}  // namespace lanewise::test
