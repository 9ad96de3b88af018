#pragma once

#include <memory>

#include "jit/code.h"
#include "kernels/elementwise/formula_of.h"
#include "kernels/elementwise/op_loops.h"

namespace lanewise {

/// Runs a program on blocks by one generated loop.
class GeneratedLoop {
 public:
  /// All the terms of the program can be generated.
  GeneratedLoop(const Program& program, const BlockLayout& layout);

  /// It may be run only if so.
  bool has_code() const { return plain_.code != nullptr; }
  /// `op_loops` are those of the same program. They take over for a stretch after a rare lane.
  void run(const ukernels::Block& block, const OpLoops& op_loops) const;

 private:
  struct Version {
    Version() = default;
    Version(const Program& program, const BlockLayout& layout);

    std::shared_ptr<const jit::Code> code;
    ConstantWords constants;
  };

  struct Position {
    int64_t row;
    int64_t col;
  };

  int64_t unaligned_cols(const ukernels::Block& row, const BlockOperands& operands) const;
  const Version& version_for(const ukernels::Block& block) const;
  Position call(const ukernels::Block& block, size_t operand_count) const;
  void run_resuming(const ukernels::Block& block, const OpLoops& op_loops) const;

  Version plain_;
  std::unique_ptr<const Version> streaming_;
  uint32_t streamed_;
  bool is_summed_;
};

}  // namespace lanewise
