#include "lanewise/cpu_select_kernel.h"

#include <optional>

#include "core/errors.h"
#include "core/rules/shape_rules.h"
#include "kernels/common/block_loop.h"
#include "kernels/common/checks.h"
#include "ukernels/select/select.h"

namespace lanewise {
namespace {

using ukernels::SelectTable;

constexpr size_t kOperandCount = 4;

const char* op_name(SelectShapes shapes) {
  return shapes == SelectShapes::Strict ? "select" : "where";
}

Status check_arguments(const ITensorInfo* c, const ITensorInfo* x, const ITensorInfo* y,
                       const ITensorInfo* output, SelectShapes shapes, ShapeOut& shape) {
  const char* op = op_name(shapes);
  LANEWISE_RETURN_ON_ERROR(check_input(op, "cond", c));
  LANEWISE_RETURN_ON_ERROR(check_input(op, "x", x));
  LANEWISE_RETURN_ON_ERROR(check_input(op, "y", y));
  if (c->data_type() != DataType::BOOL && c->data_type() != DataType::U8) {
    return invalid_type(op, "expected cond of type bool or uint8, got ", c->data_type());
  }
  const DataType type = x->data_type();
  if (shapes != SelectShapes::Strict && is_data_type_quantized(type)) {
    return invalid_type(op, "expected x of a type that is not quantized, got ", type);
  }
  LANEWISE_RETURN_ON_ERROR(check_same_type(op, "y", *y, *x));
  LANEWISE_RETURN_ON_ERROR(check_same_quantization(op, "y", *y, type, x->quantization_info()));
  const auto rule = shapes == SelectShapes::Strict ? select_shape : where_shape;
  LANEWISE_RETURN_ON_ERROR(rule(&c->tensor_shape(), &x->tensor_shape(), &y->tensor_shape(), shape));
  LANEWISE_RETURN_ON_ERROR(check_output(op, "out", output, *shape, *x));
  return check_same_quantization(op, "out", *output, type, x->quantization_info());
}

}  // namespace

struct CpuSelectKernel::Loop {
  Loop(const CpuSelectKernel& kernel, const KernelCall& call)
      : plan(shape_of(kernel.window_of(call)), kOperandCount) {
    for (size_t k = 0; k < kOperandCount; ++k)
      plan.add(static_cast<int64_t>(kernel.configured(k).element_size()),
               kernel.strides_in(call, k));
    // An element of any size is a short row of the widest words that divide it.
    const ITensorInfo& output = kernel.configured(SelectTable::kOut);
    const auto size = static_cast<int64_t>(output.element_size());
    const int log2_word = __builtin_ctzll(size | 8);
    if (size != 1 << log2_word) plan.split_elements(size, 1 << log2_word);
    plan.finish();

    constexpr uint32_t kOutputs = 1U << SelectTable::kOut;
    const BlockNeeds needs{~kOutputs, kOutputs, ~kOutputs, if_large(output.total_size(), kOutputs),
                           32 >> log2_word};
    blocks.emplace(plan, needs, kernel.isa());
    const SelectTable& table = *ukernels::selects_for(kernel.isa());
    const bool gives_truths =
        kernel.shapes_ != SelectShapes::Strict && output.data_type() == DataType::BOOL;
    ukernel = gives_truths ? table.truths : table.by_log2_size[log2_word];
  }

  void run(const KernelCall& call, const Cost& cost) const { blocks->run(call, cost, ukernel); }

  void (*ukernel)(const ukernels::Block&);
  LoopPlan plan;
  std::optional<BlockLoop> blocks;
};

// Defined here so that value-initialising a kernel does not zero its storage.
CpuSelectKernel::CpuSelectKernel() = default;

Status CpuSelectKernel::validate(const ITensorInfo* c, const ITensorInfo* x, const ITensorInfo* y,
                                 const ITensorInfo* output, SelectShapes shapes) {
  ShapeOut shape;
  return check_arguments(c, x, y, output, shapes, shape);
}

void CpuSelectKernel::configure(const ITensorInfo* c, const ITensorInfo* x, const ITensorInfo* y,
                                ITensorInfo* output, SelectShapes shapes) {
  ShapeOut shape;
  check_arguments(c, x, y, output, shapes, shape).throw_if_error();
  fill_in_output(*output, *shape, *x);
  shapes_ = shapes;
  start(op_name(shapes));
  declare(Role::kOutput, ACL_DST, "out", *output);
  declare(Role::kInput, ACL_SRC_0, "cond", *c);
  declare(Role::kInput, ACL_SRC_1, "x", *x);
  declare(Role::kInput, ACL_SRC_2, "y", *y);
  finish(Window::of(*shape), output->strides_in_bytes(),
         moving(1 + (3 * x->element_size())) * output->num_elements());
  loop_ = output->num_elements() > 0 ? std::make_shared<Loop>(*this, KernelCall{}) : nullptr;
}

Strides CpuSelectKernel::strides_in(const KernelCall& call, size_t operand) const {
  const ITensorInfo& info = info_in(call, operand);
  const size_t rank = window().num_dimensions();
  const bool picks_rows = operand == SelectTable::kCondition && shapes_ == SelectShapes::Strict &&
                          info.num_dimensions() == 1;
  return picks_rows ? strides_along(0, info.strides_in_bytes()[0], rank)
                    : broadcast_strides(info, rank);
}

void CpuSelectKernel::compute(const KernelCall& call) const {
  if (call.is_as_configured()) return loop_->run(call, cost());
  std::byte* origins[kOperandCount];
  for (size_t k = 0; k < kOperandCount; ++k)
    origins[k] = start_of({call.origins[k], 0, strides_in(call, k)}, window_of(call));
  Loop(*this, call).run({origins, call.splitter}, cost());
}

const char* CpuSelectKernel::name() const {
  static constexpr const char* kNames[] = {
      "CpuSelectKernel/scalar_select", "CpuSelectKernel/sse_select", "CpuSelectKernel/avx2_select",
      "CpuSelectKernel/avx512_select", "CpuSelectKernel/neon_select"};
  return is_window_configured() ? kNames[static_cast<size_t>(isa())] : "CpuSelectKernel";
}

}  // namespace lanewise
