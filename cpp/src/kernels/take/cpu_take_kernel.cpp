#include "kernels/take/cpu_take_kernel.h"

#include "core/errors.h"
#include "core/rules/promotion.h"
#include "core/rules/take_rules.h"
#include "kernels/common/checks.h"
#include "kernels/take/index_reader.h"

namespace lanewise {
namespace {

constexpr const char* kOp = "take";

}  // namespace

// Defined here so that value-initialising a kernel does not zero its storage.
CpuTakeKernel::CpuTakeKernel() = default;

void CpuTakeKernel::configure(const ITensorInfo* table, const ITensorInfo* indices,
                              ITensorInfo* output, int64_t axis, IndexCheck check) {
  check_input(kOp, "table", table).throw_if_error();
  check_input(kOp, "indices", indices).throw_if_error();
  check_take_types(table->data_type(), indices->data_type()).throw_if_error();
  ShapeOut shape;
  take_shape(&table->tensor_shape(), &indices->tensor_shape(), axis, shape).throw_if_error();
  if (output != nullptr) fill_in_output(*output, *shape, *table);
  check_output(kOp, "out", output, *shape, *table).throw_if_error();
  axis_ = axis < 0 ? axis + table->num_dimensions() : axis;
  start(kOp);
  declare(Role::kOutput, ACL_DST, "out", *output);
  declare(Role::kSeparateInput, ACL_SRC_0, "table", *table);
  declare(Role::kSeparateInput, ACL_SRC_1, "indices", *indices);

  // A table of 256 entries, say, holds every uint8 index.
  const size_t bits = (8 * indices->element_size()) - (is_signed_integer(indices->data_type()));
  const bool is_always_inside = bits < 63 && extent() >= int64_t{1} << bits;
  // Gathering nothing meets no index.
  checks_first_ = !is_always_inside && (check == IndexCheck::kFirst || output->num_elements() == 0);
  // An element that moves alone takes as long as 40 bytes in a row.
  constexpr double kLoneElementOperations = 80;
  Cost each = moving(2 * table->element_size());
  if (axis_ + 1 == table->num_dimensions()) each.operations = kLoneElementOperations;
  Cost cost = each * output->num_elements();
  if (checks_first_) cost += moving(sizeof(int64_t)) * indices->num_elements();
  finish(Window::of(*shape), output->strides_in_bytes(), cost);
  loop_.reset();
  if (output->num_elements() > 0) loop_.emplace(*output, *table, *indices, axis_, window(), isa());
}

void CpuTakeKernel::compute(const KernelCall& call) const {
  if (checks_first_) check_indices(call);
  if (!loop_) return;
  if (call.is_as_configured() && call.splitter == nullptr) return loop_->run(call.origins);
  call.split(window_of(call), axis_spacing(), least_iterations(), [&](const Window& part) {
    GatherLoop(info_in(call, kOut), info_in(call, kTable), info_in(call, kIndices), axis_, part,
               isa())
        .run(call.origins);
  });
}

void CpuTakeKernel::check_indices(const KernelCall& call) const {
  const ITensorInfo& info = info_in(call, kIndices);
  const View indices = view_of(info, call.origins[kIndices]);
  TensorShape shape = info.tensor_shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (indices.strides[axis] == 0) shape[axis] = 1;
  }
  call.split(Window::of(shape), indices.strides, moving(sizeof(int64_t)).least_of(1),
             [&](const Window& part) {
               LoopPlan loop(shape_of(part), 1);
               loop.add(indices);
               loop.finish();
               std::byte* const origin = start_of(indices, part);
               IndexReader(info.data_type(), extent(), isa())
                   .for_each_block(loop, &origin, [](const auto& /*block*/) {});
             });
}

}  // namespace lanewise
