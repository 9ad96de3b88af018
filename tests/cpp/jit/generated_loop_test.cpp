// Generated code against the loops of the same program's terms, which must give the same bits.

#include <cmath>
#include <cstring>
#include <deque>

#include "core/errors.h"
#include "kernels/elementwise/block_program.h"
#include "kernels/elementwise/lowering.h"
#include "support/elementwise.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

using Value = Program::Value;
using Builder = std::function<void(Program&)>;

enum class Spread { kDense, kPerColumn, kPerRow, kScalar };

/// The operands of one block, each beside a guard page.
class Trial {
 public:
  Trial(Random& random, int64_t rows, int64_t cols) : random_(random), rows_(rows), cols_(cols) {}

  size_t count() const { return arrays_.size(); }
  DataType type(size_t k) const { return arrays_[k].info()->data_type(); }

  /// Tame numbers are rare lanes of no function, so that generated code computes them all.
  void add(DataType type, Spread spread = Spread::kDense, bool is_tame = false) {
    const bool has_rows = spread == Spread::kDense || spread == Spread::kPerRow;
    const bool is_splat = spread >= Spread::kPerRow;
    const TensorInfo info({has_rows ? rows_ : 1, is_splat ? 1 : cols_}, type);
    Numbers numbers = mixed_numbers(random_, type, std::min<size_t>(info.num_elements(), 509));
    for (Number& x : numbers)
      x = is_tame && is_data_type_float(type) ? converted(random_.real(0.1, 3), type) : x;
    const Bytes pattern = input_bytes_of(numbers, type);
    Bytes elements(info.total_size());
    for (size_t at = 0; at < elements.size(); at += pattern.size())
      std::memcpy(&elements[at], pattern.data(), std::min(pattern.size(), elements.size() - at));
    Array& array =
        arrays_.emplace_back(info, random_.pick({Placement::kAfterGuard, Placement::kBeforeGuard}));
    array.assign(elements);
    layout_.splats |= uint32_t{is_splat} << operands_.size();
    layout_.scalars |= uint32_t{spread == Spread::kScalar} << operands_.size();
    operands_.push_back({reinterpret_cast<std::byte*>(array.buffer()),
                         has_rows ? info.strides_in_bytes()[0] : 0, is_splat});
  }

  void pretend_to_be_large() {
    layout_.prefetched = ~1U;
    layout_.streamed = 1;
    operands_[0].is_streaming = true;
  }

  /// On each ISA with a generator. Tells whether any code was generated.
  bool check(const Builder& build) {
    bool is_generated = false;
    on_each_isa([&] {
      if (!jit::is_enabled(get_isa())) return;
      Program program(get_isa());
      build(program);
      const BlockProgram generated(program, layout_);
      jit::set_enabled(false);
      const BlockProgram op_by_op(program, layout_);
      jit::set_enabled(true);
      std::vector<std::string> names;
      generated.describe(names);
      for (const std::string& name : names) is_generated |= name.rfind("generated(", 0) == 0;
      INFO(program.op_names(), " on ", rows_, " x ", cols_);
      const std::vector<Bytes> expected = results_of(op_by_op);
      CHECK(mismatch(results_of(generated), expected) == "");
    });
    return is_generated;
  }

 private:
  std::vector<Bytes> results_of(const BlockProgram& ready) {
    std::vector<Bytes> before;
    for (const Array& array : arrays_) before.push_back(array.storage());
    ready.run({rows_, cols_, operands_.data()});
    std::vector<Bytes> after;
    for (size_t k = 0; k < count(); ++k) {
      after.push_back(arrays_[k].storage());
      arrays_[k].restore(before[k]);
    }
    return after;
  }

  std::string mismatch(const std::vector<Bytes>& found, const std::vector<Bytes>& expected) const {
    for (size_t k = 0; k < count(); ++k) {
      const size_t size = data_size_from_type(type(k));
      for (size_t at = 0; found[k] != expected[k] && at < found[k].size(); at += size) {
        if (std::memcmp(&found[k][at], &expected[k][at], size) == 0) continue;
        const Number a = numbers_of({&found[k][at], &found[k][at] + size}, type(k))[0];
        const Number b = numbers_of({&expected[k][at], &expected[k][at] + size}, type(k))[0];
        if (std::isnan(a) && std::isnan(b)) continue;
        return "byte " + text_of(at) + " of operand " + text_of(k) + " starts " +
               std::to_string(a) + ", not " + std::to_string(b);
      }
    }
    return "";
  }

  Random& random_;
  int64_t rows_;
  int64_t cols_;
  BlockLayout layout_;
  std::deque<Array> arrays_;
  std::vector<ukernels::Rows> operands_;
};

bool has_generator() {
  return std::any_of(options().isas.begin(), options().isas.end(), jit::is_enabled);
}

/// Writes the first operand, and beside it a float, so that the whole is worth generating.
void finish_with(Program& program, Value value) {
  program.output(0, value);
  program.output(1, program.apply(Op::kNegative, program.cast(value, DataType::F64)));
  program.finish();
}

TEST_CASE("generated loops: each op in each type") {
  Random random(1);
  for (size_t index = 0; index < kOpCount; ++index) {
    const auto op = static_cast<Op>(index);
    for (const DataType type : kNumericTypes) {
      if (!computes_in(info_of(op).rule, type) || (op == Op::kPower && !is_data_type_float(type)))
        continue;
      for (const bool is_tame : {false, true}) {
        INFO(text_of(type));
        Trial trial(random, 3, 171);
        trial.add(info_of(op).gives_bool() ? DataType::BOOL : type);
        trial.add(DataType::F64);
        for (size_t i = 0; i < kMaxArity; ++i) trial.add(type, Spread::kDense, is_tame);
        const bool is_generated = trial.check([&](Program& program) {
          const auto input = [&](size_t i) { return program.input(2 + i, type); };
          finish_with(program, program.apply(op, input(0), input(1), input(2)));
        });
        CHECK(is_generated == has_generator());
      }
    }
  }
}

TEST_CASE("generated loops: each cast") {
  Random random(2);
  for (const DataType from : kNumericTypes) {
    for (const DataType to : kNumericTypes) {
      Trial trial(random, 3, 171);
      for (const DataType type : {to, DataType::F64, from}) trial.add(type);
      for (const ConvertPolicy policy : {ConvertPolicy::WRAP, ConvertPolicy::SATURATE}) {
        trial.check([&](Program& program) {
          finish_with(program, program.cast(program.input(2, from), to, policy));
        });
      }
    }
  }
}

/// Any ops on values of any types, each of which is used. It gives the last.
Value random_terms(Program& program, Random& random, std::vector<Value>& values, DataType usual) {
  const auto any = [&] { return values[random.bits() % values.size()]; };
  const auto argument = [&](DataType type) {
    if (random.one_in(5))
      return program.constant(random.pick({0.0, -0.0, 1.0, 2.0, 0.3, -7.0}), type);
    return program.cast(any(), type, random.pick({ConvertPolicy::WRAP, ConvertPolicy::SATURATE}));
  };
  for (int64_t left = random.between(1, 30); left > 0 && program.terms.size() < 80; --left) {
    const Op op =
        random.one_in(3)
            ? random.pick({Op::kAdd, Op::kMultiply, Op::kChoose, Op::kLess, Op::kLogicalAnd})
            : static_cast<Op>(random.bits() % kOpCount);
    const DataType type = random.one_in(4) ? random.pick(kNumericTypes) : usual;
    Value arguments[] = {values.back(), argument(type), argument(type)};
    if (op != Op::kChoose && info_of(op).rule != TypeRule::kLogical)
      arguments[0] = program.cast(arguments[0], type);
    if (info_of(op).rule == TypeRule::kLogical) arguments[1] = any();
    const DataType given[] = {program.type_of(arguments[0]), program.type_of(arguments[1]), type};
    OpTypes types{};
    if (!resolve_types(op, given, types) ||
        (op == Op::kPower && !is_data_type_float(types.argument)))
      continue;
    values.push_back(lower_op(program, op, types, arguments));
  }
  return values.back();
}

void check_random_program(Random& random, bool sums, int& generated) {
  const int64_t cols =
      random.pick({random.between(1, 20), random.between(1, 200), random.between(1, 5000)});
  Trial trial(random, random.between(1, cols > 200 ? 2 : 9), cols);
  const DataType usual = random.pick({DataType::F32, DataType::F32, DataType::F64, DataType::S32});
  const auto type = [&] { return random.one_in(3) ? random.pick(kNumericTypes) : usual; };
  const size_t outputs = sums ? 1 : random.pick({1, 1, 2, 3, 8});
  if (sums) trial.add(DataType::F64, random.pick({Spread::kPerRow, Spread::kScalar}), true);
  while (trial.count() < outputs) trial.add(type());
  const DataType summed = random.pick({DataType::F32, DataType::F64});
  const bool is_tame = !random.one_in(3);
  for (int64_t left = random.between(1, 8); left > 0; --left) {
    const Spread spread = random.pick({Spread::kPerColumn, Spread::kPerRow, Spread::kScalar});
    trial.add(type(), random.one_in(3) ? spread : Spread::kDense, is_tame);
  }
  if (!sums && random.one_in(4)) trial.pretend_to_be_large();
  generated += int{trial.check([&, seed = random.bits()](Program& program) {
    Random choices(seed);
    std::vector<Value> values;
    // The first output is an input too, so that a step that ran twice would show.
    for (size_t k = 0; k < trial.count(); ++k) {
      if (k >= outputs || (outputs == 1 && !sums && !is_tame))
        values.push_back(program.input(k, trial.type(k)));
    }
    Value value = random_terms(program, choices, values, usual);
    for (size_t k = 0; k < outputs; ++k) {
      program.output(k, program.cast(value, sums ? summed : trial.type(k)));
      value = values[choices.bits() % values.size()];
    }
    program.finish();
    if (sums) program.sum_output();
  })};
}

TEST_CASE("generated loops: random programs, stored and summed") {
  Random random(3);
  const int count = scaled(1500);
  int generated = 0;
  for (int i = 0; i < count; ++i) {
    INFO("case ", i);
    check_random_program(random, i % 4 == 3, generated);
  }
  if (has_generator()) CHECK(generated > count / 2);
}

TEST_CASE("generated loops: more live vectors and masks than there are registers") {
  Random random(4);
  for (const DataType real : {DataType::F32, DataType::F64}) {
    Trial trial(random, 2, 171);
    while (trial.count() < 21)
      trial.add(real, trial.count() % 5 == 4 ? Spread::kPerRow : Spread::kDense, true);
    const bool is_generated = trial.check([real](Program& program) {
      std::vector<std::pair<Value, Value>> pairs;
      for (size_t k = 1; k < 21; ++k) {
        const Value x = program.apply(k % 2 == 0 ? Op::kTanh : Op::kErf, program.input(k, real));
        pairs.emplace_back(x, program.apply(Op::kLess, x, program.constant(0.8, real)));
      }
      Value total = pairs.back().first;
      for (const auto& [x, is_small] : pairs) {
        const Value flags = program.cast(is_small, integer_type(data_size_from_type(real), false));
        total = program.apply(Op::kChoose, flags, total, program.apply(Op::kSubtract, x, total));
      }
      program.output(0, total);
      program.finish();
    });
    CHECK(is_generated == has_generator());
  }
}

}  // namespace
}  // namespace lanewise::test
