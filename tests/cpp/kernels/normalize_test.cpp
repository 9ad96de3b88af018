#include <algorithm>
#include <cmath>
#include <deque>

#include "kernels/normalize/cpu_normalize_kernel.h"
#include "support/problems.h"
#include "support/random_splitter.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

constexpr std::initializer_list<Normalization> kOps = {
    Normalization::kSoftmax, Normalization::kLogSoftmax, Normalization::kLayerNorm,
    Normalization::kRmsNorm};

/// Normalises one group in place. Long doubles are too slow under emulation, so sums are
/// compensated instead.
void normalize_group(Normalization op, Values& x) {
  const auto mean_of = [&x](auto term) {
    double sum = 0;
    double error = 0;
    for (const double each : x) {
      const double addend = term(each) - error;
      error = ((sum + addend) - sum) - addend;
      sum += addend;
    }
    return sum / static_cast<double>(x.size());
  };
  double center = *std::max_element(x.begin(), x.end());
  if (op == Normalization::kLayerNorm) center = mean_of([](double v) { return v; });
  if (op == Normalization::kRmsNorm) center = 0;
  for (double& each : x) each -= center;
  if (takes_weight(op)) {
    const double square = mean_of([](double v) { return v * v; });
    for (double& each : x) each /= std::sqrt(square + NormalizationInfo::kDefaultEpsilon);
    return;
  }
  const double total = mean_of([](double v) { return std::exp(v); }) * x.size();
  for (double& each : x)
    each = op == Normalization::kSoftmax ? std::exp(each) / total : each - std::log(total);
}

Values reference(Normalization op, const TensorShape& shape, size_t axis, Values x,
                 const Values& weight, const Values& bias) {
  const Strides strides = TensorInfo(shape, DataType::U8).strides_in_bytes();
  Window starts = Window::of(shape);
  starts.set(axis, {0, 1});
  Values group(shape[axis]);
  for (const int64_t start : offsets_in(starts, strides)) {
    for (size_t i = 0; i < group.size(); ++i) group[i] = x[start + (i * strides[axis])];
    normalize_group(op, group);
    for (size_t i = 0; i < group.size(); ++i) {
      x[start + (i * strides[axis])] =
          (group[i] * (weight.empty() ? 1 : weight[i])) + (bias.empty() ? 0 : bias[i]);
    }
  }
  return x;
}

/// The largest error, in units of what the type allows.
double worst_error(Normalization op, const Array& out, const Values& expected) {
  const DataType type = out.info()->data_type();
  const double allowed = type == DataType::F64   ? 0x1p-47
                         : type == DataType::F32 ? 0x1p-19
                         : type == DataType::F16 ? 0x1p-10
                                                 : 0x1p-7;
  // A softmax is accurate relative to itself, down to where float16 turns subnormal.
  const double floor = op != Normalization::kSoftmax ? 1 : type == DataType::F16 ? 0x1p-14 : 0;
  const Values actual = values_of(out);
  double worst = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double error = std::abs(actual[i] - expected[i]) / (std::abs(expected[i]) + floor);
    if (std::isnan(error)) return error;
    worst = std::max(worst, error / allowed);
  }
  return worst;
}

/// On each ISA, the whole window matches the reference, and a partition of it gives the same bytes.
void check(Random& random, Normalization op, const TensorInfo& x_info, const TensorInfo& out_info,
           size_t axis, Placement placement) {
  const TensorShape& shape = x_info.tensor_shape();
  INFO(doctest::String(to_string(op)), " of ", doctest::String(to_string(x_info.data_type())), " ",
       to_string(shape), " along ", axis, ", strides ", to_string(x_info.strides_in_bytes()),
       " to ", to_string(out_info.strides_in_bytes()));
  std::deque<Array> arrays;
  ITensorPack pack;
  const auto input = [&](int slot, const TensorInfo& info, double size) {
    Values values(info.num_elements());
    for (double& each : values) each = random.real(-size, size);
    Array& array = arrays.emplace_back(info, placement);
    array.assign(encode(info, values));
    pack.add_tensor(slot, &array);
    return values_of(array);
  };
  const TensorInfo vector({shape[axis]}, x_info.data_type());
  const bool has_weight = takes_weight(op) && !random.one_in(3);
  const bool has_bias = takes_bias(op) && !random.one_in(3);
  const Values x = input(ACL_SRC_0, x_info, 4);
  const Values weight = has_weight ? input(ACL_SRC_1, vector, 1) : Values();
  const Values bias = has_bias ? input(ACL_SRC_2, vector, 1) : Values();
  const Values expected = x.empty() ? x : reference(op, shape, axis, x, weight, bias);
  Array out(out_info, placement);
  pack.add_tensor(ACL_DST, &out);
  const Bytes blank = out.storage();
  const uint64_t seed = random.bits();

  on_each_isa([&] {
    CpuNormalizeKernel kernel;
    kernel.configure(&x_info, has_weight ? &vector : nullptr, has_bias ? &vector : nullptr,
                     out.info(), {op, {static_cast<int64_t>(axis)}});
    const auto run = [&](bool is_split) {
      out.restore(blank);
      const RandomSplitter splitter(seed);
      kernel.run_checked(pack, kernel.window(), is_split ? &splitter : nullptr);
      return out.storage();
    };
    const Bytes whole = run(false);
    REQUIRE(worst_error(op, out, expected) <= 1);
    REQUIRE((run(true) == whole));
    const Bytes elements = out.elements();
    out.restore(blank);
    out.assign(elements);
    REQUIRE_MESSAGE((out.storage() == whole), "a byte between the elements changed");
  });
}

TEST_CASE("softmax and the norms match the reference on random types, strides and windows") {
  Random random(41);
  for (int i = 0; i < scaled(300); ++i) {
    const TensorInfo dense(random.shape(random.pick({200, 3000, 12000}), 1),
                           random.pick({DataType::F32, DataType::F32, DataType::F64, DataType::F16,
                                        DataType::BFLOAT16}));
    const auto layout = [&](bool is_input) {
      return i % 2 == 0 ? dense : with_random_strides(random, dense, is_input);
    };
    const TensorInfo x = layout(true);
    const TensorInfo out = layout(false);
    const size_t axis = random.bits() % dense.num_dimensions();
    const Normalization op = random.pick(kOps);
    check(random, op, x, out, axis, Placement::kHeap);
  }
}

TEST_CASE("softmax and the norms stay between guard pages") {
  Random random(42);
  for (const Placement placement : {Placement::kAfterGuard, Placement::kBeforeGuard}) {
    for (int64_t length = 1; length <= 70; ++length) {
      for (const size_t axis : {0, 1}) {
        const TensorInfo info({3, length}, random.pick({DataType::F32, DataType::F64}));
        for (const Normalization op : kOps) check(random, op, info, info, axis, placement);
      }
    }
  }
}

TEST_CASE("a few long groups are cut into segments") {
  Random random(43);
  for (const TensorInfo& info :
       {TensorInfo({66001}, DataType::F32), TensorInfo({22003, 3}, DataType::F64),
        TensorInfo({3901, 17}, DataType::F16)}) {
    CpuNormalizeKernel kernel;
    TensorInfo out;
    kernel.configure(&info, nullptr, nullptr, &out, {Normalization::kSoftmax, {0}});
    CHECK(kernel.segment_count() > 1);
    for (const Normalization op : kOps) check(random, op, info, info, 0, Placement::kBeforeGuard);
  }
}

TEST_CASE("a softmax group with NaN, +inf or only -inf is all NaN") {
  for (const int64_t length : {3, 37}) {
    const TensorInfo info({length}, DataType::F32);
    Array x(info);
    ITensorPack pack{{ACL_SRC, &x}, {ACL_DST, &x}};
    const auto softmax = [&](double most, int64_t place, double one) {
      Values values(length, most);
      values[place] = one;
      x.assign(encode(info, values));
      CpuNormalizeKernel kernel;
      kernel.configure(&info, nullptr, nullptr, x.info(), {});
      kernel.run_op(pack, kernel.window(), {});
      return values_of(x);
    };
    const auto is_all_nan = [](const Values& values) {
      return std::all_of(values.begin(), values.end(), [](double v) { return std::isnan(v); });
    };
    on_each_isa([&] {
      for (int64_t place = 0; place < length; ++place) {
        CHECK(is_all_nan(softmax(1, place, NAN)));
        CHECK(is_all_nan(softmax(1, place, INFINITY)));
        CHECK(is_all_nan(softmax(-INFINITY, place, -INFINITY)));
        Values one_hot(length, 0);
        one_hot[place] = 1;
        CHECK((softmax(-INFINITY, place, 900) == one_hot));
      }
    });
  }
}

}  // namespace
}  // namespace lanewise::test
