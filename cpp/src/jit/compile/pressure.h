#pragma once

#include <algorithm>
#include <vector>

#include "jit/ir/target.h"

namespace lanewise::jit {

/// For the inputs of one instruction that are loop invariants without registers of their own.
constexpr int kReloadRegisters = 2;

inline bool gives_mask(const Instruction& x, const Target& target) {
  return target.has_masks() && (x.is_comparison() || x.type == DataType::BOOL);
}

/// The most values of each kind that are live at once.
struct Pressure {
  int vectors = 0;
  int masks = 0;
};

/// Counts only the values that a block both makes and uses.
inline Pressure pressure_of(const Instructions& block, Value value_count, const Target& target) {
  enum State : uint8_t { kForeign, kVector, kMask };
  std::vector<State> unseen(value_count, kForeign);
  for (const Instruction& x : block) {
    if (x.result != kNoValue && x.result != x.inputs[0])
      unseen[x.result] = gives_mask(x, target) ? kMask : kVector;
  }
  Pressure live;
  Pressure most;
  for (auto x = block.rbegin(); x != block.rend(); ++x) {
    if (x->result != kNoValue && x->result != x->inputs[0] && unseen[x->result] == kForeign)
      --(gives_mask(*x, target) ? live.masks : live.vectors);
    for (const Value input : x->inputs) {
      if (input == kNoValue || unseen[input] == kForeign) continue;
      ++(unseen[input] == kMask ? live.masks : live.vectors);
      unseen[input] = kForeign;
    }
    most = {std::max(most.vectors, live.vectors), std::max(most.masks, live.masks)};
  }
  return most;
}

}  // namespace lanewise::jit
