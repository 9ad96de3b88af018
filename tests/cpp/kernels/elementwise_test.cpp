#include "support/elementwise.h"

#include <algorithm>
#include <cmath>

#include "kernels/elementwise/cpu_elementwise_kernel.h"
#include "support/problems.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

using Operands = std::vector<Numbers>;

/// Every special first, then every pair of the core ones, then random numbers.
Operands operands_for(Random& random, DataType type, size_t arity) {
  const Numbers specials = special_numbers(type);
  const size_t pairs = arity == 1 ? 0 : kCoreSpecials * kCoreSpecials;
  const size_t count = std::max(kBodyAndTail, specials.size() + pairs + scaled(600)) | 1;
  Operands operands;
  while (operands.size() < arity) operands.push_back(mixed_numbers(random, type, count));
  std::copy(specials.begin(), specials.end(), operands[0].begin());
  for (size_t i = 0; i < pairs; ++i) {
    operands[0][specials.size() + i] = specials[i / kCoreSpecials];
    operands[1][specials.size() + i] = specials[i % kCoreSpecials];
  }
  return operands;
}

/// Replaces what callers never pass: a negative power of integers, or a wild slope for swish.
Operands within_domain(Op op, DataType type, Operands operands) {
  if (op == Op::kPower && !is_data_type_float(type)) {
    for (Number& exponent : operands[1]) exponent = exponent < 0 ? -1 - exponent : exponent;
  } else if (op == Op::kSwish) {
    for (Number& slope : operands[1])
      slope = std::abs(slope) < 100 && std::abs(slope) > 1e-6 ? slope : 0;
  }
  return operands;
}

/// Calls `body(op, type, operands)` for each type that each op takes. Where the op has no loop for
/// the type it runs a cast and another type's loop, so a lower effort leaves some of those out.
void for_each_op(Random& random, const std::function<void(Op, DataType, Operands)>& body) {
  for (const DataType type : kNumericTypes) {
    const Operands by_arity[kMaxArity] = {operands_for(random, type, 1),
                                          operands_for(random, type, 2),
                                          operands_for(random, type, 3)};
    for (size_t index = 0; index < kOpCount; ++index) {
      const OpInfo& info = kOps[index];
      if (argument_type(info.rule, type) == DataType::UNKNOWN) continue;
      if (!computes_in(info.rule, type) && random.between(1, 100) > options().effort) continue;
      const auto op = static_cast<Op>(index);
      body(op, type, within_domain(op, type, by_arity[info.arity - 1]));
    }
  }
}

TEST_CASE("elementwise ops match their references in every type") {
  Random random(61);
  for_each_op(random,
              [](Op op, DataType type, const Operands& operands) { check_op(op, type, operands); });
}

TEST_CASE("elementwise ops take a scalar for any operand") {
  Random random(62);
  for_each_op(random, [&](Op op, DataType type, const Operands& arrays) {
    // A bit for each operand that is a scalar.
    for (size_t scalars = 1; scalars < size_t{1} << arrays.size(); ++scalars) {
      if (random.between(1, 100) > 2 * options().effort) continue;
      Operands operands = arrays;
      for (size_t i = 0; i < arrays.size(); ++i) {
        operands[i].resize(kBodyAndTail);
        if ((scalars >> i & 1) != 0) operands[i] = {arrays[i][random.bits() % arrays[i].size()]};
      }
      check_op(op, type, operands);
    }
  });
}

TEST_CASE("elementwise ops broadcast, promote and keep to each part of a window") {
  Random random(63);
  for (int round = 0; round < scaled(120); ++round) {
    const TensorShape shape = random.shape(1500, 1);
    const TensorShape row{shape[shape.size() - 1]};
    const DataType type = random.pick({DataType::S16, DataType::S64, DataType::F16, DataType::F32});
    const Op op = random.pick({Op::kSubtract, Op::kMaximum, Op::kLess});
    const OpTypes types{type, op == Op::kLess ? DataType::BOOL : type};

    Problem problem(random, Placement::kHeap);
    Array& x1 = problem.add(ACL_SRC_0, with_random_strides(random, {shape, type}, false));
    Array& x2 = problem.add(ACL_SRC_1, with_random_strides(random, {row, DataType::S8}, false));
    Numbers numbers = mixed_numbers(random, type, x1.info()->num_elements());
    const Numbers others = mixed_numbers(random, DataType::S8, row[0]);
    x1.assign(bytes_of(numbers, type));
    x2.assign(bytes_of(others, DataType::S8));
    for (size_t i = 0; i < numbers.size(); ++i)
      numbers[i] = reference_op(op, types, numbers[i], others[i % others.size()]);

    const Array& out =
        types.result == type && random.one_in(3)
            ? problem.alias(ACL_DST, x1)
            : problem.add(ACL_DST, with_random_strides(random, {shape, types.result}, false));
    problem.expect(out, bytes_of(numbers, types.result),
                   is_data_type_float(types.result) ? Problem::Nans::kAny : Problem::Nans::kExact);
    problem.finish(
        [&] {
          const ITensorInfo* inputs[] = {x1.info(), x2.info()};
          auto kernel = std::make_unique<CpuElementwiseKernel>();
          kernel->configure_op(op, inputs, out.info());
          return kernel;
        },
        info_of(op).name);
    problem.check_every_way();
  }
}

struct ActivationCase {
  ActivationLayerInfo activation;
  Op op;  ///< The op that it comes down to, and whose bound it has.
};

Number activated(const ActivationCase& each, DataType type, Number x) {
  const auto apply = [type](Op op, Number first, Number second = 0) {
    return reference_op(op, {type, type}, first, second);
  };
  const Number a = converted(each.activation.a(), type);
  const Number b = converted(each.activation.b(), type);
  if (each.op == Op::kAdd) return apply(Op::kAdd, apply(Op::kMultiply, x, a), b);
  if (each.op == Op::kTanh) return a * apply(Op::kTanh, apply(Op::kMultiply, x, b));
  return apply(each.op, x, a);
}

void check_activation(Random& random, const ActivationCase& each, DataType type) {
  INFO(std::string(info_of(each.op).name), " of ", std::string(to_string(type)));
  const bool has_codes = is_data_type_quantized(type);
  const DataType computed = type == DataType::F64 ? type : DataType::F32;
  const int64_t count = 67 + (2 * scaled(150));
  const TensorInfo data({count}, type,
                        has_codes ? QuantizationInfo(0.03F, 100) : QuantizationInfo());
  const TensorInfo coefficients({count}, computed);
  Array x1(data), x2(data), mul(coefficients), add(coefficients);
  for (Array* input : {&x1, &x2, &mul, &add}) {
    const DataType own = input->info()->data_type();
    input->assign(bytes_of(mixed_numbers(random, own, count), own));
  }
  const Values before = reference_add_mul_add(x1, x2, mul, add, {}, -1).result;
  Numbers truths;
  for (const double x : before) truths.push_back(activated(each, computed, x));
  Tolerance tolerance = tolerance_of(each.op, type);
  if (has_codes) {
    for (Number& x : truths)
      x = std::clamp(100 + (std::isnan(x) ? 0 : x / 0.03F), lowest(type), highest(type));
    tolerance.absolute = 0.501;  // The nearest code, or either one beside a tie.
  }
  const auto run = [&] {
    Array out(data);
    CpuAddMulAddKernel kernel;
    kernel.configure(&data, &data, &coefficients, &coefficients, nullptr, out.info(),
                     ConvertPolicy::SATURATE, each.activation);
    ITensorPack pack;
    int slot = ACL_SRC_0;
    for (Array* input : {&x1, &x2, &mul, &add}) pack.add_tensor(slot++, input);
    pack.add_tensor(ACL_DST_1, &out);
    kernel.run_op(pack, kernel.window(), {});
    return out.elements();
  };
  check_results(run, {Numbers(before.begin(), before.end())}, truths, type, tolerance);
}

TEST_CASE("add_mul_add applies each activation that does more than clamp") {
  const ActivationCase cases[] = {
      {{Activation::LEAKY_RELU, 0.1}, Op::kLeakyRelu},
      {{Activation::LINEAR, 0.3, -1.7}, Op::kAdd},
      {Activation::ABS, Op::kAbs},
      {Activation::SQUARE, Op::kSquare},
      {Activation::SQRT, Op::kSqrt},
      {Activation::LOGISTIC, Op::kSigmoid},
      {Activation::TANH, Op::kTanh},
      {{Activation::TANH, 2, 0.7}, Op::kTanh},
      {Activation::SOFT_RELU, Op::kSoftplus},
      {{Activation::ELU, 1.3}, Op::kElu},
      {Activation::SWISH, Op::kSilu},
      {{Activation::SWISH, 1.702}, Op::kSwish},
      {Activation::HARD_SWISH, Op::kHardSwish},
      {Activation::GELU, Op::kGelu},
  };
  Random random(64);
  for (const ActivationCase& each : cases) {
    for (const DataType type : kAddMulAddTypes) check_activation(random, each, type);
  }
}

TEST_CASE("elementwise ops stay inside their tensors" * doctest::test_suite("guard-pages")) {
  const std::pair<Op, DataType> cases[] = {{Op::kAdd, DataType::U8},
                                           {Op::kMultiply, DataType::F16},
                                           {Op::kExp, DataType::F32},
                                           {Op::kLess, DataType::F64},
                                           {Op::kClip, DataType::S16}};
  Random random(65);
  for (const auto& [op, type] : cases) {
    Operands operands = operands_for(random, type, info_of(op).arity);
    for (size_t length = 70; length > 0; --length) {
      for (Numbers& operand : operands) operand.resize(length);
      check_op(op, type, operands, Placement::kBeforeGuard);
      if (random.between(1, 100) <= options().effort)
        check_op(op, type, operands, Placement::kAfterGuard);
    }
  }
}

}  // namespace
}  // namespace lanewise::test
