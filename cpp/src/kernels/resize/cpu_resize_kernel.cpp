#include "kernels/resize/cpu_resize_kernel.h"

#include <algorithm>

#include "core/errors.h"
#include "core/rules/elementwise_types.h"
#include "core/rules/shape_rules.h"
#include "core/tensor/view.h"
#include "kernels/common/box_grid.h"
#include "kernels/common/checks.h"
#include "kernels/copy/strided_copy.h"

namespace lanewise {
namespace {

constexpr const char* kOp = "resize";

}  // namespace

void CpuResizeKernel::check_type(DataType type, const ResizeOptions& options) {
  check_numeric(kOp, "x", type).throw_if_error();
  if (options.mode == ResizeMode::kNearest) {
    if (!options.antialiases && !options.aligns_corners) return;
    throw Error(invalid_value(
        kOp, "expected mode linear or cubic with antialias or align_corners, got nearest"));
  }
  if (is_data_type_float(type) || (is_integer(type) && data_size_from_type(type) <= 2)) return;
  throw Error(
      invalid_type(kOp, "expected floats or integers of up to 16 bits to interpolate, got ", type));
}

TensorShape CpuResizeKernel::result_shape(const TensorShape& x, const ResizeOptions& options) {
  if (options.size.size() != 1 && options.size.size() != options.axes.size())
    throw Error(invalid_value(kOp, "expected one size, or one for each of axes ", options.axes,
                              ", got ", options.size));
  TensorShape shape = x;
  PerAxis<size_t> axes;
  normalize_axes(kOp, options.axes, x.size(), axes).throw_if_error();
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = axes[i];
    shape[axis] = options.size[options.size.size() == 1 ? 0 : i];
    if (shape[axis] < 1 || x[axis] == 0 || std::max(shape[axis], x[axis]) > INT32_MAX)
      throw Error(invalid_value(kOp, "expected extents from 1 to 2^31 - 1 along axis ", axis,
                                ", got ", x[axis], " and a size of ", shape[axis]));
  }
  return shape;
}

void CpuResizeKernel::configure(const ITensorInfo* x, ITensorInfo* output,
                                const ResizeOptions& options) {
  check_input(kOp, "x", x).throw_if_error();
  const DataType type = x->data_type();
  check_type(type, options);
  const TensorShape& from = x->tensor_shape();
  const TensorShape shape = result_shape(from, options);
  check_output_like(kOp, output, shape, type, *x);
  start(kOp);
  declare(Role::kOutput, ACL_DST, "out", *output);
  declare(Role::kSeparateInput, ACL_SRC, "x", *x);

  passes_.clear();
  for (size_t k = 0; k < options.axes.size(); ++k) {
    const size_t axis = options.axes[k] + (options.axes[k] < 0 ? shape.size() : 0);
    if (shape[axis] == from[axis] && options.geometries.empty()) continue;
    const ResizeGeometry geometry =
        options.geometries.empty()
            ? ResizeGeometry::usual(from[axis], shape[axis], options.antialiases,
                                    options.aligns_corners)
            : options.geometries[k];
    passes_.push_back({axis, {from[axis], shape[axis], options.mode, geometry}});
  }
  // The outermost axis goes first, since its rows are long where they lie.
  const auto rank = [x](const Resampling::Pass& pass) {
    return std::pair(-std::abs(x->strides_in_bytes()[pass.axis]), pass.axis);
  };
  std::sort(passes_.begin(), passes_.end(),
            [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  epilogue_.reset();
  Cost cost = moving(4 * sizeof(float)) * output->num_elements();
  if (options.mode != ResizeMode::kNearest) {
    sums_ = type == DataType::F64 ? type : DataType::F32;
    epilogue_.emplace(isa(), sums_, type);
    if (output->num_elements() > 0) cost += moving(sizeof(float)) * x->num_elements();
  }
  finish(Window::of(shape), output->strides_in_bytes(), cost);
}

void CpuResizeKernel::compute(const KernelCall& call) const {
  const Window& window = window_of(call);
  const auto view = [&](size_t k) { return view_of(info_in(call, k), call.origins[k], window); };
  if (passes_.empty())
    return StridedCopier(isa(), configured(0).total_size())
        .copy(shape_of(window), view(1), view(0), call.splitter);
  const size_t rank = window.num_dimensions();
  Resampling job{isa(),
                 passes_,
                 corner_of(window),
                 shape_of(window),
                 elements_of(info_in(call, 1), call.origins[1], rank),
                 {elements_of(info_in(call, 0), view(0).data, rank)}};
  Coordinates kept = job.start;
  for (const Resampling::Pass& pass : passes_) kept[pass.axis] = 0;
  job.x.data = job.x.address(kept);
  epilogue_ ? job.blend(sums_, *epilogue_, call, cost()) : job.pick_nearest(call, cost());
}

}  // namespace lanewise
