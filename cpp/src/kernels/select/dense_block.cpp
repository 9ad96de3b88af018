#include "kernels/select/dense_block.h"

#include <algorithm>

#include "core/tensor/dense_strides.h"
#include "kernels/add_mul_add/shared_coefficients.h"
#include "kernels/common/activation_bounds.h"
#include "kernels/common/block_sizes.h"
#include "kernels/common/checks.h"
#include "ukernels/select/select.h"

namespace lanewise {
namespace {

using Job = detail::AddMulAddBlock;
using ukernels::SelectTable;

std::byte* data_of(const ITensor& dense) { return reinterpret_cast<std::byte*>(dense.buffer()); }

}  // namespace

DenseBlock::DenseBlock(const ITensorInfo& like, int64_t cols)
    : like_(&like), rows_(like.num_elements() / cols), cols_(cols) {
  static_assert(Job::kOut == 0 && SelectTable::kOut == 0);
  operands_[0] = {nullptr, static_cast<int32_t>(like.element_size()), true};
}

bool DenseBlock::add_input(size_t operand, const ITensor& input) {
  const ITensorInfo& info = *input.info();
  operands_[operand] = {data_of(input), static_cast<int32_t>(info.element_size()), true};
  return info.tensor_shape() == shape() && has_dense_strides(info);
}

/// An input that has the block's columns, as the innermost axes of its shape.
bool DenseBlock::add_row(size_t operand, const ITensor& input) {
  const ITensorInfo& info = *input.info();
  operands_[operand] = {data_of(input), static_cast<int32_t>(info.element_size()), false};
  const TensorShape& own = info.tensor_shape();
  if (own.size() > shape().size() || !has_dense_strides(info)) return false;
  const auto* first =
      std::find_if(own.begin(), own.end(), [](int64_t extent) { return extent != 1; });
  return std::equal(first, own.end(), shape().end() - (own.end() - first));
}

/// `cost` is the bytes that each element stands for in the kernel's `get_mws`.
bool DenseBlock::suits(size_t cost, size_t threads) {
  sharing_ = Sharing::of(like_->num_elements(), cost, threads);
  return like_->total_size() < ukernels::kStreamingBytes;
}

std::optional<DenseBlock> DenseBlock::match_select(const ITensor& cond, const ITensor& x,
                                                   const ITensor& y, bool broadcasts,
                                                   size_t threads) {
  // BlockLoop would join shorter rows.
  constexpr int64_t kLongRow = 64;
  const ITensorInfo& info = *x.info();
  const DataType type = info.data_type();
  const DataType flags = cond.info()->data_type();
  if (type == DataType::BYTES || is_data_type_quantized(type) || y.info()->data_type() != type ||
      (flags != DataType::BOOL && flags != DataType::U8) || info.num_elements() == 0) {
    return std::nullopt;
  }
  const int64_t flag_count = cond.info()->num_elements();
  const bool shares_cond = broadcasts && flag_count >= kLongRow && flag_count < info.num_elements();
  DenseBlock call(info, shares_cond ? flag_count : info.num_elements());
  if (broadcasts && y.info()->num_dimensions() == 0) {
    call.operands_[SelectTable::kY].data = data_of(y);
  } else if (!call.add_input(SelectTable::kY, y)) {
    return std::nullopt;
  }
  const bool takes_cond = shares_cond ? call.add_row(SelectTable::kCondition, cond)
                                      : call.add_input(SelectTable::kCondition, cond);
  if (!takes_cond || !call.add_input(SelectTable::kX, x) ||
      !call.suits(1 + (3 * info.element_size()), threads)) {
    return std::nullopt;
  }
  const auto& by_log2_size = ukernels::selects_for(get_isa())->by_log2_size;
  call.select_ = by_log2_size[__builtin_ctzll(info.element_size())];
  return call;
}

std::optional<DenseBlock> DenseBlock::match_add_mul_add(const ITensor& x1, const ITensor& x2,
                                                        const ITensor& mul, const ITensor& add,
                                                        const ActivationLayerInfo& activation,
                                                        size_t threads) {
  // BlockLoop would join many rows, unless they are whole vectors on every ISA.
  constexpr int64_t kFewRows = 8;
  constexpr int64_t kWholeRow = 16;
  const ITensorInfo& info = *x1.info();
  const DataType type = info.data_type();
  const std::optional<Bounds> bounds = bounds_of(activation);
  if ((type != DataType::F32 && type != DataType::F64) || x2.info()->data_type() != type ||
      info.num_dimensions() == 0 || info.num_elements() == 0 || !bounds ||
      !(bounds->low <= bounds->high)) {
    return std::nullopt;
  }
  const int64_t cols = info.tensor_shape()[info.num_dimensions() - 1];
  for (const ITensorInfo* vector : {mul.info(), add.info()}) {
    if (vector->num_dimensions() != 1 || vector->num_elements() != cols ||
        vector->data_type() != type) {
      return std::nullopt;
    }
  }
  DenseBlock call(info, cols);
  const bool needs_staging =
      call.rows_ >= kFewRows && call.rows_ < kRowsToJoinUnstaged && cols % kWholeRow != 0;
  if (needs_staging || !call.add_input(Job::kX1, x1) || !call.add_input(Job::kX2, x2) ||
      !call.add_row(Job::kMul, mul) || !call.add_row(Job::kAdd, add) ||
      !call.suits(3 * info.element_size(), threads)) {
    return std::nullopt;
  }
  call.low_ = bounds->low;
  call.high_ = bounds->high;
  const ukernels::AddMulAddTable& table = *ukernels::add_mul_add_for(get_isa());
  call.add_mul_add_ = type == DataType::F32 ? table.f32 : table.f64;
  return call;
}

/// Rows are cut if they come out even, or are too short to cut themselves.
bool DenseBlock::cuts_rows() const {
  constexpr int64_t kEvenEnough = 8;
  const auto parts = static_cast<int64_t>(sharing_.parts);
  return rows_ >= kEvenEnough * static_cast<int64_t>(sharing_.threads) || rows_ % parts == 0 ||
         cols_ < kEvenEnough * kWidestVector * parts;
}

void DenseBlock::run_part(size_t part) const {
  int64_t top = 0;
  int64_t left = 0;
  ukernels::Rows rows[kMostOperands];
  ukernels::Block block{rows_, cols_, rows};
  if (sharing_.parts > 1) {
    if (cuts_rows()) {
      top = sharing_.boundary(part, rows_, 1);
      block.rows = sharing_.boundary(part + 1, rows_, 1) - top;
      if (block.rows == 0) return;
    } else {
      left = sharing_.boundary(part, cols_, kWidestVector);
      block.cols = sharing_.boundary(part + 1, cols_, kWidestVector) - left;
    }
  }
  for (size_t k = 0; k < kMostOperands; ++k) {
    const auto [data, col_stride, has_rows] = operands_[k];
    const int64_t row_stride = has_rows ? cols_ * col_stride : 0;
    rows[k] = {data + (top * row_stride) + (left * col_stride), row_stride, col_stride == 0};
  }
  if (select_ != nullptr) return select_(block);
  run_sharing_coefficients(add_mul_add_, {block, false, low_, high_, {}, {}, {}, {}, {}},
                           operands_[0].col_stride);
}

}  // namespace lanewise
