#include "kernels/sliding/cpu_pool_kernel.h"

#include <cmath>

#include "core/errors.h"
#include "kernels/common/checks.h"

namespace lanewise {
namespace {

// A table has an entry for each.
constexpr int64_t kMostTaps = int64_t{1} << 24;
// Padding is staged like the input, so a large window must not be nearly all padding.
constexpr int64_t kFewTaps = int64_t{1} << 16;
constexpr double kMostTapsPerPixel = 8;

const char* op_of(const PoolOptions& options) { return options.is_mean ? "avg_pool" : "max_pool"; }

}  // namespace

void CpuPoolKernel::check_type(DataType type, const PoolOptions& options) {
  // Integers pass through a float that holds them exactly.
  if (is_data_type_float(type) ||
      (!options.is_mean && is_numeric(type) && data_size_from_type(type) < 8))
    return;
  throw Error(invalid_type(op_of(options), "expected floats",
                           options.is_mean ? "" : " or integers of up to 32 bits", " for x, got ",
                           type));
}

TensorShape CpuPoolKernel::result_shape(const TensorShape& x, const PoolOptions& options,
                                        SlidingAxes* axes) {
  const char* op = op_of(options);
  const size_t rank = spatial_rank(op, "x", x);
  TensorShape shape = x;
  int64_t taps = 1;
  double pixels = 1;
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t size = option_for(op, "size", options.size, axis, rank, 1);
    taps *= size;
    if (taps > kMostTaps)
      throw Error(
          invalid_value(op, "expected a window of at most 2^24 elements, got size ", options.size));
    if (x[axis + 2] == 0)
      throw Error(invalid_value(op, "expected an element along each spatial axis, got shape ", x));
    const SlidingAxis each = sliding_axis(op, options.sliding, axis, rank, x[axis + 2], size);
    if (std::max(each.before, each.after) >= each.span(1))
      throw Error(invalid_value(op, "expected padding narrower than the window of ", each.span(1),
                                ", got ", std::max(each.before, each.after)));
    shape[axis + 2] = each.output;
    pixels *= x[axis + 2] == kUnknownExtent ? HUGE_VAL : static_cast<double>(x[axis + 2]);
    if (axes != nullptr) (*axes)[kMostSpatialAxes - rank + axis] = each;
  }
  if (taps > kFewTaps && static_cast<double>(taps) > kMostTapsPerPixel * pixels)
    throw Error(invalid_value(
        op, "expected a window of at most 2^16 elements, or 8 for each pixel, got size ",
        options.size, " for shape ", x));
  return shape;
}

void CpuPoolKernel::configure(const ITensorInfo* x, ITensorInfo* output, const PoolOptions& options,
                              const FusedProgram* fused) {
  const char* op = op_of(options);
  check_input(op, "x", x).throw_if_error();
  check_type(x->data_type(), options);
  axes_ = {};
  const TensorShape shape = result_shape(x->tensor_shape(), options, &axes_);
  check_output_like(op, output, shape, x->data_type(), *x);
  start(op);
  declare(Role::kOutput, ACL_DST, "out", *output);
  declare(Role::kSeparateInput, ACL_SRC, "x", *x);

  job_ = {isa(), compute_type_for(float_type_for(x->data_type())),
          options.is_mean ? Channelwise::Op::kMean : Channelwise::Op::kMaximum};
  int64_t taps = 1;
  for (size_t axis = 0; axis < kMostSpatialAxes; ++axis) {
    taps *= axes_[axis].taps;
    job_.counted_padding[axis][0] = options.counts_padding ? axes_[axis].before : 0;
    job_.counted_padding[axis][1] = options.counts_padding ? axes_[axis].after : 0;
  }
  epilogue_.emplace(isa(), job_.type, x->data_type(), ActivationLayerInfo(), fused);
  Cost each = epilogue_->cost();
  each += moving(taps * data_size_from_type(job_.type) / 2);
  finish(Window::of(shape), output->strides_in_bytes(), each * output->num_elements());
}

void CpuPoolKernel::compute(const KernelCall& call) const {
  const Window& window = window_of(call);
  Windows windows(axes_, info_in(call, 1), call.origins[1], window,
                  epilogue_->targets(call, info_in(call, 0), operands().size()));
  windows.x.data += window[kChannels].start() * windows.x.strides[kChannels];
  job_.run(windows, *epilogue_, call, cost());
}

}  // namespace lanewise
