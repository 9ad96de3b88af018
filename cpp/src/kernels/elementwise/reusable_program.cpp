#include "kernels/elementwise/reusable_program.h"

#include <utility>

namespace lanewise {

struct ReusableProgram::Entry {
  BlockLayout layout;
  BlockProgram ready;
  const Entry* next;
};

ReusableProgram::ReusableProgram(Program program)
    : program_(std::move(program)), needs_(BlockProgram::needs_of(program_)) {}

ReusableProgram::~ReusableProgram() {
  for (const Entry* entry = first_; entry != nullptr;) delete std::exchange(entry, entry->next);
}

const BlockProgram& ReusableProgram::ready_for(const BlockLayout& layout) const {
  const Entry* const first = first_.load(std::memory_order_acquire);
  for (const Entry* entry = first; entry != nullptr; entry = entry->next) {
    if (entry->layout.splats == layout.splats && entry->layout.scalars == layout.scalars)
      return entry->ready;
  }
  // Threads that race may each add the same layout, which does no harm.
  auto* const added = new Entry{layout, {program_, layout}, first};
  while (!first_.compare_exchange_weak(added->next, added)) {
  }
  return added->ready;
}

void ReusableProgram::run(const LoopPlan& plan, std::byte* const* origins) const {
  const BlockLoop blocks(plan, needs_, program_.isa);
  const BlockProgram& ready = ready_for(blocks.layout());
  blocks.run({origins}, {}, [&ready](const ukernels::Block& block) { ready.run(block); });
}

}  // namespace lanewise
