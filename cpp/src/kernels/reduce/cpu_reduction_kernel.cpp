#include "kernels/reduce/cpu_reduction_kernel.h"

#include "core/errors.h"
#include "core/tensor/result_order.h"
#include "core/tensor/view.h"
#include "kernels/common/checks.h"
#include "kernels/reduce/shared_reduction.h"
#include "kernels/reduce/tile_reducer.h"

namespace lanewise {
namespace {

/// Those of x along the axes of the output.
Strides kept_strides(const ITensorInfo& x, AxisSet axes, size_t output_rank) {
  if (output_rank == x.num_dimensions()) return x.strides_in_bytes();
  Strides kept;
  for (size_t axis = 0; axis < x.num_dimensions(); ++axis) {
    if (!contains(axes, axis)) kept.push_back(x.strides_in_bytes()[axis]);
  }
  return kept;
}

}  // namespace

// Defined here so that value-initialising a kernel does not zero its storage.
CpuReductionKernel::CpuReductionKernel() = default;

void CpuReductionKernel::configure(const ITensorInfo* x, ITensorInfo* output,
                                   const ReductionInfo& info) {
  const char* op = to_string(info.op);
  DataType type = DataType::UNKNOWN;
  ShapeOut shape;
  AxisSet axes = 0;
  check_input(op, "x", x).throw_if_error();
  reduction_type(info, x->data_type(), type).throw_if_error();
  reduction_shape(info, &x->tensor_shape(), shape).throw_if_error();
  reduced_axes(info, x->num_dimensions(), axes).throw_if_error();
  if (output == nullptr || output->is_initialized()) {
    check_output(op, "out", output, *shape, TensorInfo({}, type)).throw_if_error();
  } else if (shape->size() < 2 || gives_index(info.op)) {
    output->init(*shape, type);
  } else {
    const TensorInfo kept(*shape, x->data_type(), kept_strides(*x, axes, shape->size()));
    const ITensorInfo* const models[] = {&kept};
    output->init(*shape, type, strides_following(*shape, data_size_from_type(type), models, 1));
  }
  configure_stage(*x, *output, nullptr, info, axes, {});
}

void CpuReductionKernel::configure_stage(const ITensorInfo& x, const ITensorInfo& output,
                                         const ITensorInfo* companion, const ReductionInfo& info,
                                         AxisSet axes, ReductionStage stage) {
  start(to_string(info.op));
  const bool writes_companion = gives_index(info.op) && stage.kind == ReductionStage::kChunks;
  x_ = writes_companion ? 2 : 1;
  companion_ = companion != nullptr ? 3 - x_ : 0;
  declare(Role::kOutput, ACL_DST, "out", output);
  if (companion_ == 1) declare(Role::kOutput, ACL_DST_1, "extremes", *companion);
  declare(Role::kSeparateInput, ACL_SRC, "x", x);
  if (companion_ == 2) declare(Role::kSeparateInput, ACL_SRC_1, "companion", *companion);
  axes_ = axes;
  config_ = ReductionConfig(info, x.data_type(), output.data_type(), isa(), stage);

  Cost cost = moving(x.element_size()) * x.num_elements();
  cost += moving(output.element_size()) * output.num_elements();
  // Threads should read separate stretches of the input, which is the larger.
  finish(Window::of(output.tensor_shape()), kept_strides(x, axes, output.num_dimensions()), cost);
  layout_.reset();
  if (output.num_elements() == 0) return;
  layout_.emplace(
      config_, x, axes, output, window(),
      companion != nullptr ? broadcast_strides(*companion, x.num_dimensions()) : Strides());
}

bool CpuReductionKernel::shares_parts(size_t threads) const {
  return layout_ && gains_by_sharing_parts(*layout_, configured(0).num_elements(), threads);
}

void CpuReductionKernel::compute(const KernelCall& call) const {
  if (!layout_) return;
  const ReductionLayout::Origins origins{call.origins[x_], call.origins[0],
                                         call.origins[companion_]};
  const auto reduce = [&](const ReductionLayout& layout) {
    TileReducer reducer(config_, layout);
    for (int64_t index = 0; index < layout.tile_count(); ++index)
      reducer.reduce(layout.tile(index, origins));
  };
  if (config_.stage.kind != ReductionStage::kWhole) {
    require_configured_strides(call);
    return reduce(*layout_);
  }
  if (call.is_as_configured()) {
    if (call.splitter == nullptr) return reduce(*layout_);
    if (shares_parts(call.splitter->thread_count())) {
      return reduce_sharing_parts(config_, *layout_, origins, configured(0).num_elements(), cost(),
                                  *call.splitter);
    }
  }
  call.split(window_of(call), axis_spacing(), least_iterations(), [&](const Window& part) {
    reduce({config_, info_in(call, x_), axes_, info_in(call, 0), part});
  });
}

std::string CpuReductionKernel::describe() const {
  return CpuKernel::describe() + (layout_ && !layout_->is_along() ? " across rows" : " along rows");
}

}  // namespace lanewise
