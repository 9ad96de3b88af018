// Every form that the x86 encoder can emit, as a disassembler reads it.

#include "jit/encode/targets.h"
#include "jit/ir/convention.h"
#include "jit/listing.h"

namespace lanewise::test {
namespace {

using jit::Base;
using std::string;

string vec(int reg, int bytes) {
  return (bytes == 64 ? "zmm" : bytes == 32 ? "ymm" : "xmm") + text_of(reg);
}
string mask(int reg) { return "k" + text_of(reg); }
string letter(int bytes) { return bytes == 1 ? "b" : bytes == 2 ? "w" : bytes == 4 ? "d" : "q"; }

string memory(int bytes, const string& address, int32_t offset = 0) {
  const char* const sizes[] = {"BYTE", "WORD", "DWORD", "QWORD", "XMMWORD", "YMMWORD", "ZMMWORD"};
  const string shift = offset == 0 ? "" : offset > 0 ? "+" + hex(offset) : "-" + hex(-offset);
  return sizes[__builtin_ctz(bytes)] + (" PTR [" + address + shift + "]");
}

string line(const string& name, const std::vector<string>& operands) {
  string text = name;
  for (const string& operand : operands) text += (text == name ? " " : ",") + operand;
  return text;
}

string spell_narrowing(const Instruction& x, int length) {
  const int size = x.lane_bytes();
  const string from = vec(x.inputs[0], length);
  const string to = vec(x.result, size == 1 ? length / 4 : length / 2);
  if (x.type == DataType::F32) return line("vcvtpd2ps", {to, from});
  if (x.type == DataType::F16) return line("vcvtps2ph", {to, from, "0x0"});
  if (length == 64) return line("vpmov" + letter(size == 4 ? 8 : 4) + letter(size), {to, from});
  const string d = vec(x.result, length);
  const string pack = is_signed_integer(x.type) ? "vpackss" : "vpackus";
  return (size == 4 ? line("vpshufd", {d, from, "0x8"}) : line(pack + "dw", {d, from, from})) +
         "; " + line("vpermq", {d, d, "0x8"}) +
         (size == 1 ? "; " + line(pack + "wb", {to, to, to}) : "");
}

string spell(const Instruction& x, int length) {
  const bool is_512 = length == 64;
  const bool is_float = is_data_type_float(x.type);
  const bool is_signed = is_signed_integer(x.type);
  const int size = x.lane_bytes();
  const string d = vec(x.result, length), a = vec(x.inputs[0], length);
  const string b = vec(x.inputs[1], length), c = vec(x.inputs[2], length);
  const string floats = size == 4 ? "ps" : "pd";
  const string flags = is_512 ? mask(x.result) : d;
  const string under = "{" + mask(x.inputs[0]) + "}";
  const auto binary = [&](const string& of_floats, const string& of_integers = "") {
    return line(is_float ? "v" + of_floats + floats : "vp" + of_integers + letter(size), {d, a, b});
  };
  const auto logic = [&](const string& name) {
    if (x.type != DataType::BOOL) return line("vp" + name + (is_512 ? "d" : ""), {d, a, b});
    return line("k" + name + "w", {mask(x.result), mask(x.inputs[0]), mask(x.inputs[1])});
  };
  switch (x.op) {
    case Opcode::kMove:
      return line("vmovaps", {d, a});
    case Opcode::kAdd:
      return binary("add", "add");
    case Opcode::kSubtract:
      return binary("sub", "sub");
    case Opcode::kMultiply:
      return binary("mul", "mull");
    case Opcode::kDivide:
      return binary("div");
    case Opcode::kMulAdd:
      if (d == a || d == b) return line("vfmadd213" + floats, {d, d == a ? b : a, c});
      return (d == c ? "" : line("vmovaps", {d, c}) + "; ") + line("vfmadd231" + floats, {d, a, b});
    case Opcode::kMin:
      return binary("min", is_signed ? "mins" : "minu");
    case Opcode::kMax:
      return binary("max", is_signed ? "maxs" : "maxu");
    case Opcode::kSqrt:
      return line("vsqrt" + floats, {d, a});
    case Opcode::kRound:
      return line((is_512 ? "vrndscale" : "vround") + floats, {d, a, hex(8 + x.immediate)});
    case Opcode::kAnd:
      return logic("and");
    case Opcode::kAndNot:
      return logic("andn");
    case Opcode::kOr:
      return logic("or");
    case Opcode::kXor:
      return logic("xor");
    case Opcode::kShiftLeft:
      return line("vpsll" + letter(size), {d, a, hex(x.immediate)});
    case Opcode::kShiftRight:
      return line((is_signed ? "vpsra" : "vpsrl") + letter(size), {d, a, hex(x.immediate)});
    case Opcode::kShiftLeftBy:
      return binary("", "sllv");
    case Opcode::kShiftRightBy:
      return binary("", "srlv");
    case Opcode::kEqual:
      return line(is_float ? "vcmpeq" + floats : "vpcmpeq" + letter(size), {flags, a, b});
    case Opcode::kLess:
      if (is_signed) return line("vpcmpgt" + letter(size), {flags, b, a});
      return line(is_float ? "vcmplt_oq" + floats : "vpcmpltu" + letter(size), {flags, a, b});
    case Opcode::kLessEqual:
      return line("vcmple_oq" + floats, {flags, a, b});
    case Opcode::kSelect:
      return is_512 ? line("vpblendm" + letter(size), {d + under, c, b})
                    : line("vblendvps", {d, c, b, a});
    case Opcode::kKeep:
      return line("vmovdqa" + text_of(8 * size), {d + under + "{z}", b});
    case Opcode::kToFloat:
      return line("vcvtdq2ps", {d, a});
    case Opcode::kTruncate:
      return line("vcvttps2dq", {d, a});
    case Opcode::kRoundToInt:
      return line("vcvtps2dq", {d, a});
    case Opcode::kWiden:
      return line(
          is_float ? (size == 2 ? "vcvtph2ps" : "vcvtps2pd")
                   : (is_signed ? "vpmovsx" : "vpmovzx") + letter(size) + letter(size == 4 ? 8 : 4),
          {d, vec(x.inputs[0], size == 1 ? length / 4 : length / 2)});
    case Opcode::kNarrow:
      return spell_narrowing(x, length);
    case Opcode::kUpperHalf: {
      const string to = vec(x.result, x.immediate / 2), from = vec(x.inputs[0], x.immediate);
      const bool is_hinted = is_512 && x.result < 16 && x.inputs[0] < 16;
      if (x.immediate == 16)
        return (is_hinted ? "{evex} " : "") + line("vpunpckhqdq", {to, from, from});
      return line(x.immediate == 64 ? "vextracti64x4"
                  : is_512          ? "vextracti32x4"
                                    : "vextracti128",
                  {to, from, "0x1"});
    }
    default:
      if (x.type == DataType::BOOL)
        return line("kunpckbw", {mask(x.result), mask(x.inputs[1]), mask(x.inputs[0])});
      return line(is_512 ? "vinserti64x4" : "vinserti128",
                  {d, a, vec(x.inputs[1], length / 2), "0x1"});
  }
}

void expect_accesses(Listing& listing, int length, int reg, jit::Address at, const string& base) {
  const auto load = [&](Opcode op, DataType type, int bytes) {
    return with_result(Instruction(op, type).with(bytes).at(at), reg);
  };
  const auto store = [&](Opcode op, DataType type, int bytes) {
    return Instruction(op, type, reg).with(bytes).at(at);
  };
  const auto place = [&](int bytes) { return memory(bytes, base, at.offset); };
  for (int bytes = 8; bytes <= length; bytes *= 2) {
    // It marks an EVEX instruction that VEX could have encoded.
    const string hint = length == 64 && bytes < 64 && reg < 16 ? "{evex} " : "";
    const string name = hint + (bytes == 8 ? "vmovsd" : "vmovups");
    listing.expect(load(Opcode::kLoad, DataType::U32, bytes),
                   line(name, {vec(reg, bytes), place(bytes)}));
    listing.expect(store(Opcode::kStore, DataType::U32, bytes),
                   line(name, {place(bytes), vec(reg, bytes)}));
    if (bytes > 8)
      listing.expect(store(Opcode::kStream, DataType::U32, bytes),
                     line(hint + "vmovntps", {place(bytes), vec(reg, bytes)}));
  }
  for (const int size : {1, 2, 4, 8}) {
    const DataType type = integer_type(size, false);
    listing.expect(load(Opcode::kBroadcast, type, 0),
                   line("vpbroadcast" + letter(size), {vec(reg, length), place(size)}));
    if (length != 64 || (at.offset != 0 && (at.offset != 64 || size != 8))) continue;
    const int bytes = std::min(16 * size, 64);
    const string name = "kshiftrw k7,k0," + hex(at.offset / 8) + "; vmovdqu" + text_of(8 * size);
    Instruction moves[] = {load(Opcode::kLoad, type, bytes), store(Opcode::kStore, type, bytes)};
    for (Instruction& move : moves) move.is_partial = true;
    listing.expect(moves[0], line(name, {vec(reg, bytes) + "{k7}{z}", place(bytes)}));
    listing.expect(moves[1], line(name, {place(bytes) + "{k7}", vec(reg, bytes)}));
  }
  listing.expect(store(Opcode::kPrefetch, DataType::U32, 0), line("prefetcht0", {place(1)}));
  const Instruction exit = with_distance(Instruction(Opcode::kExitIf, DataType::BOOL, reg), 70000);
  if (length == 32)
    listing.expect(exit, line("vtestps", {vec(reg, 32), vec(reg, 32)}) + "; jne 70000");
  if (length == 32 || reg > 7) return;
  listing.expect(exit, line("kortestw", {mask(reg), mask(reg)}) + "; jne 70000");
  listing.expect(load(Opcode::kLoad, DataType::BOOL, 64), line("kmovw", {mask(reg), place(2)}));
  listing.expect(store(Opcode::kStore, DataType::BOOL, 64), line("kmovw", {place(2), mask(reg)}));
}

void expect_control(Listing& listing, int length) {
  listing.expect(Instruction(Opcode::kEnter), "endbr64");
  listing.expect(Instruction(Opcode::kLeave), "mov rax,rcx; vzeroupper; ret");
  listing.expect(Instruction(Opcode::kStartRow), "xor ecx,ecx; mov r8,QWORD PTR [rdi+0x8]");
  listing.expect(Instruction(Opcode::kAdvance).with(64), "add rcx,0x40; sub r8,0x40");
  listing.expect(with_distance(Instruction(Opcode::kJumpIfLeft).with(8), -900),
                 "cmp r8,0x8; jge -900");
  listing.expect(with_distance(Instruction(Opcode::kJumpUnlessLeft).with(1), 40),
                 "cmp r8,0x1; jl 40");
  listing.expect(with_distance(Instruction(Opcode::kJumpIfRows), -8),
                 "dec QWORD PTR [rdi]; jne -8");
  listing.expect(Instruction(Opcode::kStartTail),
                 length == 64 ? "xor eax,eax; bts eax,r8d; dec eax; kmovw k0,eax" : "");
  for (uint8_t k = 0; k < jit::kMaxOperands; ++k) {
    const string row = memory(8, "rdi", 24 + (16 * k));
    listing.expect(Instruction(Opcode::kNextRow).at({Base::kOperand, k}),
                   "mov rax," + memory(8, "rdi", 32 + (16 * k)) + "; add " + row + ",rax");
    for (const int size : {0, 1, 2, 4, 8}) {
      listing.expect(
          Instruction(Opcode::kPoint).with(size).at({Base::kOperand, k}),
          "mov rax," + row + (size == 0 ? "" : "; lea rax,[rax+rcx*" + text_of(size) + "]"));
    }
  }
  for (const int size : {1, 2, 4, 8}) {
    const string r10 = size == 8 ? "r10" : "r10" + letter(size);
    const string outside = memory(size, "rax+r9*" + text_of(size), -size);
    const string inside = memory(size, "rdx+r9*" + text_of(size), 64 - size);
    const auto copy = [&](const string& from, const string& to, int top) {
      return "mov r9,r8; mov " + r10 + "," + from + "; mov " + to + "," + r10 + "; dec r9; jne " +
             text_of(top);
    };
    listing.expect(Instruction(Opcode::kCopyOut, integer_type(size, false)),
                   copy(inside, outside, 3));
    if (length == 64) continue;
    string zeros;
    for (int at = 0; at < 8 * size; at += 8) zeros += "mov " + memory(8, "rdx", 64 + at) + ",0x0; ";
    listing.expect(Instruction(Opcode::kCopyIn, integer_type(size, false)),
                   zeros + copy(outside, inside, (8 * size) + 3));
  }
}

TEST_CASE("the x86 encoder agrees with a disassembler" * doctest::test_suite("process")) {
  const std::pair<Base, const char*> bases[] = {{Base::kOperand, "rax"},
                                                {Base::kArguments, "rdi"},
                                                {Base::kConstants, "rsi"},
                                                {Base::kFrame, "rdx"}};
  for (const jit::Target* target : {&jit::kAvx2Target, &jit::kAvx512Target}) {
    const int length = target->vector_bytes;
    Listing listing(*target);
    listing.expect_arithmetic([length](const Instruction& x) { return spell(x, length); });
    for (int reg = 0; reg < length / 2; ++reg) {
      for (const int32_t offset : {0, 8, 64, 127, 128, 1016, 8128, 8192})
        expect_accesses(listing, length, reg, {bases[reg % 4].first, 0, offset},
                        bases[reg % 4].second);
    }
    expect_control(listing, length);
    if (length == 64) listing.leave_out(Opcode::kCopyIn);
    listing.check("x86_64-linux-gnu-objdump -m i386:x86-64 -M intel");
  }
}

}  // namespace
}  // namespace lanewise::test
