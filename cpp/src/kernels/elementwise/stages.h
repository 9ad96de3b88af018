#pragma once

// A program with terms that cannot be generated runs in stages, which are generated and not in
// turn.

#include <cstdint>
#include <vector>

#include "kernels/common/block_loop.h"
#include "kernels/elementwise/program.h"

namespace lanewise {

struct Stages {
  struct Stage {
    Program program;
    bool is_generated;
  };

  /// Only the last writes the program's outputs, so those may replace any input.
  std::vector<Stage> stages;
  /// Values that pass between stages are further operands, after the program's own. These are the
  /// sizes of their elements.
  std::vector<int64_t> temporaries;
  BlockLayout layout;
};

/// There are none if no stage would gain by being generated, or the temporaries would be too many.
Stages stages_of(const Program& program, const BlockLayout& layout, size_t operand_count);

/// Whether one loop would beat the loops of the terms. Generated code has no lanes under 4 bytes.
/// One op gains only if an input has a value for each row, so that rows cannot be joined for free.
bool gains_by_generating(const Program& program, bool has_row_values = false);

}  // namespace lanewise
