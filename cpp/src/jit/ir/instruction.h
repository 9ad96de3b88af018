#pragma once

// The IR of generated loops. An instruction is one machine instruction, or a short fixed sequence
// that needs no spare register. It names values before register allocation, and registers after.

#include <cstdint>
#include <vector>

#include "lanewise/data_type.h"

namespace lanewise::jit {

using Value = int32_t;
constexpr Value kNoValue = -1;

/// The inputs are called a, b and c. Lanes have 4 or 8 bytes, except where an opcode says
/// otherwise.
enum class Opcode : uint8_t {
  kMove,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMulAdd,  ///< a * b + c, rounded once.
  kMin,     ///< As `simd::fast_min`.
  kMax,
  kSqrt,
  kRound,  ///< The immediate is a `simd::Rounding`.
  // These four have the type U32, or BOOL if they work on mask registers.
  kAnd,
  kAndNot,  ///< ~a & b
  kOr,
  kXor,
  kShiftLeft,     ///< By the immediate.
  kShiftRight,    ///< By the immediate. Arithmetic if the type is signed.
  kShiftLeftBy,   ///< Each lane by its own count.
  kShiftRightBy,  ///< The same, and logical.
  // These three give masks.
  kEqual,
  kLess,
  kLessEqual,
  kSelect,      ///< a ? b : c
  kKeep,        ///< a ? b : 0, for a mask register.
  kToFloat,     ///< From int32.
  kTruncate,    ///< From float32 to int32.
  kRoundToInt,  ///< The same, with ties to even.
  /// The low lanes, of the type, to lanes of 4 bytes if they are narrower than that and else of 8.
  kWiden,
  /// The reverse. Integers of 4 bytes must fit the type, and those of 8 keep their low bits.
  kNarrow,
  kUpperHalf,  ///< Brings down the upper half of as many low bytes as the immediate says.
  kJoin,       ///< The lower half of a, and then that of b. It takes mask registers too.

  // The immediate counts the bytes that these three move. The type BOOL stands for a mask register.
  kLoad,
  kStore,
  kStream,     ///< An aligned store past the caches.
  kBroadcast,  ///< One element of any size to every lane of that size.
  kPrefetch,
  kExitIf,  ///< Leaves the loop if any lane of the mask is set.

  // Unrolling replaces these three.
  kIfTail,      ///< a in a row's last, partial step, and b in the others.
  kAddCopies,   ///< The pairwise sum of a over the steps that are unrolled together.
  kAccumulate,  ///< a += b, where a outlives the step.

  // The loop's control. Its registers hold the column, the count of columns left, and one pointer.
  kEnter,
  kLeave,  ///< Returns the column.
  kStartRow,
  kAdvance,         ///< By as many columns as the immediate says.
  kJumpIfLeft,      ///< If at least that many are left.
  kJumpUnlessLeft,  ///< If fewer are.
  kStartTail,       ///< Prepares for partial accesses.
  kPoint,           ///< At the operand's row, plus the column times the immediate.
  kCopyIn,          ///< The columns that are left, and zeros, from the pointer to kStagingOffset.
  kCopyOut,         ///< Those columns, the other way.
  kNextRow,         ///< Of one operand.
  kJumpIfRows,      ///< Counts a row as done, and jumps if there are more.
};

/// How often an instruction runs. It runs no earlier than its inputs' sections.
enum class Section : uint8_t { kSetup, kRowStart, kStep, kRowEnd };

enum class Base : uint8_t { kNone, kOperand, kArguments, kConstants, kFrame };

struct Address {
  Base base = Base::kNone;
  uint8_t operand = 0;  ///< For Base::kOperand, which the pointer register must then point at.
  int32_t offset = 0;
};

enum class Label : uint8_t {
  kNone,
  kRow,
  kUnrolled,
  kAfterUnrolled,
  kSingle,
  kTail,
  kRowEnd,
  kExit
};

struct Instruction {
  explicit Instruction(Opcode opcode, DataType lanes = DataType::UNKNOWN, Value a = kNoValue,
                       Value b = kNoValue, Value c = kNoValue)
      : op(opcode), type(lanes), inputs{a, b, c} {}

  Instruction& with(int32_t number) { return immediate = number, *this; }
  Instruction& at(Address place) { return address = place, *this; }
  Instruction& in(Section earliest) { return section = earliest, *this; }
  Instruction& to(Label place) { return label = place, *this; }

  bool is_comparison() const { return op >= Opcode::kEqual && op <= Opcode::kLessEqual; }
  /// Whether it matters without a result that is used.
  bool has_effect() const {
    return op == Opcode::kStore || op == Opcode::kStream || op == Opcode::kPrefetch ||
           op == Opcode::kExitIf || op == Opcode::kAccumulate;
  }
  int32_t lane_bytes() const { return static_cast<int32_t>(data_size_from_type(type)); }

  Opcode op;
  Section section = Section::kSetup;
  Label label = Label::kNone;
  bool is_partial = false;  ///< A load or a store of only the columns that are left.
  DataType type;
  Value inputs[3];
  Value result = kNoValue;
  int32_t immediate = 0;
  Address address;
  int32_t distance = 0;  ///< Of a jump: the bytes from its own start to its label.
};

using Instructions = std::vector<Instruction>;

}  // namespace lanewise::jit
