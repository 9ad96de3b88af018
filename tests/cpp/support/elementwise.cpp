#include "support/elementwise.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <sstream>

#include "kernels/elementwise/cpu_elementwise_kernel.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

using Configure =
    std::function<void(CpuElementwiseKernel&, const ITensorInfo* const* inputs, ITensorInfo* out)>;

Number element(const Numbers& operand, size_t index) {
  return operand[operand.size() == 1 ? 0 : index];
}

TensorInfo row_info(size_t count, DataType type) {
  return count == 1 ? TensorInfo({}, type) : TensorInfo({static_cast<int64_t>(count)}, type);
}

void check_kernel(const Configure& configure, const std::vector<Numbers>& operands, DataType from,
                  const Numbers& truths, DataType to, const Tolerance& tolerance,
                  Placement placement, bool moves_bools = false) {
  ITensorPack pack;
  std::deque<Array> inputs;
  const ITensorInfo* infos[kMaxArity] = {};
  for (size_t i = 0; i < operands.size(); ++i) {
    Array& input = inputs.emplace_back(row_info(operands[i].size(), from), placement);
    input.assign(input_bytes_of(operands[i], from));
    pack.add_tensor(ACL_SRC + static_cast<int>(i), &input);
    infos[i] = input.info();
  }
  const auto run = [&] {
    Array out(row_info(truths.size(), to), placement);
    pack.add_tensor(ACL_DST, &out);
    CpuElementwiseKernel kernel;
    configure(kernel, infos, out.info());
    kernel.run_op(pack, kernel.window(), {});
    Bytes bytes(out.buffer(), out.buffer() + out.info()->total_size());
    if (moves_bools)
      std::replace_if(bytes.begin(), bytes.end(), [](uint8_t x) { return x > 1; }, 1);
    return bytes;
  };
  check_results(run, operands, truths, to, tolerance);
}

std::string describe(const TensorInfo& codes) {
  std::ostringstream text;
  text << "first scale " << std::hexfloat << codes.quantization_info().scale()[0]
       << " and zero point " << codes.quantization_info().offset()[0];
  return text.str();
}

}  // namespace

void check_results(const std::function<Bytes()>& run, const std::vector<Numbers>& operands,
                   const Numbers& truths, DataType type, const Tolerance& tolerance) {
  const auto first_fault = [&](const Numbers& found) -> std::string {
    for (size_t i = 0; i < truths.size(); ++i) {
      if (is_acceptable(found.at(i), truths[i], type, tolerance)) continue;
      std::ostringstream text;
      text.precision(20);
      text << "element " << i << " of " << truths.size() << " is " << found[i] << ", not "
           << truths[i] << ", from";
      for (const Numbers& operand : operands) text << " " << element(operand, i);
      return text.str();
    }
    return "";
  };
  on_each_isa([&] { CHECK(first_fault(numbers_of(run(), type)) == ""); });
}

void check_op(Op op, DataType type, const std::vector<Numbers>& operands, Placement placement) {
  INFO(std::string(info_of(op).name), " of ", std::string(to_string(type)));
  const DataType input_types[kMaxArity] = {type, type, type};
  OpTypes types{};
  resolve_types(op, input_types, types).throw_if_error();
  size_t count = 0;
  for (const Numbers& operand : operands) count = std::max(count, operand.size());
  Numbers truths(count);
  for (size_t i = 0; i < count; ++i) {
    const auto argument = [&](size_t n) {
      return n < operands.size() ? element(operands[n], i) : 0;
    };
    truths[i] = reference_op(op, types, argument(0), argument(1), argument(2));
  }
  // As Select does, this op moves the byte of a bool as it is, so any but zero stands for true.
  const bool moves_bools = op == Op::kChoose && type == DataType::BOOL;
  check_kernel([op](auto& kernel, auto inputs, auto out) { kernel.configure_op(op, inputs, out); },
               operands, type, truths, types.result, tolerance_of(op, types.result), placement,
               moves_bools);
}

void check_cast(const Numbers& numbers, DataType from, DataType to, ConvertPolicy policy,
                Placement placement) {
  INFO(std::string(to_string(from)), " to ", std::string(to_string(to)),
       std::string(policy == ConvertPolicy::WRAP ? ", wrapping" : ", saturating"));
  Numbers truths = numbers;
  for (Number& x : truths) x = reference_cast(x, from, to, policy);
  check_kernel(
      [&](auto& kernel, auto inputs, auto out) { kernel.configure_cast(*inputs, to, policy, out); },
      {numbers}, from, truths, to, {}, placement);
}

std::vector<int64_t> channels_of(const TensorInfo& codes) {
  Strides strides = Strides::filled(codes.num_dimensions(), 0);
  if (const auto axis = codes.quantization_info().axis()) strides[*axis] = 1;
  return offsets_in(Window::of(codes.tensor_shape()), strides);
}

Problem quantize_problem(Random& random, const Numbers& numbers, DataType from,
                         const TensorInfo& codes, Placement placement) {
  const QuantizationInfo& parameters = codes.quantization_info();
  const std::vector<int64_t> channels = channels_of(codes);
  Numbers truths(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    const float steps = std::rint(static_cast<float>(numbers[i]) / parameters.scale()[channels[i]]);
    truths[i] = converted((std::isnan(steps) ? 0.0 : steps) + parameters.offset()[channels[i]],
                          codes.data_type());
  }
  Problem problem(random, placement);
  const TensorInfo reals(codes.tensor_shape(), from);
  problem.add(ACL_SRC, reals).assign(input_bytes_of(numbers, from));
  const Array& out = problem.add(ACL_DST, codes);
  problem.expect(out, bytes_of(truths, codes.data_type()), Problem::Nans::kExact);
  problem.finish(
      [reals, codes, out_info = out.info()] {
        auto kernel = std::make_unique<CpuElementwiseKernel>();
        kernel->configure_quantize(&reals, codes.data_type(), codes.quantization_info(), out_info);
        return kernel;
      },
      "quantize with " + describe(codes));
  return problem;
}

Problem dequantize_problem(Random& random, const TensorInfo& codes, DataType to,
                           Placement placement) {
  const QuantizationInfo& parameters = codes.quantization_info();
  const std::vector<int64_t> channels = channels_of(codes);
  const Numbers numbers = mixed_numbers(random, codes.data_type(), channels.size());
  Numbers truths(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    truths[i] = static_cast<float>(numbers[i] - parameters.offset()[channels[i]]) *
                parameters.scale()[channels[i]];
  }
  Problem problem(random, placement);
  problem.add(ACL_SRC, codes).assign(bytes_of(numbers, codes.data_type()));
  const Array& out = problem.add(ACL_DST, TensorInfo(codes.tensor_shape(), to));
  problem.expect(out, bytes_of(truths, to), Problem::Nans::kExact);
  problem.finish(
      [codes, to, out_info = out.info()] {
        auto kernel = std::make_unique<CpuElementwiseKernel>();
        kernel->configure_dequantize(&codes, to, out_info);
        return kernel;
      },
      "dequantize with " + describe(codes));
  return problem;
}

Numbers mixed_numbers(Random& random, DataType type, size_t count) {
  const Numbers specials = special_numbers(type);
  Numbers numbers(count);
  for (Number& x : numbers)
    x = random.one_in(6) ? specials[random.bits() % specials.size()] : random_number(random, type);
  return numbers;
}

}  // namespace lanewise::test
