#include "lanewise/cpu_reshape_kernel.h"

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

// Defined here so that value-initialising a kernel does not zero its storage.
CpuReshapeKernel::CpuReshapeKernel() = default;

Status CpuReshapeKernel::validate(const ITensorInfo* src, const ITensorInfo* dst) {
  LANEWISE_RETURN_ON_ERROR(check_input(kOp, "x", src));
  const ITensorInfo& shaped = dst != nullptr && dst->is_initialized() ? *dst : *src;
  TensorShape shape = shaped.tensor_shape();
  if (shaped.num_elements() != src->num_elements())
    return reshape_shape(&src->tensor_shape(), shaped.tensor_shape(), shape);
  LANEWISE_RETURN_ON_ERROR(check_output(kOp, "out", dst, shape, *src));
  return check_quantization_is_kept(*src, *dst);
}

void CpuReshapeKernel::configure(const ITensorInfo* src, ITensorInfo* dst) {
  validate(src, dst).throw_if_error();
  fill_in_output(*dst, src->tensor_shape(), *src);
  whole_.reset();
  // In a shape that suits both sides, the copy can be split along any axis.
  const TensorShape flat{src->num_elements()};
  for (const TensorShape* shape : {&flat, &src->tensor_shape(), &dst->tensor_shape()}) {
    if (whole_ || flat[0] == 0) break;
    const auto from = reshaped_strides(src->tensor_shape(), src->strides_in_bytes(), *shape);
    const auto to =
        from ? reshaped_strides(dst->tensor_shape(), dst->strides_in_bytes(), *shape) : from;
    if (to) whole_ = {*shape, *from, *to};
  }
  start(kOp);
  declare(Role::kOutput, ACL_DST, "out", *dst);
  declare(Role::kSeparateInput, ACL_SRC, "x", *src);
  finish(Window::of(dst->tensor_shape()), dst->strides_in_bytes(),
         moving(2 * src->element_size()) * src->num_elements());
}

void CpuReshapeKernel::compute(const KernelCall& call) const {
  const auto size = static_cast<int64_t>(configured(0).element_size());
  const int64_t count = configured(0).num_elements();
  const StridedCopier copier(isa(), count * size);
  if (whole_ && call.is_as_configured())
    return copier.copy(whole_->shape, {call.origins[1], size, whole_->from},
                       {call.origins[0], size, whole_->to}, call.splitter);

  const TensorShape& shape = configured(0).tensor_shape();
  const TensorShape& own_shape = configured(1).tensor_shape();
  View to = view_of(info_in(call, 0), call.origins[0]);
  View from = view_of(info_in(call, 1), call.origins[1]);
  const Window& window = window_of(call);
  if (const auto strides = reshaped_strides(own_shape, from.strides, shape)) {
    from.strides = *strides;
    from.data = start_of(from, window);
    to.data = start_of(to, window);
    return copier.copy(shape_of(window), from, to, call.splitter);
  }
  call.split(window, to.strides, least_iterations(), [&](const Window& part) {
    for_each_run(shape, part, [&](int64_t begin, int64_t end) {
      copier.copy_range(begin, end, own_shape, from, shape, to);
    });
  });
}

const char* CpuReshapeKernel::name() const {
  static constexpr const char* kNames[] = {
      "CpuReshapeKernel/scalar_copy", "CpuReshapeKernel/sse_copy", "CpuReshapeKernel/avx2_copy",
      "CpuReshapeKernel/avx512_copy", "CpuReshapeKernel/neon_copy"};
  return is_window_configured() ? kNames[static_cast<size_t>(isa())] : "CpuReshapeKernel";
}

}  // namespace lanewise
