#include "kernels/take/gather_loop.h"

#include <cstdlib>

#include "ukernels/copy/copy.h"
#include "ukernels/take/take.h"

namespace lanewise {
namespace {

bool is_one_run(const LoopPlan& plan, int64_t output_step, int64_t input_step) {
  return plan.is_one_tile_at_origins() && plan.rows() == 1 &&
         (plan.cols() == 1 ||
          (plan.col_stride(0) == output_step && plan.col_stride(1) == input_step));
}

}  // namespace

GatherLoop::GatherLoop(const ITensorInfo& output, const ITensorInfo& table,
                       const ITensorInfo& indices, size_t axis, const Window& window, Isa isa)
    : isa_(isa),
      index_type_(indices.data_type()),
      size_(static_cast<int64_t>(table.element_size())),
      extent_(table.tensor_shape()[axis]),
      stride_(table.strides_in_bytes()[axis]) {
  // Of the slice, and then of the indices.
  TensorShape shapes[2];
  View outputs[] = {{nullptr, size_, {}}, {nullptr, size_, {}}};
  View inputs[] = {{nullptr, size_, {}},
                   {nullptr, static_cast<int64_t>(indices.element_size()), {}}};
  const size_t index_rank = indices.num_dimensions();

  for (size_t each = 0; each < window.num_dimensions(); ++each) {
    const bool is_index = each >= axis && each < axis + index_rank;
    const int64_t to = output.strides_in_bytes()[each];
    const int64_t from = is_index
                             ? indices.strides_in_bytes()[each - axis]
                             : table.strides_in_bytes()[each < axis ? each : each + 1 - index_rank];
    const size_t loop = is_index ? 1 : 0;
    shapes[loop].push_back(window.num_iterations(each));
    outputs[loop].strides.push_back(to);
    inputs[loop].strides.push_back(from);
    offsets_[0] += window[each].start() * to;
    offsets_[1 + loop] += window[each].start() * from;
  }
  const LoopPlan& slice = over_slice_.emplace(shapes[0], outputs[0], inputs[0]);
  over_indices_.emplace(shapes[1], outputs[1], inputs[1]);

  has_rows_ = slice.col_stride(0) == size_ && slice.col_stride(1) == size_;
  // So that long rows which are reversed or stepped move by vectors too, a copy takes each slice.
  constexpr int64_t kLongRow = 128;
  copies_slices_ = !has_rows_ && slice.cols() >= kLongRow && slice.col_stride(0) == size_ &&
                   slice.col_stride(1) >= -size_ && slice.col_stride(1) <= 4 * size_ &&
                   std::abs(stride_) >= kLongRow * size_;
  is_dense_ = index_type_ == DataType::S64 && stride_ == slice.cols() * size_ &&
              is_one_run(slice, size_, size_) &&
              is_one_run(*over_indices_, stride_, sizeof(int64_t));
}

void GatherLoop::run(std::byte* const* origins) const {
  std::byte* const output = origins[0] + offsets_[0];
  std::byte* const of_slice[] = {output, origins[1] + offsets_[1]};
  std::byte* const of_indices[] = {output, origins[2] + offsets_[2]};
  // This hides its checks behind cache misses. If it stops short, the general loop says why.
  const int64_t count = over_indices_->cols();
  if (is_dense_ && ukernels::takes_for(isa_)->pick(of_slice[1], extent_, stride_, of_indices[1],
                                                   count, output) == count)
    return;
  IndexReader(index_type_, extent_, isa_)
      .for_each_block(*over_indices_, of_indices, [&](const IndexReader::Block& block) {
        over_slice_->for_each_tile(of_slice, [&](std::byte* const* corners) {
          std::byte* to = corners[0] + (block.first - output);
          copies_slices_ ? copy_slices(block, corners[1], to) : gather(block, corners[1], to);
        });
      });
}

void GatherLoop::copy_slices(const IndexReader::Block& block, std::byte* from,
                             std::byte* to) const {
  const LoopPlan& slice = *over_slice_;
  for (int64_t i = 0; i < block.count; ++i) {
    ukernels::copies_for(isa_)->copy(
        {slice.rows(),
         slice.cols(),
         size_,
         {from + (block.positions[i] * stride_), slice.row_stride(1), slice.col_stride(1)},
         {to + (i * over_indices_->col_stride(0)), slice.row_stride(0), size_}});
  }
}

void GatherLoop::gather(const IndexReader::Block& block, std::byte* from, std::byte* to) const {
  const LoopPlan& slice = *over_slice_;
  const auto step = [&](size_t k) { return has_rows_ ? slice.row_stride(k) : slice.col_stride(k); };
  for (int64_t row = 0; row < (has_rows_ ? 1 : slice.rows()); ++row) {
    ukernels::takes_for(isa_)->gather(
        {has_rows_ ? slice.rows() : slice.cols(),
         block.count,
         has_rows_ ? slice.cols() * size_ : size_,
         block.positions,
         {from + (row * slice.row_stride(1)), step(1), stride_},
         {to + (row * slice.row_stride(0)), step(0), over_indices_->col_stride(0)},
         block.next_indices,
         over_indices_->element_size(1)});
  }
}

}  // namespace lanewise
