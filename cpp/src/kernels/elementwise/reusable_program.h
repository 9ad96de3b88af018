#pragma once

#include <atomic>

#include "kernels/elementwise/block_program.h"

namespace lanewise {

/// A program that runs on many small boxes in the caches, whose strides are known only then. It
/// keeps a BlockProgram for each layout that it meets. Thread-safe.
class ReusableProgram {
 public:
  /// The program is finished.
  explicit ReusableProgram(Program program);
  ReusableProgram(const ReusableProgram&) = delete;
  ReusableProgram& operator=(const ReusableProgram&) = delete;
  ~ReusableProgram();

  const Program& program() const { return program_; }
  /// On the calling thread, for a finished plan.
  void run(const LoopPlan& plan, std::byte* const* origins) const;

 private:
  struct Entry;

  const BlockProgram& ready_for(const BlockLayout& layout) const;

  Program program_;
  BlockNeeds needs_;
  // A list that only grows, so that neither a thread nor the child of a fork ever waits for it.
  mutable std::atomic<const Entry*> first_{nullptr};
};

}  // namespace lanewise
