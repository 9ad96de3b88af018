#include "kernels/elementwise/cpu_program_kernel.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "kernels/common/block_sizes.h"
#include "kernels/elementwise/byte_functions.h"
#include "kernels/elementwise/program_loop.h"

namespace lanewise {
namespace {

using Layouts = std::vector<CpuProgramKernel::Layout>;
using Scalars = std::array<uint64_t, Program::kMaxOperands>;

LoopPlan plan_loop(const TensorShape& shape, const Layouts& layouts) {
  LoopPlan plan(shape, layouts.size());
  for (const auto& layout : layouts) plan.add(layout.element_size, layout.strides);
  plan.finish();
  return plan;
}

/// A bit for each input of one element, if the program gains by knowing their values.
uint32_t scalars_to_bind(const Program& program, const Layouts& layouts, int64_t total) {
  // The values may differ at each call, and this many elements take as long as planning anew.
  constexpr int64_t kFewestElements = int64_t{32} * 1024;
  const std::byte zero[sizeof(uint64_t)] = {};
  const std::byte* zeros[Program::kMaxOperands];
  uint32_t scalars = 0;
  for (size_t k = 0; k < layouts.size(); ++k) {
    zeros[k] = zero;
    if (layouts[k].strides == Strides::filled(layouts[k].strides.size(), 0)) scalars |= 1U << k;
  }
  scalars &= program.input_operands();
  if (total < kFewestElements || scalars == 0) return 0;
  const Program bound = program.with_constants(scalars, zeros);
  const auto divides_bytes = [&](const Program::Term& term) {
    return term.is(Op::kDivide) && bound.input_of(term, 1).number() &&
           byte_source_of(bound, term.inputs[0]);
  };
  const bool gains = gains_by_tables(bound, total) ||
                     std::any_of(bound.terms.begin(), bound.terms.end(), divides_bytes);
  return gains ? scalars : 0;
}

}  // namespace

struct CpuProgramKernel::Planned {
  Planned(const CpuProgramKernel& kernel, Program given, Result result, const Scalars& bound = {})
      : program(std::move(given)), plan(plan_loop(kernel.shape_, kernel.layouts_)), scalars(bound) {
    const Layouts& layouts = kernel.layouts_;
    uint32_t overwritten = 0;
    for (Program::Output& output : program.outputs)
      overwritten |= output.overwritten = layouts[output.operand].overwritten;
    // Inputs are passed on last, when another output would have replaced them.
    if (program.outputs.size() > 1) program.copy_inputs(overwritten);
    tabulate(program, kernel.total_);
    if (result == Result::kSummed) program.sum_output();

    size_t buffer_bytes[Program::kMaxOperands];
    BufferOffset locations[Program::kMaxOperands];
    for (size_t k = 0; k < layouts.size(); ++k) {
      buffer_bytes[k] = layouts[k].buffer_bytes;
      locations[k] = layouts[k].location;
    }
    loop.emplace(program, plan, buffer_bytes, locations);
  }

  Program program;
  LoopPlan plan;
  std::optional<ProgramLoop> loop;
  Scalars scalars;
};

bool CpuProgramKernel::can_sum(const TensorShape& shape, const Layouts& layouts) {
  const LoopPlan plan = plan_loop(shape, layouts);
  // Other rows are better joined, or would be staged, which sums cannot be.
  if (plan.cols() < kRowWorthACall && plan.cols() % kWidestVector != 0) return false;
  for (size_t k = 1; k < layouts.size(); ++k) {
    if (plan.col_stride(k) != 0 && plan.col_stride(k) != plan.element_size(k)) return false;
  }
  return plan.col_stride(0) == 0;
}

void CpuProgramKernel::configure(const Program& program, const TensorShape& shape, Layouts layouts,
                                 int64_t total, Result result) {
  start("program");
  shape_ = shape;
  layouts_ = std::move(layouts);
  total_ = total;
  scalars_ = result == Result::kStored ? scalars_to_bind(program, layouts_, total) : 0;
  latest_.reset();
  general_ = std::make_shared<Planned>(*this, program, result);
  const Window window = Window::of(shape);
  finish(window, layouts_[0].strides, program.cost() * window.num_iterations_total());
}

std::shared_ptr<const CpuProgramKernel::Planned> CpuProgramKernel::specialized_for(
    std::byte* const* origins) const {
  Scalars values{};
  for (size_t k = 0; k < layouts_.size(); ++k) {
    if (has(scalars_, k)) std::memcpy(&values[k], origins[k], layouts_[k].element_size);
  }
  const auto specialize = [&] {
    return std::make_shared<const Planned>(
        *this, general_->program.with_constants(scalars_, origins), Result::kStored, values);
  };
  // No thread waits for another, which a fork may have left behind.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock.owns_lock()) return specialize();
  if (latest_ == nullptr || latest_->scalars != values) latest_ = specialize();
  return latest_;
}

void CpuProgramKernel::compute(const KernelCall& call) const {
  if (scalars_ == 0) return general_->loop->run(call, cost());
  specialized_for(call.origins)->loop->run(call, cost());
}

std::string CpuProgramKernel::describe() const {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return (lock.owns_lock() && latest_ != nullptr ? latest_ : general_)->loop->describe();
}

}  // namespace lanewise
