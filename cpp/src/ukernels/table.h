#pragma once

// Each source file in this folder is compiled once per ISA, and exports one constant table.
// Headers here are read by baseline code too, so they hold only data and declarations.

#include "lanewise/cpu_info.h"

#if defined(__x86_64__)
#define LANEWISE_FOR_EACH_BUILT_ISA(X, ...) \
  X(scalar, SCALAR, __VA_ARGS__)            \
  X(sse, SSE, __VA_ARGS__) X(avx2, AVX2, __VA_ARGS__) X(avx512, AVX512, __VA_ARGS__)
#elif defined(__aarch64__)
#define LANEWISE_FOR_EACH_BUILT_ISA(X, ...) \
  X(scalar, SCALAR, __VA_ARGS__) X(neon, NEON, __VA_ARGS__)
#else
#define LANEWISE_FOR_EACH_BUILT_ISA(X, ...) X(scalar, SCALAR, __VA_ARGS__)
#endif

#define LANEWISE_DECLARE_ONE_TABLE(space, isa, Table, name) \
  namespace space {                                         \
  extern const Table name;                                  \
  }
#define LANEWISE_PICK_ONE_TABLE(space, isa, Table, name) \
  if (wanted == Isa::isa) return &space::name;

/// Declares `name` in each ISA's namespace, and `name_for(isa)`: null if the build lacks the ISA.
#define LANEWISE_DECLARE_TABLE(Table, name)                            \
  LANEWISE_FOR_EACH_BUILT_ISA(LANEWISE_DECLARE_ONE_TABLE, Table, name) \
  inline const Table* name##_for(Isa wanted) {                         \
    LANEWISE_FOR_EACH_BUILT_ISA(LANEWISE_PICK_ONE_TABLE, Table, name)  \
    return nullptr;                                                    \
  }
