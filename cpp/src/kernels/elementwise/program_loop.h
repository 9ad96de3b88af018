#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "kernels/common/block_loop.h"
#include "kernels/elementwise/block_program.h"
#include "kernels/elementwise/program.h"

namespace lanewise {

/// The elementwise engine: a program over strided operands, planned once, and then run many times
/// by any threads.
class ProgramLoop {
 public:
  /// The program and the plan are finished, and outlive it. The plan's first operand is an output.
  /// `buffer_bytes` has the size of each operand's whole buffer, or 0 for one that stays cached.
  ProgramLoop(const Program& program, const LoopPlan& plan, const size_t* buffer_bytes,
              const BufferOffset* locations = nullptr);

  /// `cost` is that of the whole loop.
  void run(const KernelCall& call, const Cost& cost) const;

  /// The micro-kernels that it calls, for people to read.
  std::string describe() const;

 private:
  enum class Form {
    kCopy,     ///< Of an input or a constant, which needs no staging in any layout.
    kOneTerm,  ///< Its loop or its cast takes each block whole.
    kProgram,
  };

  Form choose_form(size_t output_bytes) const;
  BlockNeeds needs_of(const size_t* buffer_bytes, const BufferOffset* locations) const;
  uint32_t worth_prefetching(const size_t* buffer_bytes) const;
  void copy(const KernelCall& call, const Cost& cost) const;
  [[gnu::always_inline]] void run_one_term(const ukernels::Block& block) const;
  void run_program(KernelCall call, const Cost& cost) const;

  const Program& program_;
  const LoopPlan& plan_;
  Form form_;
  BlockLoop blocks_;
  std::optional<BlockProgram> ready_;
};

}  // namespace lanewise
