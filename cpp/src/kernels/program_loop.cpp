#include "kernels/program_loop.h"

#include <utility>

#include "kernels/block_loop.h"

namespace lanewise {

ProgramLoop::ProgramLoop(const Program& program, const TensorShape& shape,
                         std::vector<Operand> operands, int64_t /*total*/)
    : program_(program), shape_(shape), operands_(std::move(operands)) {}

void ProgramLoop::run(std::byte* const* origins) const {
  LoopPlan plan(shape_);
  for (size_t k = 0; k < operands_.size(); ++k) {
    plan.add({origins[k], operands_[k].element_size, operands_[k].strides});
  }
  plan.finish();
  const BlockNeeds needs{program_.outputs(), ~program_.outputs(), Program::kShortRow,
                         operands_[0].buffer_bytes};
  BlockLoop(plan, needs, program_.isa()).run([this](const ukernels::Block& block) {
    program_.run(block);
  });
}

std::string ProgramLoop::describe() const {
  return std::string(to_string(program_.isa())) + "_program";
}

}  // namespace lanewise
