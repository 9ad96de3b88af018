#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/elementwise/generated_loop.h"
#include "kernels/elementwise/op_loops.h"

namespace lanewise {

/// A program made ready for blocks of one layout and any size: as generated code where that gains,
/// and else op by op. Both give the same bits, but for the sign and the payload of a NaN.
class BlockProgram {
 public:
  /// The program is finished, and outlives it.
  BlockProgram(const Program& program, const BlockLayout& layout);
  BlockProgram(const BlockProgram&) = delete;
  BlockProgram& operator=(const BlockProgram&) = delete;
  ~BlockProgram();

  /// What it asks of a BlockLoop, in which an input may have one value for each row.
  static BlockNeeds needs_of(const Program& program, bool has_row_values = false);

  void run(const ukernels::Block& block) const;
  /// Appends a name for each loop.
  void describe(std::vector<std::string>& names) const;

 private:
  /// A program, or a stage of one, that runs in one way throughout.
  struct Runner {
    Runner(const Program& whole, const BlockLayout& layout, bool generates);

    void run(const ukernels::Block& block) const;
    void describe(std::vector<std::string>& names) const;

    const Program& program;
    OpLoops op_loops;
    std::optional<GeneratedLoop> generated;
  };
  struct Staged;

  void run_stages(const ukernels::Block& block) const;
  void run_long_sums(const ukernels::Block& block) const;

  Runner whole_;
  std::unique_ptr<const Staged> staged_;
};

}  // namespace lanewise
