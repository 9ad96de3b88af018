#pragma once

// The x86 vector instructions that the generator uses, as Intel's manual lists them.

#include <cstdint>

#include "jit/encode/type_set.h"
#include "jit/ir/instruction.h"

namespace lanewise::jit::x86 {

enum Prefix : uint8_t { kNp, k66, kF3, kF2 };
enum Map : uint8_t { k0F = 1, k0F38, k0F3A };
enum Width : uint8_t {
  kW0,
  kW1,
  kEvexW1,  ///< VEX ignores the bit.
};

struct Form {
  Prefix prefix;
  Map map;
  uint8_t opcode;
  Width width = kW0;
};

enum Encodings : uint8_t { kVex = 1, kEvex = 2, kBoth = 3 };

struct Row {
  Opcode op;
  TypeSet types;
  Form form;
  Encodings encodings = kBoth;
};

/// In the order of the opcodes.
inline constexpr Row kRows[] = {
    {Opcode::kMove, kU32, {kNp, k0F, 0x28}},                    // vmovaps
    {Opcode::kAdd, kF32, {kNp, k0F, 0x58}},                     // vaddps
    {Opcode::kAdd, kF64, {k66, k0F, 0x58, kEvexW1}},            // vaddpd
    {Opcode::kAdd, kI32, {k66, k0F, 0xFE}},                     // vpaddd
    {Opcode::kAdd, kI64, {k66, k0F, 0xD4, kEvexW1}},            // vpaddq
    {Opcode::kSubtract, kF32, {kNp, k0F, 0x5C}},                // vsubps
    {Opcode::kSubtract, kF64, {k66, k0F, 0x5C, kEvexW1}},       // vsubpd
    {Opcode::kSubtract, kI32, {k66, k0F, 0xFA}},                // vpsubd
    {Opcode::kSubtract, kI64, {k66, k0F, 0xFB, kEvexW1}},       // vpsubq
    {Opcode::kMultiply, kF32, {kNp, k0F, 0x59}},                // vmulps
    {Opcode::kMultiply, kF64, {k66, k0F, 0x59, kEvexW1}},       // vmulpd
    {Opcode::kMultiply, kI32, {k66, k0F38, 0x40}},              // vpmulld
    {Opcode::kMultiply, kI64, {k66, k0F38, 0x40, kW1}, kEvex},  // vpmullq
    {Opcode::kDivide, kF32, {kNp, k0F, 0x5E}},                  // vdivps
    {Opcode::kDivide, kF64, {k66, k0F, 0x5E, kEvexW1}},         // vdivpd
    {Opcode::kMulAdd, kF32, {k66, k0F38, 0xB8}},                // vfmadd231ps
    {Opcode::kMulAdd, kF64, {k66, k0F38, 0xB8, kW1}},           // vfmadd231pd
    {Opcode::kMin, kF32, {kNp, k0F, 0x5D}},                     // vminps
    {Opcode::kMin, kF64, {k66, k0F, 0x5D, kEvexW1}},            // vminpd
    {Opcode::kMin, kS32, {k66, k0F38, 0x39}},                   // vpminsd
    {Opcode::kMin, kU32, {k66, k0F38, 0x3B}},                   // vpminud
    {Opcode::kMin, kS64, {k66, k0F38, 0x39, kW1}, kEvex},       // vpminsq
    {Opcode::kMin, kU64, {k66, k0F38, 0x3B, kW1}, kEvex},       // vpminuq
    {Opcode::kMax, kF32, {kNp, k0F, 0x5F}},                     // vmaxps
    {Opcode::kMax, kF64, {k66, k0F, 0x5F, kEvexW1}},            // vmaxpd
    {Opcode::kMax, kS32, {k66, k0F38, 0x3D}},                   // vpmaxsd
    {Opcode::kMax, kU32, {k66, k0F38, 0x3F}},                   // vpmaxud
    {Opcode::kMax, kS64, {k66, k0F38, 0x3D, kW1}, kEvex},       // vpmaxsq
    {Opcode::kMax, kU64, {k66, k0F38, 0x3F, kW1}, kEvex},       // vpmaxuq
    {Opcode::kSqrt, kF32, {kNp, k0F, 0x51}},                    // vsqrtps
    {Opcode::kSqrt, kF64, {k66, k0F, 0x51, kEvexW1}},           // vsqrtpd
    {Opcode::kRound, kF32, {k66, k0F3A, 0x08}},                 // vroundps, vrndscaleps
    {Opcode::kRound, kF64, {k66, k0F3A, 0x09, kEvexW1}},        // vroundpd, vrndscalepd
    {Opcode::kAnd, kU32, {k66, k0F, 0xDB}},                     // vpand
    {Opcode::kAnd, kMask, {kNp, k0F, 0x41}, kEvex},             // kandw
    {Opcode::kAndNot, kU32, {k66, k0F, 0xDF}},                  // vpandn
    {Opcode::kAndNot, kMask, {kNp, k0F, 0x42}, kEvex},          // kandnw
    {Opcode::kOr, kU32, {k66, k0F, 0xEB}},                      // vpor
    {Opcode::kOr, kMask, {kNp, k0F, 0x45}, kEvex},              // korw
    {Opcode::kXor, kU32, {k66, k0F, 0xEF}},                     // vpxor
    {Opcode::kXor, kMask, {kNp, k0F, 0x47}, kEvex},             // kxorw
    {Opcode::kShiftLeft, kI32, {k66, k0F, 0x72}},               // vpslld
    {Opcode::kShiftLeft, kI64, {k66, k0F, 0x73, kEvexW1}},      // vpsllq
    {Opcode::kShiftRight, kI32, {k66, k0F, 0x72}},              // vpsrld, vpsrad
    {Opcode::kShiftRight, kU64, {k66, k0F, 0x73, kEvexW1}},     // vpsrlq
    {Opcode::kShiftLeftBy, kU32, {k66, k0F38, 0x47}},           // vpsllvd
    {Opcode::kShiftLeftBy, kU64, {k66, k0F38, 0x47, kW1}},      // vpsllvq
    {Opcode::kShiftRightBy, kU32, {k66, k0F38, 0x45}},          // vpsrlvd
    {Opcode::kShiftRightBy, kU64, {k66, k0F38, 0x45, kW1}},     // vpsrlvq
    {Opcode::kEqual, kF32, {kNp, k0F, 0xC2}},                   // vcmpps
    {Opcode::kEqual, kF64, {k66, k0F, 0xC2, kEvexW1}},          // vcmppd
    {Opcode::kEqual, kI32, {k66, k0F, 0x76}},                   // vpcmpeqd
    {Opcode::kEqual, kI64, {k66, k0F38, 0x29, kEvexW1}},        // vpcmpeqq
    {Opcode::kLess, kF32, {kNp, k0F, 0xC2}},                    // vcmpps
    {Opcode::kLess, kF64, {k66, k0F, 0xC2, kEvexW1}},           // vcmppd
    {Opcode::kLess, kS32, {k66, k0F, 0x66}},                    // vpcmpgtd
    {Opcode::kLess, kS64, {k66, k0F38, 0x37, kEvexW1}},         // vpcmpgtq
    {Opcode::kLess, kU32, {k66, k0F3A, 0x1E}, kEvex},           // vpcmpud
    {Opcode::kLess, kU64, {k66, k0F3A, 0x1E, kW1}, kEvex},      // vpcmpuq
    {Opcode::kLessEqual, kF32, {kNp, k0F, 0xC2}},               // vcmpps
    {Opcode::kLessEqual, kF64, {k66, k0F, 0xC2, kEvexW1}},      // vcmppd
    {Opcode::kSelect, kI32 | kI64 | kF32 | kF64, {k66, k0F3A, 0x4A}, kVex},  // vblendvps
    {Opcode::kSelect, kI32 | kF32, {k66, k0F38, 0x64}, kEvex},               // vpblendmd
    {Opcode::kSelect, kI64 | kF64, {k66, k0F38, 0x64, kW1}, kEvex},          // vpblendmq
    {Opcode::kKeep, kI32 | kF32, {k66, k0F, 0x6F}, kEvex},                   // vmovdqa32
    {Opcode::kKeep, kI64 | kF64, {k66, k0F, 0x6F, kW1}, kEvex},              // vmovdqa64
    {Opcode::kToFloat, kS32, {kNp, k0F, 0x5B}},                              // vcvtdq2ps
    {Opcode::kTruncate, kF32, {kF3, k0F, 0x5B}},                             // vcvttps2dq
    {Opcode::kRoundToInt, kF32, {k66, k0F, 0x5B}},                           // vcvtps2dq
    {Opcode::kWiden, kS8, {k66, k0F38, 0x21}},                               // vpmovsxbd
    {Opcode::kWiden, kU8, {k66, k0F38, 0x31}},                               // vpmovzxbd
    {Opcode::kWiden, kS16, {k66, k0F38, 0x23}},                              // vpmovsxwd
    {Opcode::kWiden, kU16, {k66, k0F38, 0x33}},                              // vpmovzxwd
    {Opcode::kWiden, kS32, {k66, k0F38, 0x25}},                              // vpmovsxdq
    {Opcode::kWiden, kU32, {k66, k0F38, 0x35}},                              // vpmovzxdq
    {Opcode::kWiden, kF16, {k66, k0F38, 0x13}},                              // vcvtph2ps
    {Opcode::kWiden, kF32, {kNp, k0F, 0x5A}},                                // vcvtps2pd
    {Opcode::kNarrow, kS8 | kU8, {kF3, k0F38, 0x31}, kEvex},                 // vpmovdb
    {Opcode::kNarrow, kS16 | kU16, {kF3, k0F38, 0x33}, kEvex},               // vpmovdw
    {Opcode::kNarrow, kI32, {kF3, k0F38, 0x35}, kEvex},                      // vpmovqd
    {Opcode::kNarrow, kS8 | kS16, {k66, k0F, 0x6B}, kVex},                   // vpackssdw
    {Opcode::kNarrow, kU8 | kU16, {k66, k0F38, 0x2B}, kVex},                 // vpackusdw
    {Opcode::kNarrow, kI32, {k66, k0F, 0x70}, kVex},                         // vpshufd
    {Opcode::kNarrow, kF16, {k66, k0F3A, 0x1D}},                             // vcvtps2ph
    {Opcode::kNarrow, kF32, {k66, k0F, 0x5A, kEvexW1}},                      // vcvtpd2ps
    {Opcode::kUpperHalf, kU32, {k66, k0F3A, 0x39}},         // vextracti128, vextracti32x4
    {Opcode::kJoin, kU32, {k66, k0F3A, 0x38}, kVex},        // vinserti128
    {Opcode::kJoin, kU32, {k66, k0F3A, 0x3A, kW1}, kEvex},  // vinserti64x4
    {Opcode::kJoin, kMask, {k66, k0F, 0x4B}, kEvex},        // kunpckbw
};

constexpr Form kVextracti64x4{k66, k0F3A, 0x3B, kW1};
constexpr Form kVpunpckhqdq{k66, k0F, 0x6D, kEvexW1};
constexpr Form kVpermq{k66, k0F3A, 0x00, kW1};
constexpr Form kVpacksswb{k66, k0F, 0x63};
constexpr Form kVpackuswb{k66, k0F, 0x67};
constexpr Form kVtestps{k66, k0F38, 0x0E};
constexpr Form kVmovntps{kNp, k0F, 0x2B};
constexpr Form kKortestw{kNp, k0F, 0x98};
constexpr Form kKshiftrw{k66, k0F3A, 0x30, kW1};
constexpr Form kKmovwFromGeneral{kNp, k0F, 0x92};

struct MoveForms {
  Form load;
  Form store;
};

constexpr MoveForms kVmovups{{kNp, k0F, 0x10}, {kNp, k0F, 0x11}};
constexpr MoveForms kVmovsd{{kF2, k0F, 0x10, kEvexW1}, {kF2, k0F, 0x11, kEvexW1}};
constexpr MoveForms kKmovw{{kNp, k0F, 0x90}, {kNp, k0F, 0x91}};

// These two are for elements of 1, 2, 4 and 8 bytes.
inline constexpr MoveForms kVmovdqu[] = {{{kF2, k0F, 0x6F}, {kF2, k0F, 0x7F}},
                                         {{kF2, k0F, 0x6F, kW1}, {kF2, k0F, 0x7F, kW1}},
                                         {{kF3, k0F, 0x6F}, {kF3, k0F, 0x7F}},
                                         {{kF3, k0F, 0x6F, kW1}, {kF3, k0F, 0x7F, kW1}}};
inline constexpr Form kVpbroadcast[] = {
    {k66, k0F38, 0x78}, {k66, k0F38, 0x79}, {k66, k0F38, 0x58}, {k66, k0F38, 0x59, kEvexW1}};

}  // namespace lanewise::jit::x86
