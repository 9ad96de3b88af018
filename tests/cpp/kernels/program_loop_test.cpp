// CpuProgramKernel against an interpreter that takes dense operands through one term at a time.

#include "kernels/elementwise/cpu_program_kernel.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>

#include "jit/code.h"
#include "kernels/elementwise/lowering.h"
#include "support/elementwise.h"
#include "support/problems.h"
#include "support/random_splitter.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

using Value = Program::Value;
using Builder = std::function<void(Program&)>;

/// `operands` are dense, with `count` elements each.
void interpret(const Program& program, int64_t count, const std::vector<std::byte*>& operands) {
  std::vector<std::vector<std::byte>> values;
  for (const Program::Term& term : program.terms) {
    std::vector<std::byte> value(count * term.size);
    ukernels::Span span{value.data(), {}, count, 0};
    for (size_t i = 0; i < term.arity; ++i) span.inputs[i] = values[term.inputs[i]].data();
    if (term.arity > 0) term.compute(span);
    if (term.kind == Program::Kind::kInput)
      std::copy_n(operands[term.operand], value.size(), span.out);
    for (int64_t i = 0; term.kind == Program::Kind::kConstant && i < count; ++i)
      std::copy_n(term.constant, term.size, span.out + (i * term.size));
    values.push_back(std::move(value));
  }
  for (const Program::Output& output : program.outputs)
    std::copy(values[output.term].begin(), values[output.term].end(), operands[output.operand]);
}

std::unique_ptr<CpuKernel> kernel_for(const Program& program, const TensorShape& shape,
                                      const std::vector<CpuProgramKernel::Layout>& layouts,
                                      int64_t total) {
  auto kernel = std::make_unique<CpuProgramKernel>();
  kernel->configure(program, shape, layouts, total);
  return kernel;
}

/// The operands of a loop, some of which share a buffer.
class Operands {
 public:
  Operands(Random& random, const TensorShape& shape, Placement placement = Placement::kHeap)
      : random_(random), shape_(shape), placement_(placement) {}

  const std::vector<DataType>& types() const { return types_; }

  /// `count` operands with these strides, each `distance` bytes after the one before.
  void add(DataType type, const Strides& strides, size_t count = 1, int64_t distance = 0) {
    TensorShape shape = shape_;
    Strides all_strides = strides;
    shape.push_back(static_cast<int64_t>(count));
    all_strides.push_back(distance);
    Array& array = arrays_.emplace_back(strided_info(shape, type, all_strides), placement_);
    // A short pattern of prime length is much quicker to make than as many numbers.
    const Bytes pattern = input_bytes_of(mixed_numbers(random_, type, 251), type);
    Bytes elements(array.info()->num_elements() * data_size_from_type(type));
    for (size_t at = 0; at < elements.size(); at += pattern.size())
      std::memcpy(&elements[at], pattern.data(), std::min(pattern.size(), elements.size() - at));
    array.assign(elements);
    for (size_t i = 0; i < count; ++i) {
      types_.push_back(type);
      operands_.push_back({static_cast<int64_t>(data_size_from_type(type)),
                           strides,
                           {arrays_.size() - 1, static_cast<int64_t>(i) * distance},
                           array.info()->total_size()});
    }
  }

  void add_dense(DataType type) { add(type, TensorInfo(shape_, type).strides_in_bytes()); }

  /// Up to `most` operands: apart in any layout, or side by side as channels or as parts of rows.
  void add_random(DataType type, size_t most, bool is_input) {
    const int64_t size = data_size_from_type(type);
    const int layout = random_.between(0, 5);
    if (layout < 2 || shape_.empty()) return add_dense(type);
    if (layout < 4) return add(type, random_.strides(shape_, size, is_input));
    const size_t count = random_.between(1, std::min<int64_t>(most, 5));
    const int64_t channels = count + random_.pick({0, 0, 0, 1, 9});
    Strides strides = spaced(TensorInfo(shape_, type), channels).strides_in_bytes();
    if (layout == 4) return add(type, strides, count, random_.one_in(4) ? -size : size);
    strides[shape_.size() - 1] = size;
    add(type, strides, count, size * shape_[shape_.size() - 1]);
  }

  /// Adds an input that has exactly the bytes of an output.
  void repeat(size_t output) {
    types_.push_back(types_[output]);
    operands_.push_back(operands_[output]);
    operands_.back().overwritten = 0;
    operands_[output].overwritten |= 1U << (operands_.size() - 1);
  }

  void pretend_to_be_large() {
    for (CpuProgramKernel::Layout& operand : operands_)
      operand.buffer_bytes = ukernels::kStreamingBytes;
  }

  std::unique_ptr<CpuKernel> loop(const Builder& build, int64_t total = 0) const {
    return kernel_for(built(build), shape_, operands_, total);
  }

  /// On each ISA. No byte may change but the outputs'.
  void check(const Builder& build, int64_t total = 0) {
    std::vector<Bytes> before;
    for (const Array& array : arrays_) before.push_back(array.storage());
    std::vector<std::byte*> origins;
    std::vector<std::vector<int64_t>> offsets;
    for (const CpuProgramKernel::Layout& operand : operands_) {
      const Array& array = arrays_[operand.location.buffer];
      uint8_t* first = array.buffer() + array.info()->offset_first_element_in_bytes();
      origins.push_back(reinterpret_cast<std::byte*>(first) + operand.location.offset);
      const int64_t lead = array.offsets(Window::of(ones(shape_.size() + 1)))[0];
      offsets.push_back(
          offsets_in(Window::of(shape_), operand.strides, lead + operand.location.offset));
    }
    const uint64_t seed = offsets[0].size() + operands_.size();
    on_each_isa([&] {
      for (size_t i = 0; i < arrays_.size(); ++i) arrays_[i].restore(before[i]);
      const auto planned = loop(build, total);
      const RandomSplitter splitter(seed);
      planned->run_unchecked({origins.data(), seed % 2 == 0 ? &splitter : nullptr});
      INFO(planned->describe());
      CHECK(mismatch(built(build), before, offsets) == "");
    });
  }

 private:
  static TensorShape ones(size_t rank) {
    TensorShape shape;
    while (shape.size() < rank) shape.push_back(1);
    return shape;
  }

  static Program built(const Builder& build) {
    Program program(get_isa());
    build(program);
    program.finish();
    return program;
  }

  std::string mismatch(const Program& program, std::vector<Bytes> expected,
                       const std::vector<std::vector<int64_t>>& offsets) const {
    const size_t count = offsets[0].size();
    std::vector<Bytes> dense(operands_.size());
    std::vector<std::byte*> rows;
    for (size_t k = 0; k < operands_.size(); ++k) {
      const size_t size = operands_[k].element_size;
      dense[k].resize(count * size);
      uint8_t* to = dense[k].data();
      const uint8_t* from = expected[operands_[k].location.buffer].data();
      rows.push_back(reinterpret_cast<std::byte*>(to));
      for (size_t i = 0; i < count; ++i) std::memcpy(to + (i * size), from + offsets[k][i], size);
    }
    interpret(program, static_cast<int64_t>(count), rows);

    std::vector<Bytes> found;
    for (const Array& array : arrays_) found.push_back(array.storage());
    for (size_t k = 0; k < operands_.size(); ++k) {
      if ((program.output_operands() >> k & 1) == 0) continue;
      const size_t size = operands_[k].element_size;
      for (size_t i = 0; i < count; ++i) {
        const uint8_t* truth = &dense[k][i * size];
        const uint8_t* result = &found[operands_[k].location.buffer][offsets[k][i]];
        std::memcpy(&expected[operands_[k].location.buffer][offsets[k][i]], result, size);
        if (std::memcmp(truth, result, size) == 0) continue;
        const Number a = numbers_of({result, result + size}, types_[k])[0];
        const Number b = numbers_of({truth, truth + size}, types_[k])[0];
        if (std::isnan(a) && std::isnan(b)) continue;
        return "element " + std::to_string(i) + " of operand " + std::to_string(k) + " is " +
               std::to_string(a) + ", not " + std::to_string(b);
      }
    }
    return found == expected ? "" : "a byte outside the outputs changed";
  }

  Random& random_;
  TensorShape shape_;
  Placement placement_;
  std::deque<Array> arrays_;
  std::vector<DataType> types_;
  std::vector<CpuProgramKernel::Layout> operands_;
};

Value call(Program& program, Op op, Value a, Value b = {}, Value c = {}) {
  const Value arguments[] = {a, b, c};
  const DataType given[] = {program.type_of(a), program.type_of(b), program.type_of(c)};
  OpTypes types{};
  return resolve_types(op, given, types) ? lower_op(program, op, types, arguments) : a;
}

/// Mostly cheap ops on values of the type `real`. The first `outputs` operands are written.
Builder random_program(uint64_t seed, const std::vector<DataType>& types, size_t outputs,
                       DataType real) {
  return [=](Program& program) {
    Random random(seed);
    std::vector<Value> values;
    for (size_t k = outputs; k < types.size(); ++k) values.push_back(program.input(k, types[k]));
    const auto constant = [&] {
      const Numbers specials = special_numbers(real);
      const double special = specials[random.between(0, kCoreSpecials - 1)];
      return program.constant(random.pick({special, random.real(-4, 4), 255.0, 0.25, 3.0}), real);
    };
    if (values.empty()) values.push_back(constant());
    const auto any = [&] { return values[random.bits() % values.size()]; };
    const auto argument = [&] {
      const int choice = random.between(0, 4);
      const Value value = choice < 2 ? values.back() : choice < 4 ? any() : constant();
      return random.one_in(8) ? value : program.cast(value, real);
    };
    // Each op adds at most seven values, and seldom more than three.
    for (int64_t left = random.between(0, 16); left > 0; --left) {
      Op op = random.pick({Op::kAdd, Op::kSubtract, Op::kMultiply, Op::kDivide});
      if (random.one_in(2)) {
        op = random.pick({Op::kMinimum, Op::kMaximum, Op::kClip, Op::kRelu,       Op::kNegative,
                          Op::kAbs,     Op::kSquare,  Op::kSqrt, Op::kReciprocal, Op::kFloor,
                          Op::kCeil,    Op::kTrunc,   Op::kRint, Op::kChoose,     Op::kChoose,
                          Op::kLess,    Op::kLess,    Op::kExp,  Op::kTanh,       Op::kArctan2,
                          Op::kSign});
      }
      const Value a = op == Op::kChoose ? any() : argument();
      const Value b = info_of(op).arity > 1 ? argument() : a;
      const Value c = info_of(op).arity > 2 ? argument() : a;
      if (random.one_in(12)) {
        const Value scale = program.cast(b, DataType::F32);
        const Value zero_point = program.constant(random.between(0, 3), DataType::S32);
        const DataType code =
            random.pick({DataType::U8, DataType::S8, DataType::U16, DataType::S16});
        const Value codes =
            random.one_in(2)
                ? program.cast(any(), code)
                : program.quantize(program.cast(a, DataType::F32),
                                   program.constant(0.3, DataType::F32), zero_point, code);
        values.push_back(program.dequantize(codes, scale, zero_point));
      } else {
        values.push_back(call(program, op, a, b, c));
      }
    }
    for (size_t k = 0; k < outputs; ++k)
      program.output(k, program.cast(k == 0 ? values.back() : any(), types[k]));
  };
}

void check_random_case(Random& random, Placement placement) {
  TensorShape shape = random.shape(3000);
  if (random.one_in(3)) shape = {random.between(1, 400), random.between(2, 4)};
  if (random.one_in(4)) shape = {random.between(1, 40), random.pick<int64_t>({16, 64, 85, 130})};
  if (random.one_in(12)) shape = {random.between(1, 3), random.between(500, 2500)};
  // A buffer has one axis more than its operands.
  if (shape.size() == max_rank || std::count(shape.begin(), shape.end(), 0) != 0) return;

  const DataType real = random.pick({DataType::F32, DataType::F32, DataType::F64});
  const auto type = [&] { return random.one_in(3) ? random.pick(kNumericTypes) : real; };
  Operands operands(random, shape, placement);
  const size_t outputs = random.pick({1, 1, 1, 2, 3, 4});
  while (operands.types().size() < outputs)
    operands.add_random(type(), outputs - operands.types().size(), false);
  if (random.one_in(6)) {
    operands.add_random(random.pick({DataType::U8, DataType::S8, DataType::BOOL}), 1, true);
  } else {
    for (int64_t left = random.pick({0, 0, 1, 4}); left > 0; --left)
      operands.repeat(random.bits() % outputs);
    for (int64_t left = random.between(0, 4); left > 0; --left)
      operands.add_random(type(), 4, true);
  }
  if (random.one_in(4)) operands.pretend_to_be_large();
  operands.check(random_program(random.bits(), operands.types(), outputs, real),
                 random.pick({0, 1 << 20}));
}

TEST_CASE("program loops: random programs in random layouts") {
  Random random(1);
  for (int i = 0; i < scaled(500); ++i) {
    INFO("case ", i);
    check_random_case(random, Placement::kHeap);
  }
}

TEST_CASE("program loops: touch nothing before or after their operands") {
  Random random(2);
  for (int i = 0; i < scaled(200); ++i) {
    INFO("case ", i);
    check_random_case(random, i % 2 == 0 ? Placement::kAfterGuard : Placement::kBeforeGuard);
  }
}

TEST_CASE("program loops: more live values than there are registers") {
  Random random(3);
  Operands operands(random, {5, 333});
  while (operands.types().size() < Program::kMaxOperands) operands.add(DataType::F64, {8, 40});
  for (const Op op : {Op::kNegative, Op::kSign}) {
    operands.check([op](Program& program) {
      std::vector<Value> values;
      for (size_t k = 1; k < Program::kMaxOperands; ++k) {
        values.push_back(program.apply(op, program.input(k, DataType::F64)));
      }
      Value sum = values.back();
      for (const Value value : values) sum = program.apply(Op::kSubtract, value, sum);
      program.output(0, sum);
    });
  }
}

TEST_CASE("program loops: long rows whose operands are aligned differently") {
  Random random(8);
  for (const DataType real : {DataType::F32, DataType::F64}) {
    const auto size = static_cast<int64_t>(data_size_from_type(real));
    Operands operands(random, {8300}, Placement::kBeforeGuard);
    operands.add_dense(real);
    operands.add(real, {size}, 2, 8301 * size);
    operands.check([real](Program& program) {
      const Value x = program.input(2, real);
      const Value sum = program.apply(Op::kAdd, x, program.input(1, real));
      program.output(0, program.apply(Op::kSubtract, program.apply(Op::kMultiply, sum, x), x));
    });
  }
}

/// Checks a function of one byte on every code. On each SIMD ISA, its description names `method`.
void check_byte_function(DataType code, DataType result, int64_t total, const std::string& method,
                         const std::function<Value(Program&, Value)>& function) {
  on_each_isa([&] {
    Program program(get_isa());
    program.output(0, program.cast(function(program, program.input(1, code)), result));
    program.finish();
    constexpr int64_t kCount = 256 + 37;
    const auto size = static_cast<int64_t>(data_size_from_type(result));
    std::vector<std::byte> codes(kCount);
    for (int64_t i = 0; i < kCount; ++i) codes[i] = static_cast<std::byte>(i);
    std::vector<std::byte> truths(kCount * size);
    std::vector<std::byte> found(truths.size());
    interpret(program, kCount, {truths.data(), codes.data()});
    const auto loop =
        kernel_for(program, {kCount}, {{size, {size}, {0, 0}, 0}, {1, {1}, {1, 0}, 0}}, total);
    std::byte* const origins[] = {found.data(), codes.data()};
    loop->run_unchecked({origins});
    CHECK(found == truths);
    if (get_isa() != Isa::SCALAR) CHECK(loop->describe().find(method) != std::string::npos);
  });
}

TEST_CASE("program loops: functions of a byte divided by a constant keep the quotient's bits") {
  Random random(6);
  Numbers divisors{255.0, 127.5, -3.0, 0.1, 256.0, 1e-30, 0x1p-127, 0x1p127};
  while (divisors.size() < static_cast<size_t>(scaled(200))) divisors.push_back(random.real(-1, 1));
  for (const Number divisor : divisors) {
    const DataType real = random.pick({DataType::F32, DataType::F32, DataType::F64});
    const double mean = random.pick({0.0, 0.485, 3.0});
    check_byte_function(
        random.pick({DataType::U8, DataType::S8}), real, 0, "divide",
        [&](Program& program, Value codes) {
          const auto apply = [&](Op op, Value x, Number y) {
            return program.apply(op, x, program.constant(static_cast<double>(y), real));
          };
          const Value scaled = apply(Op::kDivide, program.cast(codes, real), divisor);
          return apply(Op::kDivide, apply(Op::kSubtract, scaled, mean), divisor);
        });
  }
}

TEST_CASE("program loops: tables of bytes that lie on a line, or nearly") {
  Random random(7);
  const auto check = [&](double slope, double intercept, Op bend, const char* method = "") {
    const DataType code = random.pick({DataType::U8, DataType::S8});
    const DataType result = random.pick({DataType::U8, DataType::S8});
    const double low = random.between(-130, 20);
    check_byte_function(code, result, 1 << 20, method, [&](Program& program, Value codes) {
      const auto number = [&](double value) { return program.constant(value, DataType::F32); };
      Value x = program.apply(Op::kMultiply, program.cast(codes, DataType::F32), number(slope));
      x = program.apply(bend, program.apply(Op::kAdd, x, number(intercept)));
      return program.apply(Op::kClip, x, number(low), number(low + 200));
    });
  };
  for (int i = 0; i < scaled(150); ++i) {
    const double slope = random.pick({random.real(-2, 2), random.real(-12, 12), 0.5, 1.0, 0.0});
    check(slope, random.real(-100, 100),
          random.pick({Op::kRint, Op::kFloor, Op::kAbs, Op::kTrunc}));
  }
  check(0.8127, 20.3, Op::kRint, "clamped line");
  check(-0.8127, 100.3, Op::kRint, "clamped line");
  // Ties go to even, which no line follows.
  check(0.5, 20, Op::kRint, "lookup table");
}

TEST_CASE("program loops: a table follows the scalars that it is made from") {
  on_each_isa([] {
    Program program(get_isa());
    const Value x = program.cast(program.input(1, DataType::U8), DataType::F32);
    const Value divisor = program.cast(program.input(2, DataType::F64), DataType::F32);
    const Value root = program.apply(Op::kSqrt, program.apply(Op::kDivide, x, divisor));
    program.output(0, program.cast(root, DataType::U8));
    program.finish();
    const auto loop = kernel_for(
        program, {256}, {{1, {1}, {0, 0}, 0}, {1, {1}, {1, 0}, 0}, {8, {0}, {2, 0}, 0}}, 1 << 20);
    uint8_t codes[256];
    for (int code = 0; code < 256; ++code) codes[code] = code;
    for (double value : {0.5, 0.5, 0.01, 3.0, 0.5}) {
      Bytes found(256);
      Bytes expected;
      for (const uint8_t code : codes)
        expected.push_back(static_cast<uint8_t>(std::sqrt(code / static_cast<float>(value))));
      std::byte* const origins[] = {reinterpret_cast<std::byte*>(found.data()),
                                    reinterpret_cast<std::byte*>(codes),
                                    reinterpret_cast<std::byte*>(&value)};
      loop->run_unchecked({origins});
      CHECK(found == expected);
    }
    CHECK(loop->describe().find("lookup table") != std::string::npos);
  });
}

TEST_CASE("program loops: describe their micro-kernels") {
  Random random(5);
  const auto check_description = [](const Operands& operands, const Builder& build, int64_t total,
                                    const std::string& text, const std::string& op_by_op = "") {
    on_each_isa([&] {
      const bool differs = !jit::is_enabled(get_isa()) && !op_by_op.empty();
      CHECK(operands.loop(build, total)->describe() ==
            to_string(get_isa()) + (" " + (differs ? op_by_op : text)));
    });
  };

  Operands pairs(random, {1000});
  pairs.add(DataType::F32, {8}, 2, 4);
  pairs.add(DataType::F32, {8}, 2, 4);
  const Builder butterfly = [](Program& program) {
    const Value a = program.input(2, DataType::F32);
    const Value b = program.input(3, DataType::F32);
    program.output(0, program.apply(Op::kAdd, a, b));
    program.output(1, program.apply(Op::kSubtract, a, b));
  };
  check_description(pairs, butterfly, 0, "deinterleave 2, generated(add, subtract), interleave 2",
                    "deinterleave 2, add, subtract, interleave 2");

  for (const DataType type : {DataType::S8, DataType::F16, DataType::F32, DataType::F64}) {
    Operands bytes(random, {1000});
    bytes.add_dense(type);
    bytes.add_dense(DataType::U8);
    const Builder expensive = [type](Program& program) {
      const auto x = [&] { return program.cast(program.input(1, DataType::U8), DataType::F64); };
      program.output(
          0, program.cast(program.apply(Op::kMultiply, program.apply(Op::kSin, x()), x()), type));
    };
    check_description(bytes, expensive, 1 << 20, "lookup table");
    bytes.check(expensive, 1 << 20);
    if (type == DataType::F64)
      check_description(bytes, expensive, 1000, "generated(cast uint8 to float64, sin, multiply)",
                        "cast uint8 to float64, sin, multiply");
  }
}

TEST_CASE("activations with a factor of zero reach their limit at infinity") {
  for (const Activation function : {Activation::LINEAR, Activation::TANH}) {
    const bool is_linear = function == Activation::LINEAR;
    Program program(get_isa());
    const ActivationLayerInfo activation(function, is_linear ? 0 : 1, is_linear ? 1 : 0);
    program.output(0, lower_activation(program, activation, program.input(0, DataType::F32)));
    program.finish();
    float values[] = {INFINITY, -INFINITY, 2, NAN};
    interpret(program, 4, {reinterpret_cast<std::byte*>(values)});
    for (int i = 0; i < 3; ++i) CHECK(values[i] == (is_linear ? 1 : 0));
    CHECK(std::isnan(values[3]));
  }
}

}  // namespace
}  // namespace lanewise::test
