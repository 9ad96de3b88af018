#include "support/problems.h"

#include <cmath>
#include <limits>

#include "lanewise/cpu_add_mul_add_kernel.h"
#include "lanewise/cpu_reshape_kernel.h"

namespace lanewise::test {
namespace {

Bytes random_bytes(Random& random, const ITensorInfo& info) {
  Bytes bytes(info.num_elements() * info.element_size());
  for (uint8_t& byte : bytes) byte = random.bits();
  return bytes;
}

/// Mostly ordinary values, and among them any bit pattern and those at the ends of each range.
Bytes random_numbers(Random& random, const ITensorInfo& info) {
  if (is_data_type_quantized(info.data_type())) return random_bytes(random, info);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Values values(info.num_elements());
  for (double& value : values) {
    value = random.one_in(16) ? random.pick<double>({0.0, -0.0, 0.0, -0.0, NAN, kInfinity,
                                                     -kInfinity, 65504, 3e38, -3e38, 1e-7, 1e-40})
                              : random.real(-4, 4);
  }
  Bytes bytes = encode(info, values);
  for (size_t count = bytes.size() / 64; count > 0; --count) {
    const size_t place = random.bits() % bytes.size();
    bytes[place] = random.bits();
  }
  return bytes;
}

void give_random_scale(Random& random, TensorInfo& info) {
  const DataType type = info.data_type();
  if (!is_data_type_quantized(type) || !info.quantization_info().empty()) return;
  const int codes = 1 << (8 * info.element_size());
  const bool is_signed = type == DataType::QASYMM8_SIGNED || type == DataType::QASYMM16_SIGNED;
  const int64_t zero_point = random.between(0, codes - 1) - (is_signed ? codes / 2 : 0);
  // Powers of two put many results on ties; extremes overflow and underflow every step.
  double range = random.one_in(2) ? random.pick({2, 4, 8, 16}) : random.real(2, 20);
  if (random.one_in(30)) range = random.pick({1e-38, 1e-6, 1e6, 1e39});
  info.set_quantization_info(
      QuantizationInfo(static_cast<float>(range / codes), static_cast<int32_t>(zero_point)));
}

TensorInfo with_strides(const TensorInfo& info, const TensorShape& shape, const Strides& strides) {
  return TensorInfo(info).init(shape, info.data_type(), strides, info.element_size());
}

}  // namespace

Problem add_mul_add_problem(Random& random, AddMulAddCall call, Placement placement) {
  for (TensorInfo* info : {&call.x1, &call.x2, &call.mul, &call.add, &call.out, &call.sum}) {
    give_random_scale(random, *info);
  }
  Problem problem(random, placement);
  Array& x1 = problem.add(ACL_SRC_0, call.x1);
  Array& x2 = problem.add(ACL_SRC_1, call.x2);
  Array& mul = problem.add(ACL_SRC_2, call.mul);
  Array& add = problem.add(ACL_SRC_3, call.add);
  for (Array* input : {&x1, &x2, &mul, &add}) input->assign(random_numbers(random, *input->info()));

  const AddMulAddValues values =
      reference_add_mul_add(x1, x2, mul, add, call.activation, call.axis);
  const auto output = [&](int slot, const TensorInfo& info, Array& input, const Values& wanted) {
    const Array& array = call.is_in_place ? problem.alias(slot, input) : problem.add(slot, info);
    problem.expect(array, encode(*array.info(), wanted), Problem::Nans::kAny);
    return array.info();
  };
  ITensorInfo* out = output(ACL_DST_1, call.out, x1, values.result);
  ITensorInfo* sum =
      call.sum.is_initialized() ? output(ACL_DST_0, call.sum, x2, values.sum) : nullptr;
  problem.finish(
      [call, sum, out] {
        auto kernel = std::make_unique<CpuAddMulAddKernel>();
        kernel->configure(&call.x1, &call.x2, &call.mul, &call.add, sum, out,
                          ConvertPolicy::SATURATE, call.activation, call.axis);
        return kernel;
      },
      "add_mul_add on axis " + std::to_string(call.axis) + " with activation " +
          std::to_string(static_cast<int>(call.activation.activation())));
  return problem;
}

Problem select_problem(Random& random, const SelectCall& call, Placement placement) {
  Problem problem(random, placement);
  Array& condition = problem.add(ACL_SRC_0, call.condition);
  Array& x = problem.add(ACL_SRC_1, call.x);
  Array& y = problem.add(ACL_SRC_2, call.y);
  Bytes flags = random_bytes(random, call.condition);
  for (uint8_t& flag : flags) flag = random.one_in(2) ? flag : 0;
  condition.assign(flags);
  x.assign(random_bytes(random, call.x));
  y.assign(random_bytes(random, call.y));

  const Array& out = call.is_in_place ? problem.alias(ACL_DST, y) : problem.add(ACL_DST, call.out);
  problem.expect(out, reference_select(condition, x, y, out.info()->tensor_shape(), call.shapes),
                 Problem::Nans::kExact);
  problem.finish([call, out_info = out.info()] {
    auto kernel = std::make_unique<CpuSelectKernel>();
    kernel->configure(&call.condition, &call.x, &call.y, out_info, call.shapes);
    return kernel;
  });
  return problem;
}

Problem reshape_problem(Random& random, const TensorInfo& from, const TensorInfo& to,
                        Placement placement) {
  Problem problem(random, placement);
  Array& source = problem.add(ACL_SRC, from);
  source.assign(random_bytes(random, from));
  const Array& out = problem.add(ACL_DST, to);
  problem.expect(out, source.elements(), Problem::Nans::kExact);
  problem.finish([from, out_info = out.info()] {
    auto kernel = std::make_unique<CpuReshapeKernel>();
    kernel->configure(&from, out_info);
    return kernel;
  });
  return problem;
}

TensorInfo bytes_info(const TensorShape& shape, size_t element_size) {
  return TensorInfo().init(shape, DataType::BYTES, element_size);
}

TensorInfo permuted(const TensorInfo& info, const PerAxis<size_t>& axes) {
  TensorShape shape;
  Strides strides;
  for (const size_t axis : axes) {
    shape.push_back(info.tensor_shape()[axis]);
    strides.push_back(info.strides_in_bytes()[axis]);
  }
  return with_strides(info, shape, strides);
}

TensorInfo spaced(const TensorInfo& info, int64_t factor) {
  Strides strides = info.strides_in_bytes();
  for (int64_t& stride : strides) stride *= factor;
  return with_strides(info, info.tensor_shape(), strides);
}

TensorInfo with_random_strides(Random& random, const TensorInfo& info, bool is_input) {
  const TensorShape& shape = info.tensor_shape();
  return with_strides(info, shape, random.strides(shape, info.element_size(), is_input));
}

}  // namespace lanewise::test
