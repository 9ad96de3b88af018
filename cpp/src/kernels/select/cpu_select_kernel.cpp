#include "lanewise/cpu_select_kernel.h"

#include "core/errors.h"
#include "core/rules/shape_rules.h"
#include "kernels/common/block_loop.h"
#include "kernels/common/checks.h"
#include "ukernels/select/select.h"

namespace lanewise {
namespace {

using ukernels::SelectTable;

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

View condition_view(const ITensor& c, const Window& window, SelectShapes shapes) {
  if (shapes != SelectShapes::Strict || c.info()->num_dimensions() != 1) return view_of(c, window);
  const View vector = view_of(c, Window{window[0]});
  return view_along(vector.data, 1, vector.strides[0], 0, window.num_dimensions());
}

}  // namespace

Status CpuSelectKernel::validate(const ITensorInfo* c, const ITensorInfo* x, const ITensorInfo* y,
                                 const ITensorInfo* output, SelectShapes shapes) {
  ShapeOut shape;
  return check_arguments(c, x, y, output, shapes, shape);
}

void CpuSelectKernel::configure(const ITensorInfo* c, const ITensorInfo* x, const ITensorInfo* y,
                                ITensorInfo* output, SelectShapes shapes) {
  ShapeOut shape;
  check_arguments(c, x, y, output, shapes, shape).throw_if_error();
  isa_ = get_isa();
  fill_in_output(*output, *shape, *x);
  c_ = *c;
  x_ = *x;
  y_ = *y;
  output_ = *output;
  shapes_ = shapes;
  IKernel::configure(Window::of(*shape), output->strides_in_bytes());
}

void CpuSelectKernel::run_op(ITensorPack& tensors, const Window& window,
                             const ThreadInfo& /*info*/) {
  check_window(window);
  PackReader pack(op_name(shapes_), tensors);
  const ITensor& c = pack.input(ACL_SRC_0, "cond", c_);
  const ITensor& x = pack.input(ACL_SRC_1, "x", x_);
  const ITensor& y = pack.input(ACL_SRC_2, "y", y_);
  const ITensor& output = pack.output(ACL_DST, "out", output_);
  if (window.num_iterations_total() == 0) return;

  LoopPlan plan(shape_of(window));
  plan.add(view_of(output, window));
  plan.add(condition_view(c, window, shapes_));
  plan.add(view_of(x, window));
  plan.add(view_of(y, window));
  // An element of any size is a short row of the widest words that divide it.
  const auto size = static_cast<int64_t>(x_.element_size());
  const int log2_word = __builtin_ctzll(size | 8);
  if (size != 1 << log2_word) plan.split_elements(size, 1 << log2_word);
  plan.finish();

  const BlockNeeds needs{1U << SelectTable::kOut, ~(1U << SelectTable::kOut), 32 >> log2_word,
                         output_.total_size()};
  const SelectTable& table = *ukernels::selects_for(isa_);
  const bool gives_truths = shapes_ != SelectShapes::Strict && x_.data_type() == DataType::BOOL;
  BlockLoop(plan, needs, isa_).run(gives_truths ? table.truths : table.by_log2_size[log2_word]);
}

size_t CpuSelectKernel::get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const {
  return iterations_worth_a_thread(1 + (3 * x_.element_size()));
}

const char* CpuSelectKernel::name() const {
  static constexpr const char* kNames[] = {
      "CpuSelectKernel/scalar_select", "CpuSelectKernel/sse_select", "CpuSelectKernel/avx2_select",
      "CpuSelectKernel/avx512_select", "CpuSelectKernel/neon_select"};
  return is_window_configured() ? kNames[static_cast<size_t>(isa_)] : "CpuSelectKernel";
}

}  // namespace lanewise
