#pragma once

#include <cstdint>

#include "ukernels/add_mul_add/add_mul_add.h"

namespace lanewise {

/// From this many dense rows on, `run_sharing_coefficients` joins even the shortest well enough
/// that BlockLoop need not.
constexpr int64_t kRowsToJoinUnstaged = 256;

/// Runs an AddMulAdd micro-kernel on a block. If its rows are many and share their coefficients,
/// those are first copied to where no load straddles a cache line, and repeated there so that rows
/// with no gaps between them can be joined into long ones.
void run_sharing_coefficients(ukernels::AddMulAddTable::Kernel kernel,
                              const detail::AddMulAddBlock& job, int64_t element_size);

}  // namespace lanewise
