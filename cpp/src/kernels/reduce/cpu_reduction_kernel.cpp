#include "kernels/reduce/cpu_reduction_kernel.h"

#include <algorithm>

#include "core/errors.h"
#include "kernels/common/checks.h"
#include "kernels/reduce/tile_reducer.h"

namespace lanewise {
namespace {

Status check_arguments(const ITensorInfo* x, const ITensorInfo* output, const ReductionInfo& info,
                       ShapeOut& shape, DataType& type) {
  const char* op = to_string(info.op);
  LANEWISE_RETURN_ON_ERROR(check_input(op, "x", x));
  LANEWISE_RETURN_ON_ERROR(reduction_type(info, x->data_type(), type));
  LANEWISE_RETURN_ON_ERROR(reduction_shape(info, &x->tensor_shape(), shape));
  return check_output(op, "out", output, *shape, TensorInfo({}, type));
}

void reduce_window(const ReductionConfig& config, AxisSet axes, const ITensor& x,
                   const ITensor& output, const Window& window) {
  if (window.num_iterations_total() == 0) return;
  const ReductionLayout layout(config, *x.info(), axes, *output.info(), window);
  TileReducer reducer(config, layout);
  for (int64_t index = 0; index < layout.tile_count(); ++index) {
    reducer.reduce(layout.tile(index, x, output));
  }
}

}  // namespace

Status CpuReductionKernel::validate(const ITensorInfo* x, const ITensorInfo* output,
                                    const ReductionInfo& info) {
  ShapeOut shape;
  DataType type = DataType::UNKNOWN;
  return check_arguments(x, output, info, shape, type);
}

void CpuReductionKernel::configure(const ITensorInfo* x, ITensorInfo* output,
                                   const ReductionInfo& info) {
  ShapeOut shape;
  DataType type = DataType::UNKNOWN;
  check_arguments(x, output, info, shape, type).throw_if_error();
  reduced_axes(info, x->num_dimensions(), axes_).throw_if_error();
  isa_ = get_isa();
  if (!output->is_initialized()) output->init(*shape, type);
  x_ = *x;
  output_ = *output;
  config_ = ReductionConfig(info, x->data_type(), type, isa_);

  // Threads should read separate stretches of the input, which is the larger.
  Strides spacing;
  for (size_t axis = 0; axis < x->num_dimensions(); ++axis) {
    if (info.keepdims || !contains(axes_, axis)) spacing.push_back(x->strides_in_bytes()[axis]);
  }
  IKernel::configure(Window::of(*shape), spacing);
}

void CpuReductionKernel::run_op(ITensorPack& tensors, const Window& window,
                                const ThreadInfo& /*info*/) {
  check_window(window);
  PackReader pack(to_string(config_.op), tensors);
  const ITensor& x = pack.input(ACL_SRC, "x", x_, PackReader::InPlace::kRefused);
  const ITensor& output = pack.output(ACL_DST, "out", output_);
  reduce_window(config_, axes_, x, output, window);
}

SharedReduction CpuReductionKernel::shared_between(int threads) const {
  const int64_t bytes = x_.num_elements() * config_.input_size;
  if (threads == 1 || ReductionLayout::most_parts(bytes, output_.num_elements()) == 1) return {};
  return share_reduction(config_, x_, axes_, output_, threads);
}

size_t CpuReductionKernel::get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const {
  const int64_t count = x_.num_elements() / std::max<int64_t>(output_.num_elements(), 1);
  return iterations_worth_a_thread((count * x_.element_size()) + output_.element_size());
}

const char* CpuReductionKernel::name() const {
  static constexpr const char* kNames[] = {
      "CpuReductionKernel/scalar_reduce", "CpuReductionKernel/sse_reduce",
      "CpuReductionKernel/avx2_reduce", "CpuReductionKernel/avx512_reduce",
      "CpuReductionKernel/neon_reduce"};
  return is_window_configured() ? kNames[static_cast<size_t>(isa_)] : "CpuReductionKernel";
}

void reduce_unchecked(const ReductionInfo& info, AxisSet axes, const ITensor& x,
                      const ITensor& output) {
  const ReductionConfig config(info, x.info()->data_type(), output.info()->data_type(), get_isa());
  reduce_window(config, axes, x, output, Window::of(output.info()->tensor_shape()));
}

}  // namespace lanewise
