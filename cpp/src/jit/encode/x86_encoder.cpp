// AVX2 and AVX-512, in the System V calling convention.
//
//   rdi  the arguments     rcx  the column          rax      the pointer
//   rsi  the constants     r8   the columns left    r9, r10  temporaries of a copy
//   rdx  the frame         k0   those columns       k7       the mask of one partial move

#include <algorithm>
#include <cstdlib>

#include "jit/encode/targets.h"
#include "jit/encode/x86_writer.h"
#include "jit/ir/convention.h"

namespace lanewise::jit {
namespace x86 {
namespace {

const Form* find_form(Opcode op, DataType type, Encodings encoding) {
  const Row* row = std::partition_point(std::begin(kRows), std::end(kRows),
                                        [op](const Row& each) { return each.op < op; });
  for (; row != std::end(kRows) && row->op == op; ++row) {
    if ((row->types & set_of(type)) != 0 && (row->encodings & encoding) != 0) return &row->form;
  }
  return nullptr;
}

class Encoder : Writer {
 public:
  Encoder(const Instruction& instruction, Bytes& code, Encodings encoding)
      : Writer(code),
        x_(instruction),
        start_(code.size()),
        is_evex_(encoding == kEvex),
        length_(is_evex_ ? 64 : 32),
        d_(x_.result),
        a_(x_.inputs[0]),
        b_(x_.inputs[1]),
        c_(x_.inputs[2]) {}

  void encode() {
    if (x_.op >= Opcode::kEnter) return control();
    if (x_.op >= Opcode::kLoad) return access();
    const Form* form = find_form(x_.op, x_.type, is_evex_ ? kEvex : kVex);
    if (form == nullptr) std::abort();  // The recorder asks first.
    compute(*form);
  }

 private:
  enum Condition : uint8_t { kNotZero = 0x5, kLess = 0xC, kGreaterOrEqual = 0xD };
  static constexpr int kColumnsLeftMask = 0;
  static constexpr int kMoveMask = 7;

  void vector(Form form, int32_t length, int reg, int vvvv, Rm rm) {
    is_evex_ ? evex(form, length, reg, vvvv, rm) : vex(form, length, reg, vvvv, rm);
  }
  void whole(Form form, int reg, int vvvv, Rm rm) { vector(form, length_, reg, vvvv, rm); }

  void compute(Form form) {
    constexpr int kNoInexact = 8;
    switch (x_.op) {
      case Opcode::kMulAdd:
        return mul_add(form);
      case Opcode::kRound:
        whole(form, d_, 0, a_);
        return put({x_.immediate | kNoInexact});
      case Opcode::kShiftLeft:
      case Opcode::kShiftRight:
        // The reg field tells the three kinds of shift apart.
        whole(form, x_.op == Opcode::kShiftLeft ? 6 : x_.type == DataType::S32 ? 4 : 2, d_, a_);
        return put({x_.immediate});
      case Opcode::kEqual:
      case Opcode::kLess:
      case Opcode::kLessEqual:
        return compare(form);
      case Opcode::kSelect:
        if (is_evex_) return evex(form, length_, d_, c_, b_, {a_});
        whole(form, d_, c_, b_);
        return put({a_ << 4});
      case Opcode::kKeep:
        return evex(form, length_, d_, 0, b_, {a_, true});
      case Opcode::kNarrow:
        return narrow(form);
      case Opcode::kUpperHalf:
        if (x_.immediate == 16) return vector(kVpunpckhqdq, 16, d_, a_, a_);
        vector(x_.immediate == 64 ? kVextracti64x4 : form, x_.immediate, a_, 0, d_);
        return put({1});
      case Opcode::kJoin:
        if (x_.type == DataType::BOOL) return vex(form, 32, d_, b_, a_);
        whole(form, d_, a_, b_);
        return put({1});
      default:
        if (x_.type == DataType::BOOL) return vex(form, 32, d_, a_, b_);
        return b_ == kNoValue ? whole(form, d_, 0, a_) : whole(form, d_, a_, b_);
    }
  }

  void mul_add(Form form) {
    constexpr uint8_t kVfmadd213 = 0xA8;
    if (d_ != c_ && (d_ == a_ || d_ == b_)) {
      form.opcode = kVfmadd213;
      return whole(form, d_, d_ == a_ ? b_ : a_, c_);
    }
    if (d_ != c_) whole(*find_form(Opcode::kMove, DataType::U32, kBoth), d_, 0, c_);
    whole(form, d_, a_, b_);
  }

  void compare(Form form) {
    const int predicate = x_.op == Opcode::kEqual ? 0 : x_.op == Opcode::kLess ? 1 : 2;
    if (x_.op == Opcode::kLess && is_signed_integer(x_.type)) return whole(form, d_, b_, a_);
    whole(form, d_, a_, b_);
    // An order between floats is tested quietly, as the compiled loops of AVX-512 test it.
    if (is_data_type_float(x_.type)) return put({predicate == 0 ? 0 : 0x10 | predicate});
    if (x_.op != Opcode::kEqual) put({predicate});
  }

  void narrow(Form form) {
    constexpr int kEvenLanesFirst = 0b1000;
    if (x_.type == DataType::F32) return whole(form, d_, 0, a_);
    if (x_.type == DataType::F16 || is_evex_) {
      whole(form, a_, 0, d_);
      if (x_.type == DataType::F16) put({0});  // Ties to even.
      return;
    }
    // AVX2 narrows each 16-byte block by itself, and then brings the two together.
    whole(form, d_, x_.lane_bytes() == 4 ? 0 : a_, a_);
    if (x_.lane_bytes() == 4) put({kEvenLanesFirst});
    whole(kVpermq, d_, 0, d_);
    put({kEvenLanesFirst});
    if (x_.lane_bytes() == 1)
      vex(x_.type == DataType::S8 ? kVpacksswb : kVpackuswb, 16, d_, d_, d_);
  }

  int log_lane_bytes() const { return __builtin_ctz(x_.lane_bytes()); }

  Rm memory(int32_t bytes) const {
    const Base base = x_.address.base;
    return {base == Base::kOperand     ? kRax
            : base == Base::kArguments ? kRdi
            : base == Base::kConstants ? kRsi
                                       : kRdx,
            x_.address.offset, bytes};
  }

  void access() {
    switch (x_.op) {
      case Opcode::kStream:
        return vector(kVmovntps, x_.immediate, a_, 0, memory(x_.immediate));
      case Opcode::kBroadcast:
        return whole(kVpbroadcast[log_lane_bytes()], d_, 0, memory(x_.lane_bytes()));
      case Opcode::kPrefetch:
        put({0x0F, 0x18});
        return modrm(1, memory(1));  // prefetcht0
      case Opcode::kExitIf:
        is_evex_ ? vex(kKortestw, 16, a_, 0, a_) : whole(kVtestps, a_, 0, a_);
        return jump(kNotZero);
      default:
        return move();
    }
  }

  void move() {
    const bool is_load = x_.op == Opcode::kLoad;
    const auto form = [is_load](MoveForms forms) { return is_load ? forms.load : forms.store; };
    const int reg = is_load ? d_ : a_;
    const int32_t bytes = x_.immediate;
    if (x_.type == DataType::BOOL) return vex(form(kKmovw), 16, reg, 0, memory(2));
    if (!x_.is_partial)
      return vector(form(bytes == 8 ? kVmovsd : kVmovups), std::max(bytes, 16), reg, 0,
                    memory(bytes));
    // The second vector of 8-byte lanes takes the upper half of the mask.
    vex(kKshiftrw, 16, kMoveMask, 0, kColumnsLeftMask);
    put({x_.address.offset / x_.lane_bytes()});
    evex(form(kVmovdqu[log_lane_bytes()]), bytes, reg, 0, memory(bytes), {kMoveMask, is_load});
  }

  void jump(Condition condition) {
    put({0x0F, 0x80 | condition});
    put32(x_.distance - static_cast<int32_t>(size() + 4 - start_));
  }

  void with_immediate(std::initializer_list<int> opcode) {
    put(opcode);
    put32(x_.immediate);
  }

  void with_argument(std::initializer_list<int> opcode, int reg, size_t offset) {
    put(opcode);
    modrm(reg, {kRdi, static_cast<int32_t>(offset)});
  }

  /// One element at a time, from the last of those that are left.
  void copy(General from, int32_t from_offset, General to, int32_t to_offset) {
    const int32_t size = x_.lane_bytes();
    const auto move_r10 = [&](int byte_opcode, General base, int32_t offset) {
      if (size == 2) put({0x66});
      put({size == 8 ? 0x4E : 0x46, byte_opcode + int{size > 1}, 0x54,
           log_lane_bytes() << 6 | 1 << 3 | base, offset - size});  // [base + r9 * size + ...]
    };
    put({0x4D, 0x89, 0xC1});  // mov r9, r8
    const size_t top = this->size();
    move_r10(0x8A, from, from_offset);
    move_r10(0x88, to, to_offset);
    put({0x49, 0xFF, 0xC9});                                     // dec r9
    put({0x75, -static_cast<int32_t>(this->size() + 2 - top)});  // jnz top
  }

  void control() {
    const int32_t cursor = cursor_offset(x_.address.operand);
    switch (x_.op) {
      case Opcode::kEnter:
        return put({0xF3, 0x0F, 0x1E, 0xFA});  // endbr64
      case Opcode::kLeave:
        put({0x48, 0x89, 0xC8});  // mov rax, rcx
        put({0xC5, 0xF8, 0x77});  // vzeroupper
        return put({0xC3});       // ret
      case Opcode::kStartRow:
        put({0x31, 0xC9});                                                 // xor ecx, ecx
        return with_argument({0x4C, 0x8B}, 0, offsetof(Arguments, cols));  // mov r8, [...]
      case Opcode::kAdvance:
        with_immediate({0x48, 0x81, 0xC1});         // add rcx, ...
        return with_immediate({0x49, 0x81, 0xE8});  // sub r8, ...
      case Opcode::kJumpIfLeft:
      case Opcode::kJumpUnlessLeft:
        with_immediate({0x49, 0x81, 0xF8});  // cmp r8, ...
        return jump(x_.op == Opcode::kJumpIfLeft ? kGreaterOrEqual : kLess);
      case Opcode::kStartTail:
        if (!is_evex_) return;
        put({0x31, 0xC0});              // xor eax, eax
        put({0x44, 0x0F, 0xAB, 0xC0});  // bts eax, r8d
        put({0xFF, 0xC8});              // dec eax
        return vex(kKmovwFromGeneral, 16, kColumnsLeftMask, 0, int{kRax});
      case Opcode::kPoint:
        with_argument({0x48, 0x8B}, kRax, cursor);  // mov rax, [...]
        if (x_.immediate == 0) return;
        // lea rax, [rax + rcx * ...]
        return put({0x48, 0x8D, 0x04, __builtin_ctz(x_.immediate) << 6 | 1 << 3});
      case Opcode::kCopyIn:
        for (int32_t at = 0; at < length_ / 4 * x_.lane_bytes(); at += 8)
          put({0x48, 0xC7, 0x42, kStagingOffset + at, 0, 0, 0, 0});  // mov qword [rdx + ...], 0
        return copy(kRax, 0, kRdx, kStagingOffset);
      case Opcode::kCopyOut:
        return copy(kRdx, kStagingOffset, kRax, 0);
      case Opcode::kNextRow:
        // mov rax, [stride]; add [row], rax
        with_argument({0x48, 0x8B}, kRax, cursor + offsetof(Arguments::Cursor, stride));
        return with_argument({0x48, 0x01}, kRax, cursor);
      case Opcode::kJumpIfRows:
        with_argument({0x48, 0xFF}, 1, offsetof(Arguments, rows));  // dec qword [...]
        return jump(kNotZero);
      default:
        return;
    }
  }

  const Instruction& x_;
  size_t start_;
  bool is_evex_;
  int32_t length_;
  int d_, a_, b_, c_;
};

template <Encodings Encoding>
bool has(Opcode op, DataType type) {
  return find_form(op, type, Encoding) != nullptr;
}

template <Encodings Encoding>
void encode(const Instruction& instruction, Bytes& code) {
  Encoder(instruction, code, Encoding).encode();
}

}  // namespace
}  // namespace x86

constexpr Target kAvx2Target{32, 0xFFFF, 0, true, x86::has<x86::kVex>, x86::encode<x86::kVex>};
constexpr Target kAvx512Target{64,   0xFFFFFFFF,           0b01111110,
                               true, x86::has<x86::kEvex>, x86::encode<x86::kEvex>};

}  // namespace lanewise::jit
