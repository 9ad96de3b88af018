#include "jit/compile/allocate.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "jit/compile/pressure.h"
#include "jit/ir/convention.h"

namespace lanewise::jit {
namespace {

class RegisterAllocator {
 public:
  RegisterAllocator(LoopNest& nest, const Target& target)
      : nest_(nest), target_(target), ranges_(nest.value_count) {
    files_[0].free = target.vector_registers;
    files_[1].free = target.mask_registers;
  }

  int32_t run() {
    find_shared_values();
    pin_shared_values();
    for (Instructions& block : nest_.blocks) block = allocate(block);
    return frame_bytes_;
  }

 private:
  static constexpr int32_t kNever = std::numeric_limits<int32_t>::max();
  static constexpr int kNoRegister = -1;
  static constexpr int32_t kNoSlot = 0;

  struct LiveRange {
    int block = -1;  ///< The one that makes it.
    bool is_mask = false;
    bool is_shared = false;  ///< Another block uses it.
    bool is_pinned = false;
    int weight = 0;
    int reg = kNoRegister;
    int32_t slot = kNoSlot;
    int32_t next_use = kNever;  ///< In the present block.
  };

  /// Pinned registers are in neither set.
  struct RegisterFile {
    uint32_t free = 0;
    uint32_t taken = 0;
    Value holders[32] = {};
  };

  RegisterFile& file_of(Value value) { return files_[ranges_[value].is_mask ? 1 : 0]; }

  void find_shared_values() {
    constexpr int kHotWeight = 64;
    for (int block = 0; block < LoopNest::kBlockCount; ++block) {
      for (const Instruction& x : nest_.blocks[block]) {
        for (const Value input : x.inputs) {
          if (input == kNoValue || ranges_[input].block == block) continue;
          ranges_[input].is_shared = true;
          ranges_[input].weight += block == nest_.hottest() ? kHotWeight : 1;
        }
        if (x.result == kNoValue || ranges_[x.result].block >= 0) continue;
        ranges_[x.result].block = block;
        ranges_[x.result].is_mask = gives_mask(x, target_);
      }
    }
    if (nest_.accumulator != kNoValue) ranges_[nest_.accumulator].weight = kNever;
  }

  void pin_shared_values() {
    // Three inputs and a result, or two masks and a third.
    constexpr int kFewestVectors = 4;
    constexpr int kFewestMasks = 3;
    std::vector<Value> shared;
    for (Value value = 0; value < nest_.value_count; ++value) {
      if (ranges_[value].is_shared) shared.push_back(value);
    }
    std::sort(shared.begin(), shared.end(), [this](Value a, Value b) {
      return std::pair(ranges_[b].weight, a) < std::pair(ranges_[a].weight, b);
    });
    const Pressure pressure =
        pressure_of(nest_.blocks[nest_.hottest()], nest_.value_count, target_);
    for (const Value value : shared) {
      LiveRange& range = ranges_[value];
      RegisterFile& file = file_of(value);
      const int needed = range.is_mask
                             ? std::max(pressure.masks, kFewestMasks)
                             : std::max(pressure.vectors + kReloadRegisters, kFewestVectors);
      if (__builtin_popcount(file.free) > needed || value == nest_.accumulator) {
        range.is_pinned = true;
        range.reg = 31 - __builtin_clz(file.free);
        file.free &= ~(1U << range.reg);
      } else {
        range.slot = new_slot();
      }
    }
  }

  int32_t new_slot() {
    if (free_slots_.empty()) return (frame_bytes_ += target_.vector_bytes) - target_.vector_bytes;
    const int32_t slot = free_slots_.back();
    free_slots_.pop_back();
    return slot;
  }

  void transfer(Opcode op, const LiveRange& range) {
    Instruction move(op, range.is_mask ? DataType::BOOL : DataType::U32);
    (op == Opcode::kLoad ? move.result : move.inputs[0]) = range.reg;
    allocated_.push_back(move.with(target_.vector_bytes).at({Base::kFrame, 0, range.slot}));
  }

  void release_register(Value value) {
    LiveRange& range = ranges_[value];
    if (range.is_pinned || range.reg == kNoRegister) return;
    file_of(value).free |= 1U << range.reg;
    file_of(value).taken &= ~(1U << range.reg);
    range.reg = kNoRegister;
  }

  /// After its last use in a block.
  void release(Value value) {
    release_register(value);
    LiveRange& range = ranges_[value];
    if (!range.is_shared && range.slot != kNoSlot)
      free_slots_.push_back(std::exchange(range.slot, kNoSlot));
  }

  void evict_one(const RegisterFile& file, uint32_t locked) {
    Value victim = kNoValue;
    for (uint32_t left = file.taken & ~locked; left != 0; left &= left - 1) {
      const Value holder = file.holders[__builtin_ctz(left)];
      if (victim == kNoValue || ranges_[holder].next_use > ranges_[victim].next_use)
        victim = holder;
    }
    if (ranges_[victim].slot == kNoSlot) {
      ranges_[victim].slot = new_slot();
      transfer(Opcode::kStore, ranges_[victim]);
    }
    release_register(victim);
  }

  /// Gives it a register that is not locked: one of those that are `preferred`, if any is free.
  void assign(Value value, uint32_t locked, uint32_t preferred = 0) {
    RegisterFile& file = file_of(value);
    if ((file.free & ~locked) == 0) evict_one(file, locked);
    const uint32_t choices = file.free & ~locked;
    const int reg = __builtin_ctz((choices & preferred) != 0 ? choices & preferred : choices);
    file.free &= ~(1U << reg);
    file.taken |= 1U << reg;
    file.holders[reg] = value;
    ranges_[value].reg = reg;
  }

  /// Those of an instruction's inputs that are in the same file as `peer`.
  uint32_t registers_of(const Instruction& x, Value peer) const {
    uint32_t registers = 0;
    for (const Value input : x.inputs) {
      if (input != kNoValue && ranges_[input].reg != kNoRegister &&
          ranges_[input].is_mask == ranges_[peer].is_mask)
        registers |= 1U << ranges_[input].reg;
    }
    return registers;
  }

  /// `next_uses` has, for each input, the next instruction that reads it.
  void allocate(const Instruction& x, const std::array<int32_t, 3>& next_uses) {
    Instruction placed = x;
    for (size_t i = 0; i < 3 && x.inputs[i] != kNoValue; ++i) {
      const LiveRange& range = ranges_[x.inputs[i]];
      if (range.reg == kNoRegister) {
        assign(x.inputs[i], registers_of(x, x.inputs[i]));
        transfer(Opcode::kLoad, range);
      }
      placed.inputs[i] = range.reg;
    }
    const uint32_t read = x.result == kNoValue ? 0 : registers_of(x, x.result);
    for (size_t i = 0; i < 3 && x.inputs[i] != kNoValue; ++i) {
      ranges_[x.inputs[i]].next_use = next_uses[i];
      if (next_uses[i] == kNever) release(x.inputs[i]);
    }
    if (x.result == kNoValue) return allocated_.push_back(placed);

    LiveRange& range = ranges_[x.result];
    if (!range.is_pinned) {
      // Taking the register of an input that dies here saves a move where the machine overwrites
      // one.
      uint32_t reusable = read & file_of(x.result).free;
      if (x.op == Opcode::kMulAdd && !target_.overwrites_factors)
        reusable &= 1U << placed.inputs[2];
      assign(x.result, read & ~reusable, reusable);
    }
    placed.result = range.reg;
    allocated_.push_back(placed);
    if (range.is_shared && !range.is_pinned) transfer(Opcode::kStore, range);
    if (range.next_use == kNever) release(x.result);
  }

  Instructions allocate(const Instructions& block) {
    // Going backward leaves each value's first use in its range.
    std::vector<std::array<int32_t, 3>> next_uses(block.size());
    for (size_t index = block.size(); index-- > 0;) {
      const Value(&inputs)[3] = block[index].inputs;
      for (size_t i = 0; i < 3 && inputs[i] != kNoValue; ++i)
        next_uses[index][i] = ranges_[inputs[i]].next_use;
      for (size_t i = 0; i < 3 && inputs[i] != kNoValue; ++i)
        ranges_[inputs[i]].next_use = static_cast<int32_t>(index);
    }
    allocated_.clear();
    allocated_.reserve(block.size());
    for (size_t index = 0; index < block.size(); ++index) allocate(block[index], next_uses[index]);
    return std::move(allocated_);
  }

  LoopNest& nest_;
  const Target& target_;
  std::vector<LiveRange> ranges_;
  RegisterFile files_[2];  // Of vectors, and of masks.
  std::vector<int32_t> free_slots_;
  int32_t frame_bytes_ = kSpillOffset;
  Instructions allocated_;
};

}  // namespace

int32_t allocate_registers(LoopNest& nest, const Target& target) {
  return RegisterAllocator(nest, target).run();
}

}  // namespace lanewise::jit
