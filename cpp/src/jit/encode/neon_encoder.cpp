// NEON, in the AArch64 calling convention.
//
//   x0  the arguments    x3  the column          x5        the pointer
//   x1  the constants    x4  the columns left    x6 to x8  temporaries
//   x2  the frame        v31 a temporary

#include <cstdlib>

#include "jit/encode/targets.h"
#include "jit/encode/type_set.h"
#include "jit/ir/convention.h"

namespace lanewise::jit {
namespace neon {
namespace {

/// The word is that for lanes of 4 bytes, with every register 0.
struct Row {
  Opcode op;
  TypeSet types;
  uint32_t word;
};

constexpr TypeSet kFloats = kF32 | kF64;
constexpr TypeSet kIntegers = kI32 | kI64;

constexpr Row kRows[] = {
    {Opcode::kMove, kU32, 0x4EA01C00},                   // orr
    {Opcode::kAdd, kFloats, 0x4E20D400},                 // fadd
    {Opcode::kAdd, kIntegers, 0x4EA08400},               // add
    {Opcode::kSubtract, kFloats, 0x4EA0D400},            // fsub
    {Opcode::kSubtract, kIntegers, 0x6EA08400},          // sub
    {Opcode::kMultiply, kFloats, 0x6E20DC00},            // fmul
    {Opcode::kMultiply, kI32, 0x4EA09C00},               // mul
    {Opcode::kDivide, kFloats, 0x6E20FC00},              // fdiv
    {Opcode::kMulAdd, kFloats, 0x4E20CC00},              // fmla
    {Opcode::kMin, kFloats, 0x4EA0F400},                 // fmin
    {Opcode::kMin, kS32, 0x4EA06C00},                    // smin
    {Opcode::kMin, kU32, 0x6EA06C00},                    // umin
    {Opcode::kMax, kFloats, 0x4E20F400},                 // fmax
    {Opcode::kMax, kS32, 0x4EA06400},                    // smax
    {Opcode::kMax, kU32, 0x6EA06400},                    // umax
    {Opcode::kSqrt, kFloats, 0x6EA1F800},                // fsqrt
    {Opcode::kRound, kFloats, 0x4E218800},               // frintn
    {Opcode::kAnd, kU32, 0x4E201C00},                    // and
    {Opcode::kAndNot, kU32, 0x4E601C00},                 // bic
    {Opcode::kOr, kU32, 0x4EA01C00},                     // orr
    {Opcode::kXor, kU32, 0x6E201C00},                    // eor
    {Opcode::kShiftLeft, kIntegers, 0x4F005400},         // shl
    {Opcode::kShiftRight, kS32, 0x4F000400},             // sshr
    {Opcode::kShiftRight, kU32 | kU64, 0x6F000400},      // ushr
    {Opcode::kShiftLeftBy, kU32 | kU64, 0x6EA04400},     // ushl, which takes negative counts too
    {Opcode::kEqual, kFloats, 0x4E20E400},               // fcmeq
    {Opcode::kEqual, kIntegers, 0x6EA08C00},             // cmeq
    {Opcode::kLess, kFloats, 0x6EA0E400},                // fcmgt
    {Opcode::kLess, kS32 | kS64, 0x4EA03400},            // cmgt
    {Opcode::kLess, kU32 | kU64, 0x6EA03400},            // cmhi
    {Opcode::kLessEqual, kFloats, 0x6E20E400},           // fcmge
    {Opcode::kSelect, kFloats | kIntegers, 0x6E601C00},  // bsl
    {Opcode::kToFloat, kS32, 0x4E21D800},                // scvtf
    {Opcode::kTruncate, kF32, 0x4EA1B800},               // fcvtzs
    {Opcode::kRoundToInt, kF32, 0x4E21A800},             // fcvtns
    {Opcode::kWiden, kS8 | kS16 | kS32, 0x0F00A400},     // sxtl
    {Opcode::kWiden, kU8 | kU16 | kU32, 0x2F00A400},     // uxtl
    {Opcode::kWiden, kF16, 0x0E217800},                  // fcvtl
    {Opcode::kWiden, kF32, 0x0E617800},                  // fcvtl
    {Opcode::kNarrow, kS8 | kU8 | kS16 | kU16 | kI32, 0x0E212800},  // xtn
    {Opcode::kNarrow, kF16, 0x0E216800},                            // fcvtn
    {Opcode::kNarrow, kF32, 0x0E616800},                            // fcvtn
    {Opcode::kUpperHalf, kU32, 0x4EC07800},                         // zip2
    {Opcode::kJoin, kU32, 0x4EC03800},                              // zip1
};

constexpr uint32_t kBit = 0x6EA01C00, kBif = 0x6EE01C00;
constexpr uint32_t kDupLane = 0x4E000400, kUmaxv = 0x6EB0A800, kFmovToGeneral = 0x1E260000;
constexpr uint32_t kStrVector = 0x3D000000, kStr = 0xF9000000, kStrIndexed = 0x38206800;
constexpr uint32_t kPrfm = 0xF9800000;
constexpr uint32_t kAddImmediate = 0x91000000, kSubsImmediate = 0xF1000000,
                   kAddShifted = 0x8B000000;
constexpr uint32_t kOrr = 0xAA000000, kRet = 0xD65F03C0, kBranchIf = 0x54000000, kCbnz = 0x35000000;
/// Turns a store into a load.
constexpr uint32_t kLoads = 1U << 22;
/// Turns lanes of 4 bytes into lanes of 8.
constexpr uint32_t kWide = 1U << 22;

enum General : uint8_t {
  kArguments,
  kConstants,
  kFrame,
  kColumn,
  kLeft,
  kPointer,
  kX6,
  kX7,
  kX8,
  kZero = 31
};
enum Condition : uint8_t { kNotEqual = 0x1, kGreaterOrEqual = 0xA, kLess = 0xB };
constexpr int kSpareVector = 31;

const Row* find_row(Opcode op, DataType type) {
  for (const Row& row : kRows) {
    if (row.op == op && (row.types & set_of(type)) != 0) return &row;
  }
  return nullptr;
}

class Encoder {
 public:
  Encoder(const Instruction& instruction, Bytes& code)
      : x_(instruction),
        code_(code),
        start_(code.size()),
        d_(x_.result),
        a_(x_.inputs[0]),
        b_(x_.inputs[1]),
        c_(x_.inputs[2]) {}

  void encode() {
    if (x_.op >= Opcode::kEnter) return control();
    if (x_.op >= Opcode::kLoad) return access();
    const Row* row = find_row(x_.op, x_.type);
    if (row == nullptr) std::abort();  // The recorder asks first.
    compute(row->word);
  }

 private:
  void put(uint32_t word, int d = 0, int n = 0, int m = 0) {
    word |= d | n << 5 | m << 16;
    for (int shift = 0; shift < 32; shift += 8)
      code_.push_back(static_cast<uint8_t>(word >> shift));
  }
  void put_immediate(uint32_t word, int d, int n, uint32_t number) {
    put(word | number << 10, d, n);
  }

  void move(int to, int from) {
    if (to != from) put(find_row(Opcode::kMove, DataType::U32)->word, to, from, from);
  }

  void compute(uint32_t word) {
    const uint32_t sized = word | (x_.lane_bytes() == 8 ? kWide : 0);
    const int bits = 8 * x_.lane_bytes();
    switch (x_.op) {
      case Opcode::kMove:
      case Opcode::kUpperHalf:
        return put(word, d_, a_, a_);
      case Opcode::kMulAdd:
        move(d_, c_);
        return put(sized, d_, a_, b_);
      case Opcode::kRound:  // frintn, frintm, frintp, frintz
        return put(sized | (x_.immediate & 1) << 12 | (x_.immediate >> 1) << 23, d_, a_);
      case Opcode::kAndNot:
      case Opcode::kLess:
      case Opcode::kLessEqual:
        return put(sized, d_, b_, a_);
      case Opcode::kShiftLeft:
        return put(word, d_, a_, bits + x_.immediate);
      case Opcode::kShiftRight:
        return put(word, d_, a_, (2 * bits) - x_.immediate);
      case Opcode::kSelect:
        if (d_ == c_) return put(kBit, d_, b_, a_);
        if (d_ == b_) return put(kBif, d_, c_, a_);
        move(d_, a_);
        return put(word, d_, b_, c_);
      case Opcode::kWiden:
        put(word, d_, a_, is_data_type_float(x_.type) ? 0 : bits);
        if (bits == 8) put(word, d_, d_, 16);
        return;
      case Opcode::kNarrow:
        if (is_data_type_float(x_.type)) return put(word, d_, a_);
        put(word | (bits == 32 ? 2U : 1U) << 22, d_, a_);
        if (bits == 8) put(word, d_, d_);
        return;
      default:
        return put(sized, d_, a_, b_ == kNoValue ? 0 : b_);
    }
  }

  General base() const {
    const Base base = x_.address.base;
    return base == Base::kOperand     ? kPointer
           : base == Base::kArguments ? kArguments
           : base == Base::kConstants ? kConstants
                                      : kFrame;
  }

  /// Of the low bytes of a vector, at an offset that is a multiple of their count.
  void transfer(uint32_t direction, int32_t bytes, int reg, General from, int32_t offset) {
    const uint32_t size =
        bytes == 16 ? 1U << 23 : static_cast<uint32_t>(__builtin_ctz(bytes)) << 30;
    put_immediate(kStrVector | direction | size, reg, from, offset / bytes);
  }

  void access() {
    const int32_t offset = x_.address.offset;
    switch (x_.op) {
      case Opcode::kLoad:
        return transfer(kLoads, x_.immediate, d_, base(), offset);
      case Opcode::kBroadcast:
        transfer(kLoads, x_.lane_bytes(), d_, base(), offset);
        return put(kDupLane, d_, d_, x_.lane_bytes());
      case Opcode::kPrefetch:
        return put_immediate(kPrfm, 0, base(), offset / 8);
      case Opcode::kExitIf:
        put(kUmaxv, kSpareVector, a_);
        put(kFmovToGeneral, kX6, kSpareVector);
        return jump(kCbnz, kX6);
      default:  // Arm cores detect streams of stores themselves.
        return transfer(0, x_.immediate, a_, base(), offset);
    }
  }

  void jump_by(uint32_t word, int low_field, int32_t bytes) {
    put(word | (static_cast<uint32_t>(bytes / 4) & 0x7FFFF) << 5, low_field);
  }
  void jump(uint32_t word, int low_field) {
    jump_by(word, low_field, x_.distance - static_cast<int32_t>(code_.size() - start_));
  }

  void argument(uint32_t direction, General reg, size_t offset) {
    put_immediate(kStr | direction, reg, kArguments, offset / 8);
  }

  /// A callee must keep the low halves of v8 to v15.
  void transfer_saved(uint32_t direction) {
    for (int i = 0; i < 8; ++i) transfer(direction, 8, 8 + i, kFrame, 8 * i);
  }

  /// One element at a time, from the last of those that are left. x8 stands for the staging area.
  void copy(General from, General to) {
    const auto log_size = static_cast<uint32_t>(__builtin_ctz(x_.lane_bytes()));
    const uint32_t store = kStrIndexed | log_size << 30 | (log_size != 0 ? 1U << 12 : 0);
    put_immediate(kAddImmediate, kX8, kFrame, kStagingOffset);
    put(kOrr, kX6, kZero, kLeft);
    put_immediate(kSubsImmediate, kX6, kX6, 1);
    put(store | kLoads, kX7, from, kX6);
    put(store, kX7, to, kX6);
    jump_by(kBranchIf, kNotEqual, -12);
  }

  void control() {
    const int32_t cursor = cursor_offset(x_.address.operand);
    switch (x_.op) {
      case Opcode::kEnter:
        return transfer_saved(0);
      case Opcode::kLeave:
        transfer_saved(kLoads);
        put(kOrr, 0, kZero, kColumn);
        return put(kRet);
      case Opcode::kStartRow:
        put(kOrr, kColumn, kZero, kZero);
        return argument(kLoads, kLeft, offsetof(Arguments, cols));
      case Opcode::kAdvance:
        put_immediate(kAddImmediate, kColumn, kColumn, x_.immediate);
        return put_immediate(kSubsImmediate, kLeft, kLeft, x_.immediate);
      case Opcode::kJumpIfLeft:
      case Opcode::kJumpUnlessLeft:
        put_immediate(kSubsImmediate, kZero, kLeft, x_.immediate);
        return jump(kBranchIf, x_.op == Opcode::kJumpIfLeft ? kGreaterOrEqual : kLess);
      case Opcode::kPoint:
        argument(kLoads, kPointer, cursor);
        if (x_.immediate == 0) return;
        return put(kAddShifted | __builtin_ctz(x_.immediate) << 10, kPointer, kPointer, kColumn);
      case Opcode::kCopyIn:
        for (int32_t at = 0; at < 4 * x_.lane_bytes(); at += 8)
          put_immediate(kStr, kZero, kFrame, (kStagingOffset + at) / 8);
        return copy(kPointer, kX8);
      case Opcode::kCopyOut:
        return copy(kX8, kPointer);
      case Opcode::kNextRow:
        argument(kLoads, kX6, cursor);
        argument(kLoads, kX7, cursor + offsetof(Arguments::Cursor, stride));
        put(kAddShifted, kX6, kX6, kX7);
        return argument(0, kX6, cursor);
      case Opcode::kJumpIfRows:
        argument(kLoads, kX6, offsetof(Arguments, rows));
        put_immediate(kSubsImmediate, kX6, kX6, 1);
        argument(0, kX6, offsetof(Arguments, rows));
        return jump(kBranchIf, kNotEqual);
      default:
        return;
    }
  }

  const Instruction& x_;
  Bytes& code_;
  size_t start_;
  int d_, a_, b_, c_;
};

bool has(Opcode op, DataType type) { return find_row(op, type) != nullptr; }

void encode(const Instruction& instruction, Bytes& code) { Encoder(instruction, code).encode(); }

}  // namespace
}  // namespace neon

constexpr Target kNeonTarget{16, ~(1U << neon::kSpareVector), 0, false, neon::has, neon::encode};

}  // namespace lanewise::jit
