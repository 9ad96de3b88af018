#pragma once

#include <cstdint>

#include "jit/record/formula.h"
#include "kernels/common/block_loop.h"
#include "kernels/elementwise/program.h"

namespace lanewise {

using ConstantWords = InlineVector<uint64_t, 32>;

/// Whether generated code can compute a term that has inputs.
bool can_generate(const Program& program, const Program::Term& term);

/// For a program all of whose terms can be generated. Its numbers are appended to `constants`.
jit::Formula formula_of(const Program& program, const BlockLayout& layout,
                        ConstantWords& constants);

}  // namespace lanewise
