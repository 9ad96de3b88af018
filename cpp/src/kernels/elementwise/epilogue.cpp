#include "kernels/elementwise/epilogue.h"

#include <cmath>
#include <tuple>
#include <utility>

#include "core/list_text.h"
#include "core/tensor/view.h"
#include "kernels/common/activation_bounds.h"
#include "kernels/copy/strided_copy.h"
#include "kernels/elementwise/lowering.h"
#include "kernels/elementwise/program_loop.h"

namespace lanewise {
namespace {

[[gnu::noinline]] void cast(Isa isa, const TensorShape& shape, const Elements& from,
                            const Elements& to) {
  Program program(isa);
  program.output(0, program.cast(program.input(1, from.type), to.type));
  run_program(program, shape, {to, from});
}

}  // namespace

Elements elements_of(const ITensorInfo& info, std::byte* origin, size_t rank) {
  return {origin, info.data_type(), broadcast_strides(info, rank)};
}

void run_program(const Program& program, const TensorShape& shape, const Targets& operands) {
  LoopPlan plan(shape, operands.size());
  std::byte* origins[Program::kMaxOperands];
  for (size_t k = 0; k < operands.size(); ++k) {
    plan.add(operands[k].size(), operands[k].strides);
    origins[k] = operands[k].data;
  }
  plan.finish();
  constexpr size_t kCached[Program::kMaxOperands] = {};
  ProgramLoop(program, plan, kCached).run({origins}, {});
}

void convert(Isa isa, const TensorShape& shape, const Elements& from, const Elements& to) {
  if (from.type != to.type) return cast(isa, shape, from, to);
  StridedCopier(isa, 0).copy(shape, {from.data, from.size(), from.strides},
                             {to.data, to.size(), to.strides});
}

Epilogue::Epilogue(Isa isa, DataType sums, DataType result,
                   const std::optional<ActivationLayerInfo>& given_activation,
                   const FusedProgram* fused)
    : low_(-HUGE_VAL), high_(HUGE_VAL) {
  Program program(isa);
  const ActivationLayerInfo activation = given_activation.value_or(ActivationLayerInfo());
  if (fused != nullptr) {
    fused_ = fused->operands;
    sums_operand_ = fused->result_operand;
  }
  const Program::Value given = program.input(sums_operand_, sums);
  Program::Value value = given;
  if (const auto bounds = bounds_of(activation)) {
    low_ = bounds->low;
    high_ = bounds->high;
    clamps_ = low_ > -HUGE_VAL || high_ < HUGE_VAL;
  } else {
    value = lower_activation(program, activation, value);
  }
  if (is_data_type_float(sums) && is_integer(result)) value = program.apply(Op::kRint, value);
  value = program.cast(value, result);
  if (fused != nullptr && value == given && !clamps_)
    additions_ = Additions::of(*fused->program, sums_operand_);
  if (additions_ && additions_->operands.empty() && additions_->clamps && given_activation) {
    low_ = additions_->low;
    high_ = additions_->high;
    clamps_ = true;
    additions_.reset();
    fused = nullptr;
  }
  is_store_ = value == given && fused == nullptr;
  fused != nullptr ? program.append(*fused->program, sums_operand_, value)
                   : program.output(0, value);
  program.finish();
  program_ = std::make_shared<ReusableProgram>(std::move(program));
}

Targets Epilogue::targets(const KernelCall& call, const ITensorInfo& output,
                          size_t own_count) const {
  Targets all;
  if (fused_.empty()) all.push_back(elements_of(output, call.origins[0], output.num_dimensions()));
  for (size_t k = 0; k < fused_.size(); ++k)
    all.emplace_back(call.origins[own_count + k], fused_[k].type, fused_[k].strides);
  for (size_t axis = 0; call.window != nullptr && axis < output.num_dimensions(); ++axis) {
    for (Elements& each : all) each.data += (*call.window)[axis].start() * each.strides[axis];
  }
  return all;
}

void Epilogue::run(const Coordinates& start, const TensorShape& shape, const Elements& sums,
                   const Targets& targets) const {
  if (is_store_)
    return convert(program_->program().isa, shape, sums,
                   {targets[0].address(start), sums.type, targets[0].strides});
  const size_t count = std::max<size_t>(targets.size(), 2);
  LoopPlan plan(shape, count);
  std::byte* origins[Program::kMaxOperands];
  for (size_t k = 0; k < count; ++k) {
    const Elements& operand = k == sums_operand_ ? sums : targets[k];
    plan.add(operand.size(), operand.strides);
    origins[k] = k == sums_operand_ ? sums.data : operand.address(start);
  }
  plan.finish();
  program_->run(plan, origins);
}

std::string Epilogue::describe() const {
  std::string names = fused_.empty() ? "" : list_text(program_->program().op_names());
  if (!fused_.empty() && is_store_) names = low_ == 0 && high_ == HUGE_VAL ? "relu" : "clip";
  return names.empty() ? "" : ", epilogue(" + names + ")";
}

}  // namespace lanewise
