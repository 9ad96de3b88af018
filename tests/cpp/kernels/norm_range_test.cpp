// Norms of groups whose squares overflow or underflow float32, against float64.

#include <algorithm>
#include <cmath>

#include "support/primitives.h"
#include "support/testing.h"

namespace lanewise::primitive_tests {
namespace {

std::vector<double> norm_of(std::vector<double> group, bool is_centred) {
  const auto count = static_cast<double>(group.size());
  double mean = 0;
  double squares = 0;
  for (const double x : group) mean += is_centred ? x / count : 0;
  for (const double x : group) squares += (x - mean) * (x - mean);
  for (double& x : group) x = (x - mean) / std::sqrt(squares / count);
  return group;
}

void check_every_magnitude(const std::string& op, int64_t length, int axis) {
  constexpr int kExponents[] = {125, 0, -140, 64, -75};
  constexpr int64_t kGroups = 20;
  const auto at = [=](int64_t group, int64_t i) {
    return axis == 1 ? (group * length) + i : (i * kGroups) + group;
  };
  std::vector<double> pattern(length);
  std::vector<float> values(kGroups * length);
  for (int64_t i = 0; i < length; ++i) {
    pattern[i] = static_cast<double>((i * 5 % 7) - 2);
    for (int64_t group = 0; group < kGroups; ++group) {
      values[at(group, i)] = static_cast<float>(std::ldexp(pattern[i], kExponents[group % 5]));
    }
  }
  const std::vector<double> expected = norm_of(pattern, op == "LayerNorm");
  const Tensor x =
      floats(axis == 1 ? TensorShape{kGroups, length} : TensorShape{length, kGroups}, values);
  const auto norm = primitive_of(op, {{"axis", MakeValue(axis)}, {"eps", MakeValue(0.0)}});
  test::on_each_isa([&] {
    const std::vector<float> result = elements_of(run_primitive(*norm, {&x})[0]);
    int64_t wrong = 0;
    for (int64_t n = 0; n < kGroups * length; ++n) {
      wrong += std::abs(result[at(n / length, n % length)] - expected[n % length]) < 2e-6 ? 0 : 1;
    }
    CHECK_MESSAGE(wrong == 0, op, " of length ", length, " along axis ", axis);
  });
}

TEST_CASE("a norm is right for groups of every magnitude") {
  for (const char* op : {"LayerNorm", "RmsNorm"}) {
    for (const int64_t length : {3, 40, 200, 4001}) {
      for (const int axis : {0, 1}) check_every_magnitude(op, length, axis);
    }
  }
}

}  // namespace
}  // namespace lanewise::primitive_tests
