#include "jit/compile/assemble.h"

#include <algorithm>
#include <utility>

#include "jit/ir/convention.h"

namespace lanewise::jit {
namespace {

class Assembler {
 public:
  Assembler(const LoopNest& nest, const Target& target) : nest_(nest), target_(target) {}

  Bytes run() {
    put(Instruction(Opcode::kEnter));
    put_block(LoopNest::kSetup);
    mark(Label::kRow);
    put(Instruction(Opcode::kStartRow));
    put_block(LoopNest::kRowStart);
    if (nest_.unroll > 1)
      put_loop(LoopNest::kUnrolled, nest_.unroll, Label::kUnrolled, Label::kAfterUnrolled);
    put_loop(LoopNest::kSingle, 1, Label::kSingle, Label::kTail);
    put(Instruction(Opcode::kJumpUnlessLeft).with(1).to(Label::kRowEnd));
    put(Instruction(Opcode::kStartTail));
    put_block(LoopNest::kTail);
    mark(Label::kRowEnd);
    put_block(LoopNest::kRowEnd);
    for (uint32_t left = nest_.moving_operands; left != 0; left &= left - 1)
      put(Instruction(Opcode::kNextRow)
              .at({Base::kOperand, static_cast<uint8_t>(__builtin_ctz(left))}));
    put(Instruction(Opcode::kJumpIfRows).to(Label::kRow));
    mark(Label::kExit);
    put(Instruction(Opcode::kLeave));
    resolve_jumps();
    return std::move(code_);
  }

 private:
  static constexpr int kNoOperand = -1;

  int32_t position() const { return static_cast<int32_t>(code_.size()); }
  void mark(Label label) { labels_[static_cast<size_t>(label)] = position(); }

  void put(const Instruction& x) {
    if (x.label != Label::kNone) jumps_.emplace_back(position(), x);
    target_.encode(x, code_);
  }

  void resolve_jumps() {
    Bytes encoded;
    for (auto& [start, jump] : jumps_) {
      jump.distance = labels_[static_cast<size_t>(jump.label)] - start;
      encoded.clear();
      target_.encode(jump, encoded);
      std::copy(encoded.begin(), encoded.end(), code_.begin() + start);
    }
  }

  void put_loop(LoopNest::Block block, int32_t steps, Label top, Label end) {
    const int32_t columns = steps * target_.step();
    put(Instruction(Opcode::kJumpUnlessLeft).with(columns).to(end));
    mark(top);
    put_block(block);
    put(Instruction(Opcode::kAdvance).with(columns));
    put(Instruction(Opcode::kJumpIfLeft).with(columns).to(top));
    mark(end);
  }

  void put_block(LoopNest::Block block) {
    pointed_at_ = kNoOperand;
    for (const Instruction& x : nest_.blocks[block]) {
      if (x.address.base != Base::kOperand) {
        put(x);
      } else if (block == LoopNest::kTail) {
        put_partial(x);
      } else {
        point_for(x);
        put(x);
      }
    }
  }

  /// One register points at each operand in turn, so that any number of them need no more.
  void point_for(const Instruction& access) {
    if (std::exchange(pointed_at_, access.address.operand) == access.address.operand) return;
    const int32_t column_bytes = access.section == Section::kStep ? access.lane_bytes() : 0;
    put(Instruction(Opcode::kPoint).with(column_bytes).at(access.address));
  }

  /// The two vectors of an operand with 8-byte lanes come one after the other.
  void put_partial(Instruction access) {
    point_for(access);
    const bool is_load = access.op == Opcode::kLoad;
    if (!is_load) access.op = Opcode::kStore;
    if (target_.has_masks()) {
      access.is_partial = true;
      return put(access);
    }
    const int32_t offset = access.address.offset;
    if (is_load && offset == 0) put(Instruction(Opcode::kCopyIn, access.type));
    put(access.at({Base::kFrame, 0, kStagingOffset + offset}));
    if (!is_load && offset + access.immediate == target_.step() * access.lane_bytes())
      put(Instruction(Opcode::kCopyOut, access.type));
  }

  const LoopNest& nest_;
  const Target& target_;
  Bytes code_;
  int32_t labels_[static_cast<size_t>(Label::kExit) + 1] = {};
  std::vector<std::pair<int32_t, Instruction>> jumps_;
  int pointed_at_ = kNoOperand;
};

}  // namespace

Bytes assemble(const LoopNest& nest, const Target& target) { return Assembler(nest, target).run(); }

}  // namespace lanewise::jit
