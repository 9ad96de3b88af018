#include "kernels/take/cpu_take_kernel.h"

#include <algorithm>
#include <cstdlib>

#include "core/errors.h"
#include "core/rules/promotion.h"
#include "core/rules/take_rules.h"
#include "kernels/common/checks.h"
#include "kernels/take/index_reader.h"
#include "ukernels/copy/copy.h"
#include "ukernels/take/take.h"

namespace lanewise {
namespace {

constexpr const char* kOp = "take";

bool ascends(const View& view) {
  return std::none_of(view.strides.begin(), view.strides.end(),
                      [](int64_t each) { return each < 0; });
}

/// Some of a window's axes, in the output and in one input.
struct Axes {
  void add(const Window& window, size_t axis, int64_t output_stride, int64_t input_stride) {
    shape.push_back(window.num_iterations(axis));
    output.strides.push_back(output_stride);
    input.strides.push_back(input_stride);
    input.data += window[axis].start() * input_stride;
  }
  TensorShape shape;
  View output;
  View input;
};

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
  // An element that moves alone takes as long as 32 bytes in a row.
  constexpr double kLoneElementOperations = 96;
  Cost each = moving(2 * table->element_size());
  if (axis_ + 1 == table->num_dimensions()) each.operations = kLoneElementOperations;
  Cost cost = each * output->num_elements();
  if (checks_first_) cost += moving(sizeof(int64_t)) * indices->num_elements();
  finish(Window::of(*shape), output->strides_in_bytes(), cost);
}

void CpuTakeKernel::compute(const KernelCall& call) const {
  if (checks_first_) check_indices(call);
  if (configured(kOut).num_elements() == 0) return;
  call.split(window_of(call), axis_spacing(), least_iterations(),
             [&](const Window& part) { gather(call, part); });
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

void CpuTakeKernel::gather(const KernelCall& call, const Window& window) const {
  const View table = view_of(info_in(call, kTable), call.origins[kTable]);
  const View indices = view_of(info_in(call, kIndices), call.origins[kIndices]);
  const View output = view_of(info_in(call, kOut), call.origins[kOut], window);
  const DataType index_type = configured(kIndices).data_type();

  // Two loops, one over the indices and one over the slice of the table that each of them picks.

  const int64_t size = table.element_size;
  Axes of_indices{{}, {output.data, size, {}}, {indices.data, indices.element_size, {}}};
  Axes of_slice{{}, {output.data, size, {}}, {table.data, size, {}}};
  const size_t index_rank = indices.strides.size();
  for (size_t axis = 0; axis < window.num_dimensions(); ++axis) {
    if (axis >= axis_ && axis < axis_ + index_rank) {
      of_indices.add(window, axis, output.strides[axis], indices.strides[axis - axis_]);
    } else {
      const size_t in_table = axis < axis_ ? axis : axis + 1 - index_rank;
      of_slice.add(window, axis, output.strides[axis], table.strides[in_table]);
    }
  }
  const LoopPlan index_loop(of_indices.shape, of_indices.output, of_indices.input);
  const LoopPlan slice(of_slice.shape, of_slice.output, of_slice.input);
  std::byte* const index_origins[] = {output.data, of_indices.input.data};
  std::byte* const slice_origins[] = {output.data, of_slice.input.data};

  // Contiguous rows of the slice move as single elements.
  const bool has_rows = slice.col_stride(0) == size && slice.col_stride(1) == size;
  const ukernels::TakeTable& takes = *ukernels::takes_for(isa());

  // From one dense row, checks hide behind cache misses. If it stops short, the loop below says
  // why.
  const int64_t slice_bytes = slice.cols() * size;
  const auto is_one_run = [](const LoopPlan& plan, int64_t out_step, int64_t step) {
    return plan.axis_count() == 2 && plan.rows() == 1 &&
           (plan.cols() == 1 || (plan.col_stride(0) == out_step && plan.col_stride(1) == step));
  };
  if (index_type == DataType::S64 && table.strides[axis_] == slice_bytes &&
      is_one_run(slice, size, size) && is_one_run(index_loop, slice_bytes, sizeof(int64_t)) &&
      ascends(output) &&
      takes.pick(slice_origins[1], extent(), slice_bytes, index_origins[1], index_loop.cols(),
                 output.data) == index_loop.cols()) {
    return;
  }

  // So that long rows which are reversed or stepped move by vectors too, a copy takes each slice.
  constexpr int64_t kLongRow = 128;
  const bool copies_slices = !has_rows && slice.cols() >= kLongRow && slice.col_stride(0) == size &&
                             slice.col_stride(1) >= -size && slice.col_stride(1) <= 4 * size &&
                             std::abs(table.strides[axis_]) >= kLongRow * size;
  const auto copy = ukernels::copies_for(isa())->copy;
  const auto copy_block = [&](const IndexReader::Block& block) {
    slice.for_each_tile(slice_origins, [&](std::byte* const* corners) {
      for (int64_t i = 0; i < block.count; ++i) {
        std::byte* from = corners[1] + (block.positions[i] * table.strides[axis_]);
        std::byte* to = corners[0] + (block.first - output.data) + (i * index_loop.col_stride(0));
        copy({slice.rows(),
              slice.cols(),
              size,
              {from, slice.row_stride(1), slice.col_stride(1)},
              {to, slice.row_stride(0), size}});
      }
    });
  };
  const auto gather_block = [&](const IndexReader::Block& block) {
    slice.for_each_tile(slice_origins, [&](std::byte* const* corners) {
      const auto step = [&](size_t k) {
        return has_rows ? slice.row_stride(k) : slice.col_stride(k);
      };
      ukernels::GatherTile tile{
          has_rows ? slice.rows() : slice.cols(),
          block.count,
          has_rows ? slice.cols() * size : size,
          block.positions,
          {corners[1], step(1), table.strides[axis_]},
          {corners[0] + (block.first - output.data), step(0), index_loop.col_stride(0)},
          block.next_indices,
          indices.element_size};
      takes.gather(tile);
      for (int64_t row = 1; row < slice.rows() && !has_rows; ++row) {
        tile.to.data += slice.row_stride(0);
        tile.from.data += slice.row_stride(1);
        takes.gather(tile);
      }
    });
  };
  IndexReader(index_type, extent(), isa())
      .for_each_block(index_loop, index_origins, [&](const IndexReader::Block& block) {
        copies_slices ? copy_block(block) : gather_block(block);
      });
}

}  // namespace lanewise
