// Every form that the NEON encoder can emit, as a disassembler reads it.

#include "jit/encode/targets.h"
#include "jit/ir/convention.h"
#include "jit/listing.h"

namespace lanewise::test {
namespace {

using jit::Base;
using std::string;

string scalar(int reg, int bytes) { return "bhsdq"[__builtin_ctz(bytes)] + text_of(reg); }

/// `bytes` of it, in lanes of `size`.
string lanes(int reg, int size, int bytes = 16) {
  return "v" + text_of(reg) + "." + text_of(bytes / size) + "bhsd"[__builtin_ctz(size)];
}

string indexed(const string& base, int32_t offset) {
  return "[" + base + (offset == 0 ? "" : ", #" + text_of(offset)) + "]";
}

string spell(const Instruction& x) {
  const bool is_float = is_data_type_float(x.type);
  const bool is_signed = is_signed_integer(x.type);
  const int size = x.lane_bytes();
  const int d = x.result, a = x.inputs[0], b = x.inputs[1], c = x.inputs[2];
  const auto in = [d](int lane_size, const string& name, std::initializer_list<int> sources) {
    string text = name + " " + lanes(d, lane_size);
    for (const int source : sources) text += ", " + lanes(source, lane_size);
    return text;
  };
  const auto op = [&](const string& name, std::initializer_list<int> sources) {
    return in(size, name, sources);
  };
  const auto moved = [&](int from) { return d == from ? "" : in(1, "mov", {from}) + "; "; };
  const string f = is_float ? "f" : "";
  const string kind = is_float ? "f" : is_signed ? "s" : "u";
  const auto widen = [&](int from, int narrow) {
    return (is_float ? "fcvtl " : kind + "xtl ") + lanes(d, 2 * narrow) + ", " +
           lanes(from, narrow, 8);
  };
  const auto narrow = [&](int from, int to) {
    return (is_float ? "fcvtn " : "xtn ") + lanes(d, to, 8) + ", " + lanes(from, 2 * to);
  };
  switch (x.op) {
    case Opcode::kMove:
      return in(1, "mov", {a});
    case Opcode::kAdd:
      return op(f + "add", {a, b});
    case Opcode::kSubtract:
      return op(f + "sub", {a, b});
    case Opcode::kMultiply:
      return op(f + "mul", {a, b});
    case Opcode::kDivide:
      return op("fdiv", {a, b});
    case Opcode::kMulAdd:
      return moved(c) + op("fmla", {a, b});
    case Opcode::kMin:
      return op(kind + "min", {a, b});
    case Opcode::kMax:
      return op(kind + "max", {a, b});
    case Opcode::kSqrt:
      return op("fsqrt", {a});
    case Opcode::kRound:
      return op(string("frint") + "nmpz" [x.immediate], { a });
    case Opcode::kAnd:
      return in(1, "and", {a, b});
    case Opcode::kAndNot:
      return in(1, "bic", {b, a});
    case Opcode::kOr:
      return in(1, "orr", {a, b});
    case Opcode::kXor:
      return in(1, "eor", {a, b});
    case Opcode::kShiftLeft:
      return op("shl", {a}) + ", #" + text_of(x.immediate);
    case Opcode::kShiftRight:
      return op(kind + "shr", {a}) + ", #" + text_of(x.immediate);
    case Opcode::kShiftLeftBy:
      return op("ushl", {a, b});
    case Opcode::kEqual:
      return op(f + "cmeq", {a, b});
    case Opcode::kLess:
      return op(kind == "u" ? "cmhi" : f + "cmgt", {b, a});
    case Opcode::kLessEqual:
      return op("fcmge", {b, a});
    case Opcode::kSelect:
      return d == c   ? in(1, "bit", {b, a})
             : d == b ? in(1, "bif", {c, a})
                      : moved(a) + in(1, "bsl", {b, c});
    case Opcode::kToFloat:
      return op("scvtf", {a});
    case Opcode::kTruncate:
      return op("fcvtzs", {a});
    case Opcode::kRoundToInt:
      return op("fcvtns", {a});
    case Opcode::kWiden:
      return widen(a, size) + (size == 1 ? "; " + widen(d, 2) : "");
    case Opcode::kNarrow:
      return size == 1 ? narrow(a, 2) + "; " + narrow(d, 1) : narrow(a, size);
    case Opcode::kUpperHalf:
      return in(8, "zip2", {a, a});
    case Opcode::kJoin:
      return in(8, "zip1", {a, b});
    default:
      return "an opcode that NEON should not have";
  }
}

void expect_accesses(Listing& listing, int reg, jit::Address at, const string& base) {
  const string place = indexed(base, at.offset);
  for (const int bytes : {4, 8, 16}) {
    const string operands = scalar(reg, bytes) + ", " + place;
    listing.expect(with_result(Instruction(Opcode::kLoad, DataType::U32).with(bytes).at(at), reg),
                   "ldr " + operands);
    for (const Opcode op : {Opcode::kStore, Opcode::kStream})
      listing.expect(Instruction(op, DataType::U32, reg).with(bytes).at(at), "str " + operands);
  }
  for (const int size : {1, 2, 4, 8}) {
    listing.expect(
        with_result(Instruction(Opcode::kBroadcast, integer_type(size, false)).at(at), reg),
        "ldr " + scalar(reg, size) + ", " + place + "; dup " + lanes(reg, size) + ", v" +
            text_of(reg) + "." + "bhsd"[__builtin_ctz(size)] + "[0]");
  }
  listing.expect(Instruction(Opcode::kPrefetch).at(at), "prfm pldl1keep, " + place);
  listing.expect(with_distance(Instruction(Opcode::kExitIf, DataType::BOOL, reg), 500000),
                 "umaxv s31, " + lanes(reg, 4) + "; fmov w6, s31; cbnz w6, 500000");
}

void expect_control(Listing& listing) {
  const auto saved = [](const string& name) {
    string text;
    for (int i = 0; i < 8; ++i)
      text += (i == 0 ? "" : "; ") + name + scalar(8 + i, 8) + ", " + indexed("x2", 8 * i);
    return text;
  };
  listing.expect(Instruction(Opcode::kEnter), saved("str "));
  listing.expect(Instruction(Opcode::kLeave), saved("ldr ") + "; mov x0, x3; ret");
  listing.expect(Instruction(Opcode::kStartRow), "mov x3, xzr; ldr x4, [x0, #8]");
  listing.expect(Instruction(Opcode::kAdvance).with(16), "add x3, x3, #0x10; subs x4, x4, #0x10");
  listing.expect(with_distance(Instruction(Opcode::kJumpIfLeft).with(4), -900),
                 "cmp x4, #0x4; b.ge -900");
  listing.expect(with_distance(Instruction(Opcode::kJumpUnlessLeft).with(1), 40),
                 "cmp x4, #0x1; b.lt 40");
  listing.expect(with_distance(Instruction(Opcode::kJumpIfRows), -8),
                 "ldr x6, [x0]; subs x6, x6, #0x1; str x6, [x0]; b.ne -8");
  listing.expect(Instruction(Opcode::kStartTail), "");
  const auto shift = [](int size) {
    return size == 1 ? "" : ", lsl #" + text_of(__builtin_ctz(size));
  };
  for (uint8_t k = 0; k < jit::kMaxOperands; ++k) {
    const string row = indexed("x0", 24 + (16 * k));
    listing.expect(Instruction(Opcode::kNextRow).at({Base::kOperand, k}),
                   "ldr x6, " + row + "; ldr x7, " + indexed("x0", 32 + (16 * k)) +
                       "; add x6, x6, x7; str x6, " + row);
    for (const int size : {0, 1, 2, 4, 8}) {
      listing.expect(Instruction(Opcode::kPoint).with(size).at({Base::kOperand, k}),
                     "ldr x5, " + row + (size == 0 ? "" : "; add x5, x5, x3" + shift(size)));
    }
  }
  for (const int size : {1, 2, 4, 8}) {
    const string x7 = size == 1   ? "b w7, ["
                      : size == 2 ? "h w7, ["
                      : size == 4 ? " w7, ["
                                  : " x7, [";
    const auto copy = [&](const string& from, const string& to, int top) {
      const string index = ", x6" + shift(size) + "]; ";
      return "add x8, x2, #0x40; mov x6, x4; subs x6, x6, #0x1; ldr" + x7 + from + index + "str" +
             x7 + to + index + "b.ne " + text_of(top);
    };
    string zeros;
    int stores = 0;
    for (; 8 * stores < 4 * size; ++stores)
      zeros += "str xzr, " + indexed("x2", 64 + (8 * stores)) + "; ";
    listing.expect(Instruction(Opcode::kCopyIn, integer_type(size, false)),
                   zeros + copy("x5", "x8", (4 * stores) + 8));
    listing.expect(Instruction(Opcode::kCopyOut, integer_type(size, false)), copy("x8", "x5", 8));
  }
}

TEST_CASE("the NEON encoder agrees with a disassembler" * doctest::test_suite("process")) {
  const std::pair<Base, const char*> bases[] = {{Base::kOperand, "x5"},
                                                {Base::kArguments, "x0"},
                                                {Base::kConstants, "x1"},
                                                {Base::kFrame, "x2"}};
  Listing listing(jit::kNeonTarget);
  listing.expect_arithmetic(spell);
  for (int reg = 0; reg < 31; ++reg) {
    for (const int32_t offset : {0, 16, 4080})
      expect_accesses(listing, reg, {bases[reg % 4].first, 0, offset}, bases[reg % 4].second);
  }
  listing.expect(
      Instruction(Opcode::kStore, DataType::U32, 0).with(16).at({Base::kFrame, 0, 61440}),
      "str q0, [x2, #61440]");
  expect_control(listing);
  listing.check("aarch64-linux-gnu-objdump -m aarch64");
}

}  // namespace
}  // namespace lanewise::test
