#include "lanewise/cpu_reshape_kernel.h"

#include <algorithm>
#include <cstdlib>

#include "core/errors.h"
#include "core/rules/shape_rules.h"
#include "core/tensor/quantization.h"
#include "kernels/common/checks.h"
#include "kernels/copy/strided_copy.h"

namespace lanewise {
namespace {

constexpr const char* kOp = "reshape";

/// Both sides have the same scales, and if those are per channel, on the same elements.
Status check_quantization_is_kept(const ITensorInfo& src, const ITensorInfo& dst) {
  const QuantizationInfo& from = src.quantization_info();
  const auto from_axis = from.axis();
  const auto to_axis = dst.quantization_info().axis();
  if (!is_data_type_quantized(src.data_type()) || !dst.is_initialized() || !from_axis || !to_axis) {
    return check_same_quantization(kOp, "out", dst, src.data_type(), from);
  }
  LANEWISE_RETURN_ON_ERROR(check_input(kOp, "out", &dst));
  const TensorShape& shape = dst.tensor_shape();
  const auto kept = reshaped_channel_axis(src.tensor_shape(), *from_axis, shape);
  if (!kept || kept != reshaped_channel_axis(shape, *to_axis, shape)) {
    return invalid_value(kOp, "expected out to keep the channels of axis ", *from_axis, " of ",
                         src.tensor_shape(), " whole, got axis ", *to_axis, " of ", shape);
  }
  return check_same_quantization(kOp, "out", dst, src.data_type(),
                                 {from.scale(), from.offset(), *to_axis});
}

/// An axis is as good to split as it is long on its shorter side: threads should get long runs of
/// both the source and the destination.
Strides shorter_spans(const ITensorInfo& src, const ITensorInfo& dst) {
  // Threads that write runs of less than this take lines from one another by prefetching, which
  // costs far more than reading short runs does.
  constexpr int64_t kLongWrite = 8192;
  constexpr int64_t kPenalty = 64;
  Strides spans = dst.strides_in_bytes();
  if (dst.num_elements() == 0) return spans;
  const TensorShape& shape = dst.tensor_shape();
  const auto source = reshaped_strides(src.tensor_shape(), src.strides_in_bytes(), shape);
  for (size_t axis = 0; source && axis < spans.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const int64_t written = std::abs(spans[axis]) * shape[axis];
    const int64_t read = std::abs((*source)[axis]) * shape[axis];
    spans[axis] = written >= kLongWrite ? written : written / kPenalty;
    if (read != 0) spans[axis] = std::min(spans[axis], read);
  }
  return spans;
}

/// Calls `visit(begin, end)` for each run of consecutive C-order indices in a window of `shape`.
template <class Visit>
void for_each_run(const TensorShape& shape, const Window& window, Visit visit) {
  size_t outer_axes = shape.size();
  int64_t length = 1;
  for (bool is_whole = true; is_whole && outer_axes > 0;) {
    --outer_axes;
    length *= window.num_iterations(outer_axes);
    is_whole = window.num_iterations(outer_axes) == shape[outer_axes];
  }
  const int64_t runs = window.num_iterations_total() / length;
  for (int64_t run = 0; run < runs; ++run) {
    int64_t begin = 0;
    int64_t weight = 1;
    int64_t rest = run;
    for (size_t axis = shape.size(); axis-- > 0;) {
      const int64_t choices = axis < outer_axes ? window.num_iterations(axis) : 1;
      begin += (window[axis].start() + (rest % choices)) * weight;
      rest /= choices;
      weight *= shape[axis];
    }
    visit(begin, begin + length);
  }
}

}  // namespace

Status CpuReshapeKernel::validate(const ITensorInfo* src, const ITensorInfo* dst) {
  LANEWISE_RETURN_ON_ERROR(check_input(kOp, "x", src));
  const ITensorInfo& shaped = dst != nullptr && dst->is_initialized() ? *dst : *src;
  TensorShape shape;
  LANEWISE_RETURN_ON_ERROR(reshape_shape(&src->tensor_shape(), shaped.tensor_shape(), shape));
  LANEWISE_RETURN_ON_ERROR(check_output(kOp, "out", dst, shape, *src));
  return check_quantization_is_kept(*src, *dst);
}

void CpuReshapeKernel::configure(const ITensorInfo* src, ITensorInfo* dst) {
  validate(src, dst).throw_if_error();
  isa_ = get_isa();
  fill_in_output(*dst, src->tensor_shape(), *src);
  src_ = *src;
  dst_ = *dst;
  IKernel::configure(Window::of(dst->tensor_shape()), shorter_spans(*src, *dst));
}

void CpuReshapeKernel::run_op(ITensorPack& tensors, const Window& window,
                              const ThreadInfo& /*info*/) {
  check_window(window);
  PackReader pack(kOp, tensors);
  const ITensor& src = pack.input(ACL_SRC, "x", src_, PackReader::InPlace::kRefused);
  const ITensor& dst = pack.output(ACL_DST, "out", dst_);
  if (window.num_iterations_total() == 0) return;

  const StridedCopier copier(isa_, dst_.num_elements() * dst_.element_size());
  const TensorShape& shape = dst_.tensor_shape();
  View from = view_of(src);
  if (const auto strides = reshaped_strides(src_.tensor_shape(), from.strides, shape)) {
    from.strides = *strides;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      from.data += window[axis].start() * from.strides[axis];
    }
    copier.copy(shape_of(window), from, view_of(dst, window));
    return;
  }
  const View to = view_of(dst);
  for_each_run(shape, window, [&](int64_t begin, int64_t end) {
    copier.copy_range(begin, end, src_.tensor_shape(), from, shape, to);
  });
}

size_t CpuReshapeKernel::get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const {
  return iterations_worth_a_thread(2 * src_.element_size());
}

const char* CpuReshapeKernel::name() const {
  static constexpr const char* kNames[] = {
      "CpuReshapeKernel/scalar_copy", "CpuReshapeKernel/sse_copy", "CpuReshapeKernel/avx2_copy",
      "CpuReshapeKernel/avx512_copy", "CpuReshapeKernel/neon_copy"};
  return is_window_configured() ? kNames[static_cast<size_t>(isa_)] : "CpuReshapeKernel";
}

}  // namespace lanewise
