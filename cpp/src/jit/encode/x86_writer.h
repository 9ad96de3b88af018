#pragma once

#include <initializer_list>

#include "jit/encode/x86_forms.h"
#include "jit/ir/target.h"

namespace lanewise::jit::x86 {

enum General : uint8_t { kRax = 0, kRdx = 2, kRsi = 6, kRdi = 7 };

/// What the r/m field names: a register, or the memory at an offset from a general one.
struct Rm {
  Rm(int number) : index(number) {}  // NOLINT(*-explicit-constructor)
  Rm(General base, int32_t displacement, int32_t accessed = 1)
      : index(base), offset(displacement), bytes(accessed) {}

  bool is_memory() const { return bytes != 0; }

  int index;
  int32_t offset = 0;
  int32_t bytes = 0;
};

/// The opmask of an EVEX instruction.
struct Masking {
  int mask = 0;
  bool zeroes = false;
};

/// Appends prefixes, opcodes and operands. An operand that an instruction lacks is given as 0.
class Writer {
 public:
  explicit Writer(Bytes& code) : code_(code) {}

  size_t size() const { return code_.size(); }

  void put(std::initializer_list<int> bytes) {
    for (const int byte : bytes) code_.push_back(static_cast<uint8_t>(byte));
  }
  void put32(int32_t word) { put({word, word >> 8, word >> 16, word >> 24}); }

  /// A short displacement counts in units of `scale`.
  void modrm(int reg, Rm rm, int32_t scale = 1) {
    const int fields = ((reg & 7) << 3) | (rm.index & 7);
    if (!rm.is_memory()) return put({0xC0 | fields});
    if (rm.offset == 0) return put({fields});
    const int32_t units = rm.offset / scale;
    if (rm.offset % scale == 0 && units >= -128 && units < 128) return put({0x40 | fields, units});
    put({0x80 | fields});
    put32(rm.offset);
  }

  void vex(Form form, int32_t length, int reg, int vvvv, Rm rm) {
    put({0xC4, inverted(reg, 3) << 7 | 0x40 | inverted(rm.index, 3) << 5 | form.map,
         int{form.width == kW1} << 7 | (~vvvv & 15) << 3 | int{length == 32} << 2 | form.prefix,
         form.opcode});
    modrm(reg, rm);
  }

  void evex(Form form, int32_t length, int reg, int vvvv, Rm rm, Masking masking = {}) {
    put({0x62,
         inverted(reg, 3) << 7 | inverted(rm.index, 4) << 6 | inverted(rm.index, 3) << 5 |
             inverted(reg, 4) << 4 | form.map,
         int{form.width != kW0} << 7 | (~vvvv & 15) << 3 | 4 | form.prefix,
         int{masking.zeroes} << 7 | (length / 32) << 5 | inverted(vvvv, 4) << 3 | masking.mask,
         form.opcode});
    modrm(reg, rm, rm.bytes);
  }

 private:
  static int inverted(int number, int bit) { return ~number >> bit & 1; }

  Bytes& code_;
};

}  // namespace lanewise::jit::x86
