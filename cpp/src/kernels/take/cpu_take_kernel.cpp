#include "kernels/take/cpu_take_kernel.h"

#include <cstdlib>

#include "core/errors.h"
#include "core/platform/thread_scratch.h"
#include "core/rules/promotion.h"
#include "core/rules/take_rules.h"
#include "kernels/common/checks.h"
#include "kernels/take/index_reader.h"
#include "ukernels/copy/copy.h"
#include "ukernels/take/take.h"

namespace lanewise {
namespace {

constexpr const char* kOp = "take";

Status check_arguments(const ITensorInfo* table, const ITensorInfo* indices,
                       const ITensorInfo* output, int64_t axis, ShapeOut& shape) {
  LANEWISE_RETURN_ON_ERROR(check_input(kOp, "table", table));
  LANEWISE_RETURN_ON_ERROR(check_input(kOp, "indices", indices));
  LANEWISE_RETURN_ON_ERROR(check_take_types(table->data_type(), indices->data_type()));
  LANEWISE_RETURN_ON_ERROR(
      take_shape(&table->tensor_shape(), &indices->tensor_shape(), axis, shape));
  return check_output(kOp, "out", output, *shape, *table);
}

/// Some of a window's axes, in the output and in one input.
struct Axes {
  void add(const Window& window, size_t axis, int64_t output_stride, int64_t input_stride) {
    shape.push_back(window.num_iterations(axis));
    output.strides.push_back(output_stride);
    input.strides.push_back(input_stride);
    input.data += window[axis].start() * input_stride;
  }
  void plan(LoopPlan& loop) const {
    loop.add(output);
    loop.add(input);
    loop.finish();
  }

  TensorShape shape;
  View output;
  View input;
};

}  // namespace

// Defined here so that value-initialising a kernel does not zero every unused axis.
CpuTakeKernel::CpuTakeKernel() = default;
CpuCheckIndicesKernel::CpuCheckIndicesKernel() = default;

Status CpuTakeKernel::validate(const ITensorInfo* table, const ITensorInfo* indices,
                               const ITensorInfo* output, int64_t axis) {
  ShapeOut shape;
  return check_arguments(table, indices, output, axis, shape);
}

void CpuTakeKernel::configure(const ITensorInfo* table, const ITensorInfo* indices,
                              ITensorInfo* output, int64_t axis) {
  ShapeOut shape;
  check_arguments(table, indices, output, axis, shape).throw_if_error();
  normalize_axis(kOp, axis, table->num_dimensions(), axis_).throw_if_error();
  isa_ = get_isa();
  fill_in_output(*output, *shape, *table);
  table_ = *table;
  indices_ = *indices;
  output_ = *output;
  IKernel::configure(Window::of(*shape), output->strides_in_bytes());
}

void CpuTakeKernel::run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& /*info*/) {
  check_window(window);
  PackReader pack(kOp, tensors);
  constexpr auto kRefused = PackReader::InPlace::kRefused;
  const View table = view_of(pack.input(ACL_SRC_0, "table", table_, kRefused));
  const View indices = view_of(pack.input(ACL_SRC_1, "indices", indices_, kRefused));
  const ITensor& output_tensor = pack.output(ACL_DST, "out", output_);
  if (window.num_iterations_total() == 0) return;

  // Two loops, one over the indices and one over the slice of the table that each of them picks.
  const View output = view_of(output_tensor, window);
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
  const ThreadScratch index_memory(sizeof(LoopPlan));
  const ThreadScratch slice_memory(sizeof(LoopPlan));
  auto& index_loop = index_memory.make<LoopPlan>(of_indices.shape);
  auto& slice = slice_memory.make<LoopPlan>(of_slice.shape);
  of_indices.plan(index_loop);
  of_slice.plan(slice);

  // Contiguous rows of the slice move as single elements.
  const bool has_rows = slice.col_stride(0) == size && slice.col_stride(1) == size;
  const auto gather = ukernels::takes_for(isa_)->gather;
  // So that long rows which are reversed or stepped move by vectors too, a copy takes each slice.
  constexpr int64_t kLongRow = 128;
  const bool copies_slices = !has_rows && slice.cols() >= kLongRow && slice.col_stride(0) == size &&
                             slice.col_stride(1) >= -size && slice.col_stride(1) <= 4 * size &&
                             std::abs(table.strides[axis_]) >= kLongRow * size;
  const auto copy = ukernels::copies_for(isa_)->copy;
  const auto copy_block = [&](const IndexReader::Block& block) {
    slice.for_each_tile([&](std::byte* const* corners) {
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
    slice.for_each_tile([&](std::byte* const* corners) {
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
      gather(tile);
      for (int64_t row = 1; row < slice.rows() && !has_rows; ++row) {
        tile.to.data += slice.row_stride(0);
        tile.from.data += slice.row_stride(1);
        gather(tile);
      }
    });
  };
  IndexReader(indices_.data_type(), extent(), isa_)
      .for_each_block(index_loop, [&](const IndexReader::Block& block) {
        copies_slices ? copy_block(block) : gather_block(block);
      });
}

size_t CpuTakeKernel::cost(const ITensorInfo& table, size_t axis) {
  // An element that moves alone costs as much as this many bytes in a row.
  constexpr size_t kLoneElementBytes = 32;
  const bool has_rows = axis + 1 < table.num_dimensions();
  return (2 * table.element_size()) + (has_rows ? 0 : kLoneElementBytes);
}

size_t CpuTakeKernel::get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const {
  return iterations_worth_a_thread(cost(table_, axis_));
}

void CpuCheckIndicesKernel::configure(const ITensorInfo* indices, int64_t extent) {
  isa_ = get_isa();
  indices_ = *indices;
  extent_ = extent;
  // A table of 256 entries, say, holds every uint8 index.
  const size_t bits = (8 * indices->element_size()) - (is_signed_integer(indices->data_type()));
  const bool is_always_inside = bits < 63 && extent >= int64_t{1} << bits;
  IKernel::configure(Window::of(is_always_inside ? TensorShape{0} : indices->tensor_shape()),
                     is_always_inside ? Strides() : indices->strides_in_bytes());
}

void CpuCheckIndicesKernel::run_op(ITensorPack& tensors, const Window& window,
                                   const ThreadInfo& /*info*/) {
  check_window(window);
  const ITensor& tensor = PackReader(kOp, tensors).input(ACL_SRC_1, "indices", indices_);
  if (window.num_iterations_total() == 0) return;
  const View indices = view_of(tensor, window);
  TensorShape shape = shape_of(window);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (indices.strides[axis] == 0) shape[axis] = 1;
  }
  LoopPlan loop(shape);
  loop.add(indices);
  loop.finish();
  IndexReader(indices_.data_type(), extent_, isa_).for_each_block(loop, [](const auto& /*block*/) {
  });
}

size_t CpuCheckIndicesKernel::get_mws(const CPUInfo& /*platform*/, size_t /*thread_count*/) const {
  return iterations_worth_a_thread(sizeof(int64_t));
}

}  // namespace lanewise
