#pragma once

// Checks what an encoder emits against GNU objdump.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <sstream>
#include <string>
#include <vector>

#include "core/errors.h"
#include "core/rules/promotion.h"
#include "jit/ir/target.h"
#include "support/numbers.h"
#include "support/testing.h"

namespace lanewise::test {

using jit::Instruction;
using jit::Opcode;

inline std::string hex(int64_t number) {
  std::ostringstream text;
  text << "0x" << std::hex << number;
  return text.str();
}

/// Instructions, and what each should read as: its lines, joined by "; ". The target of a jump is
/// written as its distance from the first of those lines.
class Listing {
 public:
  explicit Listing(const jit::Target& target) : target_(target) {}

  void expect(const Instruction& instruction, const std::string& text) {
    const size_t start = code_.size();
    target_.encode(instruction, code_);
    entries_.push_back({start, code_.size(), text});
    is_covered_[static_cast<size_t>(instruction.op)] = true;
  }

  /// Expects `spell` of each opcode and type that the target computes, with every register in every
  /// place, and with the result in the register of each input.
  void expect_arithmetic(const std::function<std::string(const Instruction&)>& spell) {
    const int count = __builtin_popcount(target_.vector_registers);
    for (int op = 0; op < static_cast<int>(Opcode::kLoad); ++op) {
      is_covered_[op] = true;
      for (const DataType type : kNumericTypes) {
        if (!target_.has(static_cast<Opcode>(op), type)) continue;
        for (int i = 0; i < 4 * count; ++i) {
          const auto reg = [&](int place) { return (i + (5 * place)) % count; };
          const Instruction x = with_registers(Instruction(static_cast<Opcode>(op), type), i,
                                               reg(i / count), {reg(1), reg(2), reg(3)});
          expect(x, spell(x));
        }
      }
    }
  }

  /// For an opcode that is never emitted for this target.
  void leave_out(Opcode op) { is_covered_[static_cast<size_t>(op)] = true; }

  /// `tool` is the objdump of an architecture, with the options that choose it.
  void check(const std::string& tool) const {
    for (int op = 0; op <= static_cast<int>(Opcode::kJumpIfRows); ++op) {
      INFO("opcode ", op);
      CHECK(is_covered_[op] !=
            (op >= static_cast<int>(Opcode::kIfTail) && op < static_cast<int>(Opcode::kEnter)));
    }
    const std::vector<Line> lines = disassemble(tool);
    REQUIRE_MESSAGE(!lines.empty(), "this test needs ", tool);
    auto line = lines.begin();
    for (const Entry& entry : entries_) {
      std::string found;
      for (; line != lines.end() && line->address < entry.end; ++line)
        found += (found.empty() ? "" : "; ") + relative(line->text, entry.start);
      CHECK(found == entry.text);
    }
  }

 private:
  struct Entry {
    size_t start;
    size_t end;
    std::string text;
  };
  struct Line {
    size_t address;
    std::string text;
  };

  Instruction with_registers(Instruction x, int variant, int result,
                             std::vector<int> inputs) const {
    const Opcode op = x.op;
    const bool is_unary = op == Opcode::kMove || op == Opcode::kSqrt || op == Opcode::kRound ||
                          op == Opcode::kShiftLeft || op == Opcode::kShiftRight ||
                          (op >= Opcode::kToFloat && op != Opcode::kJoin);
    inputs.resize(is_unary ? 1 : op == Opcode::kMulAdd || op == Opcode::kSelect ? 3 : 2);
    std::copy(inputs.begin(), inputs.end(), x.inputs);
    x.result = op == Opcode::kMulAdd && !target_.overwrites_factors &&
                       (result == inputs[0] || result == inputs[1])
                   ? inputs[2]
                   : result;
    const auto make_mask = [&](jit::Value& reg) {
      reg = target_.has_masks() ? 1 + (reg % 6) : reg;
    };
    if (x.is_comparison() || x.type == DataType::BOOL) make_mask(x.result);
    if (op == Opcode::kSelect || op == Opcode::kKeep || x.type == DataType::BOOL)
      make_mask(x.inputs[0]);
    if (x.type == DataType::BOOL) make_mask(x.inputs[1]);
    if (op == Opcode::kRound) x.immediate = variant % 4;
    if (op == Opcode::kShiftLeft || op == Opcode::kShiftRight)
      x.immediate = 1 + (variant % ((8 * x.lane_bytes()) - 1));
    if (op == Opcode::kUpperHalf) x.immediate = std::max(16, target_.vector_bytes >> (variant % 3));
    return x;
  }

  static std::string relative(const std::string& text, size_t start) {
    if (text[0] != 'j' && text.rfind("b.", 0) != 0 && text.rfind("cbnz", 0) != 0) return text;
    const size_t at = text.rfind("0x");
    return text.substr(0, at) +
           text_of(static_cast<int64_t>(std::stoull(text.substr(at), nullptr, 16) - start));
  }

  std::vector<Line> disassemble(const std::string& tool) const {
    char path[] = "/tmp/lanewise-code-XXXXXX";
    const int file = mkstemp(path);
    REQUIRE(write(file, code_.data(), code_.size()) == static_cast<ssize_t>(code_.size()));
    close(file);
    FILE* output = popen((tool + " -D -z -b binary --no-show-raw-insn " + path).c_str(), "r");
    std::vector<Line> lines;
    for (char buffer[256]; std::fgets(buffer, sizeof(buffer), output) != nullptr;) {
      char* rest = nullptr;
      const size_t address = std::strtoul(buffer, &rest, 16);
      if (rest == buffer || rest[0] != ':' || rest[1] != '\t') continue;
      std::istringstream words(rest + 1);
      std::string text;
      for (std::string word; words >> word && word != "//";)
        text += (text.empty() ? "" : " ") + word;
      lines.push_back({address, text});
    }
    pclose(output);
    unlink(path);
    return lines;
  }

  const jit::Target& target_;
  jit::Bytes code_;
  std::vector<Entry> entries_;
  bool is_covered_[static_cast<size_t>(Opcode::kJumpIfRows) + 1] = {};
};

inline Instruction with_result(Instruction x, int reg) {
  x.result = reg;
  return x;
}

inline Instruction with_distance(Instruction x, int32_t bytes) {
  x.distance = bytes;
  return x;
}

}  // namespace lanewise::test
