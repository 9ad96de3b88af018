#include <cmath>
#include <cstring>

#include "core/status_of.h"
#include "kernels/reduce/cpu_reduction_kernel.h"
#include "support/problems.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

using R = Reduction;

constexpr R kOps[] = {R::kSum, R::kMean,   R::kVar,    R::kStd, R::kMax,
                      R::kMin, R::kArgmax, R::kArgmin, R::kAny, R::kAll};

Bytes bytes_of(const ITensorInfo& info, const Values& values) {
  if (is_data_type_float(info.data_type())) return encode(info, values);
  Bytes bytes(values.size() * info.element_size());
  for (size_t i = 0; i < values.size(); ++i) {
    const auto value = static_cast<int64_t>(values[i]);
    std::memcpy(&bytes[i * info.element_size()], &value, info.element_size());
  }
  return bytes;
}

Values numbers_in(const Array& array) {
  const DataType type = array.info()->data_type();
  if (is_data_type_float(type)) return values_of(array);
  const Bytes bytes = array.elements();
  const size_t size = array.info()->element_size();
  Values values;
  for (size_t at = 0; at < bytes.size(); at += size) {
    const bool is_negative = is_signed_integer(type) && bytes[at + size - 1] >= 0x80;
    int64_t value = is_negative ? -1 : 0;
    std::memcpy(&value, &bytes[at], size);
    values.push_back(static_cast<double>(value));
  }
  return values;
}

void fill(Random& random, Array& x, R op) {
  const DataType type = x.info()->data_type();
  const bool is_float = is_data_type_float(type);
  const double low = is_float || is_signed_integer(type) ? -100 : 0;
  const double high = type == DataType::BOOL ? 2 : is_integer(type) && low == 0 ? 256 : 128;
  const int rarity = random.pick({20, 3000, 1 << 30});
  Values values(x.info()->num_elements());
  for (double& value : values) {
    const bool is_rare = random.one_in(rarity);
    value = is_rare && is_float ? NAN : random.real(low, high);
    if ((op == R::kAny || op == R::kAll) && is_rare == (op == R::kAll)) value = 0;
    if (op == R::kAll && !is_rare && std::abs(value) < 1) value = 1;
  }
  x.assign(bytes_of(*x.info(), values));
}

double reference(R op, const Values& terms) {
  const bool seeks_greatest = op == R::kMax || op == R::kArgmax;
  double sum = 0;
  size_t true_count = 0;
  size_t best = 0;
  for (size_t i = 0; i < terms.size(); ++i) {
    sum += terms[i];
    true_count += terms[i] != 0 ? 1 : 0;
    const bool is_better = seeks_greatest ? terms[i] > terms[best] : terms[i] < terms[best];
    if (!std::isnan(terms[best]) && (is_better || std::isnan(terms[i]))) best = i;
  }
  if (op == R::kSum) return sum;
  if (op == R::kAny) return true_count > 0 ? 1 : 0;
  if (op == R::kAll) return true_count == terms.size() ? 1 : 0;
  if (op == R::kMax || op == R::kMin) return terms[best];
  if (gives_index(op)) return static_cast<double>(best);
  const auto count = static_cast<double>(terms.size());
  if (op == R::kMean) return sum / count;
  double squares = 0;
  for (const double term : terms) squares += (term - (sum / count)) * (term - (sum / count));
  return op == R::kVar ? squares / count : std::sqrt(squares / count);
}

/// The elements of each output, in C order.
std::vector<Values> terms_of(const Array& x, const ReductionInfo& info, int64_t outputs) {
  const TensorShape& shape = x.info()->tensor_shape();
  AxisSet axes = 0;
  REQUIRE(reduced_axes(info, shape.size(), axes));
  Strides steps = shape;
  int64_t step = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    steps[axis] = contains(axes, axis) ? 0 : step;
    step *= contains(axes, axis) ? 1 : shape[axis];
  }
  std::vector<Values> terms(outputs);
  const std::vector<int64_t> owners = offsets_in(Window::of(shape), steps);
  const Values values = numbers_in(x);
  for (size_t i = 0; i < values.size(); ++i) terms[owners[i]].push_back(values[i]);
  return terms;
}

/// Elements are about 100 in size, and results are rounded to their type.
bool is_close(double actual, double expected, R op, DataType type, size_t count) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return true;
  if (!is_data_type_float(type) || op == R::kMax || op == R::kMin) return false;
  const double unit = type == DataType::F64 ? 1e-12 : 2e-7;
  const double size = op == R::kSum ? 100.0 * static_cast<double>(count) : 100;
  const double rounding = is_half(type) ? 0x1p-8 : unit;
  if (type == DataType::F16 && std::isinf(actual)) return std::abs(expected) > 65504;
  return std::abs(actual - expected) <= (size * unit) + (std::abs(expected) * rounding);
}

/// Against the reference; then the same bits from a partition of the window, and from shared steps.
/// Tells whether there were any such steps.
bool check_reduction(Random& random, const TensorInfo& x_info, const ReductionInfo& info,
                     Placement placement = Placement::kHeap) {
  TensorInfo dense;
  if (!status_of([&] { CpuReductionKernel().configure(&x_info, &dense, info); })) {
    CHECK(x_info.num_elements() == 0);
    return false;
  }
  Array x(x_info, placement);
  Array out(random.one_in(2) ? dense : with_random_strides(random, dense, false), placement);
  fill(random, x, info.op);
  const std::vector<Values> terms = terms_of(x, info, dense.num_elements());
  Values expected;
  for (const Values& each : terms) expected.push_back(reference(info.op, each));
  INFO(std::string(to_string(info.op)), " of ", std::string(to_string(x_info.data_type())), " ",
       to_string(x_info.tensor_shape()), to_string(x_info.strides_in_bytes()), " over ",
       info.axes ? to_string(*info.axes) : "all");

  const Bytes blank = out.storage();
  bool was_shared = false;
  on_each_isa([&] {
    CpuReductionKernel kernel;
    kernel.configure(x.info(), out.info(), info);
    ITensorPack pack{{ACL_SRC, &x}, {ACL_DST, &out}};
    out.restore(blank);
    kernel.run_op(pack, kernel.window(), {});
    const Values actual = numbers_in(out);
    size_t wrong = 0;
    for (size_t i = 0; i < actual.size(); ++i) {
      wrong +=
          is_close(actual[i], expected[i], info.op, dense.data_type(), terms[i].size()) ? 0 : 1;
    }
    CHECK(wrong == 0);

    const Bytes whole = out.storage();
    const Bytes elements = out.elements();
    out.restore(blank);
    out.assign(elements);
    CHECK((out.storage() == whole));  // Nothing between the elements was written.
    out.restore(blank);
    for (const Window& part : random.partition(kernel.window())) kernel.run_op(pack, part, {});
    CHECK((out.storage() == whole));

    if (!kernel.shares_parts(2)) return;
    was_shared = true;
    out.restore(blank);
    const ScopedThreads threads(3);
    default_scheduler().schedule_op(&kernel, {}, kernel.window(), pack);
    CHECK((out.storage() == whole));
  });
  return was_shared;
}

ReductionInfo over(R op, const PerAxis<int64_t>& axes) {
  ReductionInfo info(op);
  info.axes = axes;
  return info;
}

DataType random_type(Random& random) {
  return static_cast<DataType>(random.between(1, kNumericTypeSlots - 1));
}

TEST_CASE("reductions match the reference on random types, shapes, strides, axes and windows") {
  Random random(61);
  for (int i = 0; i < scaled(600); ++i) {
    const TensorInfo dense(random.shape(random.pick({200, 3000, 12000})), random_type(random));
    const auto rank = static_cast<int64_t>(dense.num_dimensions());
    ReductionInfo info(kOps[i % std::size(kOps)]);
    info.keepdims = random.one_in(2);
    if (rank > 0 && !random.one_in(5)) {
      const int64_t chosen = random.between(0, rank - 1);
      info.axes.emplace();
      for (int64_t axis = 0; axis < rank; ++axis) {
        if (axis == chosen || (!gives_index(info.op) && random.one_in(3)))
          info.axes->push_back(axis);
      }
    }
    check_reduction(random, random.one_in(2) ? dense : with_random_strides(random, dense, true),
                    info);
  }
}

TEST_CASE("every loop of every reducer stays between guard pages" *
          doctest::test_suite("guard-pages")) {
  Random random(62);
  for (const DataType type : {DataType::BOOL, DataType::U8, DataType::S16, DataType::U32,
                              DataType::S64, DataType::F32, DataType::F64}) {
    for (const R op : {R::kSum, R::kVar, R::kMax, R::kArgmin}) {
      for (const int64_t cols : {2, 3, 4, 9, 70, 1093}) {
        const TensorInfo x({cols > 9 ? random.between(1, 12) : random.pick({3, 17, 140}), cols},
                           type);
        for (const int64_t axis : {0, 1}) {
          check_reduction(random, x, over(op, {axis}),
                          random.one_in(3) ? Placement::kAfterGuard : Placement::kBeforeGuard);
        }
      }
    }
  }
}

TEST_CASE("threads share a long reduction without changing its bits") {
  Random random(63);
  CHECK(check_reduction(random, {{70001}, DataType::F64}, ReductionInfo(R::kStd)));
  CHECK(check_reduction(random, {{45001, 3}, DataType::F32}, over(R::kMean, {0})));
  CHECK(check_reduction(random, {{520, 130}, DataType::F64}, over(R::kArgmax, {0})));
  CHECK(check_reduction(random, {{2, 35001}, DataType::S64}, over(R::kAll, {1})));
}

TEST_CASE("columns that are read in bands keep their bits in any window") {
  Random random(64);
  for (const TensorShape& shape : {TensorShape{50021, 3}, TensorShape{203, 701},
                                   TensorShape{5, 216, 130}, TensorShape{3, 23003, 2}}) {
    const auto axis = static_cast<int64_t>(shape.size()) - 2;
    check_reduction(random, {shape, DataType::F64}, over(R::kMean, {axis}),
                    Placement::kBeforeGuard);
  }
}

TEST_CASE("float32 columns that are widened keep their bits in any window") {
  Random random(65);
  for (const TensorShape& shape : {TensorShape{90001, 3}, TensorShape{403, 701}}) {
    check_reduction(random, {shape, DataType::F32}, over(R::kVar, {0}), Placement::kBeforeGuard);
  }
}

TEST_CASE("a reduction keeps what is known of a shape") {
  const TensorShape x{kUnknownExtent, 5, kUnknownExtent};
  ShapeOut shape;
  REQUIRE(reduction_shape(over(R::kMax, {-1}), &x, shape));
  CHECK((shape == TensorShape{kUnknownExtent, 5}));
  REQUIRE(reduction_shape(ReductionInfo(R::kSum), nullptr, shape));
  CHECK((shape == TensorShape{}));
  REQUIRE(reduction_shape(over(R::kSum, {0}), nullptr, shape));
  CHECK(!shape);
}

TEST_CASE("a reduction refuses bad arguments") {
  const TensorInfo x({4, 0}, DataType::F32);
  const auto validate = [&](const ReductionInfo& info, TensorInfo out = {}) {
    return status_of([&] { CpuReductionKernel().configure(&x, &out, info); });
  };
  check_failure(validate(over(R::kSum, {2})), ErrorCode::INVALID_AXIS, "got axis 2");
  check_failure(validate(over(R::kMin, {1})), ErrorCode::INVALID_VALUE, "an element along axis 1");
  check_failure(validate(over(R::kArgmax, {0, 1})), ErrorCode::INVALID_TYPE, "one axis or none");
  check_failure(validate(over(R::kSum, {1}), {{4}, DataType::F64}), ErrorCode::INVALID_TYPE,
                "out of type float32");

  Array both(TensorInfo({4}, DataType::F32));
  CpuReductionKernel kernel;
  kernel.configure(both.info(), both.info(), over(R::kSum, {}));
  ITensorPack pack{{ACL_SRC, &both}, {ACL_DST, &both}};
  check_failure(thrown_by([&] { kernel.run_op(pack, kernel.window(), {}); }),
                ErrorCode::INVALID_VALUE, "not to overlap x");
}

}  // namespace
}  // namespace lanewise::test
