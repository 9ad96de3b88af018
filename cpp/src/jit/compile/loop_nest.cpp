#include "jit/compile/loop_nest.h"

#include <algorithm>

#include "jit/compile/pressure.h"

namespace lanewise::jit {
namespace {

/// The order of a sum depends on this, so `ukernels::row_sums` has the same number.
constexpr int32_t kMostCopies = 4;

using Liveness = std::vector<uint8_t>;

Value chosen_input(const Instruction& choice, bool is_tail) {
  return choice.inputs[is_tail ? 0 : 1];
}

Liveness find_live(const Instructions& all, bool is_tail) {
  Liveness is_live(all.size());
  for (size_t index = all.size(); index-- > 0;) {
    const Instruction& x = all[index];
    if (x.has_effect()) is_live[index] = !is_tail || x.op != Opcode::kPrefetch;
    if (!is_live[index]) continue;
    for (const Value input : x.inputs) {
      if (input != kNoValue && (x.op != Opcode::kIfTail || input == chosen_input(x, is_tail)))
        is_live[input] = true;
    }
  }
  return is_live;
}

/// Copies the steps of a trace, and gives their values new numbers.
class Unroller {
 public:
  Unroller(const Trace& trace, LoopNest& nest)
      : all_(trace.instructions()),
        step_(trace.target().step()),
        nest_(nest),
        copies_(all_.size()) {
    for (size_t index = 0; index < all_.size(); ++index)
      copies_[index].values.fill(static_cast<Value>(index));
  }

  Instructions unroll(const Liveness& is_live, int32_t count, bool is_tail) {
    Instructions block;
    block.reserve(count * all_.size());
    for (size_t index = 0; index < all_.size(); ++index) {
      const Instruction& x = all_[index];
      if (!is_live[index] || x.section != Section::kStep) continue;
      if (x.op == Opcode::kIfTail) {
        copies_[index] = copies_[chosen_input(x, is_tail)];
      } else if (x.op == Opcode::kAddCopies) {
        copies_[index] = add_pairwise(copies_[x.inputs[0]], count, x.type, block);
      } else {
        copies_[index] = repeat(x, count, block);
      }
    }
    return block;
  }

 private:
  struct Copies {
    std::array<Value, kMostCopies> values;
    bool are_merged = false;  ///< One value stands for all the steps.
  };

  Value append(Instruction x, Instructions& block) {
    if (x.op == Opcode::kAccumulate) {
      x.op = Opcode::kAdd;
      x.result = x.inputs[0];
    } else if (!x.has_effect()) {
      x.result = nest_.value_count++;
    }
    block.push_back(x);
    return x.result;
  }

  Copies add_pairwise(Copies sums, int32_t count, DataType type, Instructions& block) {
    for (; count > 1; count /= 2) {
      for (int32_t i = 0; i < count; i += 2)
        sums.values[i / 2] =
            append(Instruction(Opcode::kAdd, type, sums.values[i], sums.values[i + 1]), block);
    }
    sums.are_merged = true;
    return sums;
  }

  Copies repeat(const Instruction& x, int32_t count, Instructions& block) {
    constexpr int32_t kLineBytes = 64;
    Copies results{};
    for (const Value input : x.inputs)
      results.are_merged |= input != kNoValue && copies_[input].are_merged;
    for (int32_t copy = 0; copy < (results.are_merged ? 1 : count); ++copy) {
      Instruction each = x;
      for (Value& input : each.inputs)
        input = input == kNoValue ? input : copies_[input].values[copy];
      if (x.address.base == Base::kOperand) each.address.offset += copy * step_ * x.lane_bytes();
      if (x.op == Opcode::kPrefetch && each.address.offset % kLineBytes != 0) continue;
      results.values[copy] = append(each, block);
    }
    return results;
  }

  const Instructions& all_;
  int32_t step_;
  LoopNest& nest_;
  std::vector<Copies> copies_;
};

/// As many copies as have room in the registers, and in the cache of decoded instructions.
int32_t choose_unroll(const LoopNest& nest, const Target& target) {
  constexpr size_t kMostInstructions = 1536;
  if (nest.accumulator != kNoValue) return kMostCopies;
  const Instructions& step = nest.blocks[LoopNest::kSingle];
  const Pressure pressure = pressure_of(step, nest.value_count, target);
  const auto fits = [&](int32_t copies) {
    return copies * step.size() <= kMostInstructions &&
           (copies * pressure.vectors) + kReloadRegisters <=
               __builtin_popcount(target.vector_registers) &&
           copies * pressure.masks <= 2 * __builtin_popcount(target.mask_registers);
  };
  int32_t copies = kMostCopies;
  while (copies > 1 && !fits(copies)) copies /= 2;
  return copies;
}

}  // namespace

LoopNest nest_loops(const Trace& trace) {
  const Instructions& all = trace.instructions();
  const Liveness in_whole = find_live(all, false);
  const Liveness in_tail = find_live(all, true);
  LoopNest nest;
  nest.value_count = static_cast<Value>(all.size());
  for (size_t index = 0; index < all.size(); ++index) {
    const Instruction& x = all[index];
    if (!in_whole[index] && !in_tail[index]) continue;
    if (x.section == Section::kSetup) nest.blocks[LoopNest::kSetup].push_back(x);
    if (x.section == Section::kRowStart) nest.blocks[LoopNest::kRowStart].push_back(x);
    if (x.section == Section::kRowEnd) nest.blocks[LoopNest::kRowEnd].push_back(x);
    if (x.op == Opcode::kAccumulate) nest.accumulator = x.inputs[0];
    if (x.address.base == Base::kOperand && x.section != Section::kSetup)
      nest.moving_operands |= 1U << x.address.operand;
  }
  Unroller unroller(trace, nest);
  nest.blocks[LoopNest::kSingle] = unroller.unroll(in_whole, 1, false);
  nest.blocks[LoopNest::kTail] = unroller.unroll(in_tail, 1, true);
  nest.unroll = choose_unroll(nest, trace.target());
  if (nest.unroll > 1)
    nest.blocks[LoopNest::kUnrolled] = unroller.unroll(in_whole, nest.unroll, false);
  return nest;
}

}  // namespace lanewise::jit
