#include "kernels/dense_block.h"

#include "core/dense_strides.h"
#include "kernels/activation_bounds.h"
#include "kernels/checks.h"
#include "kernels/coefficients.h"
#include "ukernels/select.h"

namespace lanewise {
namespace {

using Job = detail::AddMulAddBlock;
using ukernels::SelectTable;

std::byte* data_of(const ITensor& dense) { return reinterpret_cast<std::byte*>(dense.buffer()); }

}  // namespace

DenseBlock::DenseBlock(const ITensorInfo& like, int64_t cols) : like_(&like) {
  static_assert(Job::kOut == 0 && SelectTable::kOut == 0);
  job_.block = {like.num_elements() / cols, cols, nullptr};
  operands_[0].stride = cols * static_cast<int64_t>(like.element_size());
}

bool DenseBlock::add_input(size_t operand, const ITensor& input) {
  const ITensorInfo& info = *input.info();
  operands_[operand] = {data_of(input), job_.block.cols * static_cast<int64_t>(info.element_size()),
                        false};
  return info.tensor_shape() == shape() && has_dense_strides(info);
}

/// `cost` is the bytes that each element stands for in the kernel's `get_mws`.
bool DenseBlock::suits(size_t cost, size_t threads) {
  is_brief_ = static_cast<size_t>(like_->num_elements()) / 2 < iterations_worth_a_thread(cost);
  return is_brief_ || (threads == 1 && like_->total_size() < ukernels::kStreamingBytes);
}

std::optional<DenseBlock> DenseBlock::match_select(const ITensor& cond, const ITensor& x,
                                                   const ITensor& y, size_t threads) {
  const ITensorInfo& info = *x.info();
  const DataType type = info.data_type();
  const DataType flags = cond.info()->data_type();
  if (type == DataType::BYTES || is_data_type_quantized(type) || y.info()->data_type() != type ||
      (flags != DataType::BOOL && flags != DataType::U8) || info.num_elements() == 0) {
    return std::nullopt;
  }
  DenseBlock call(info, info.num_elements());
  if (!call.add_input(SelectTable::kCondition, cond) || !call.add_input(SelectTable::kX, x) ||
      !call.add_input(SelectTable::kY, y) || !call.suits(1 + (3 * info.element_size()), threads)) {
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
        !is_dense_vector_of(type, *vector)) {
      return std::nullopt;
    }
  }
  DenseBlock call(info, cols);
  if ((call.job_.block.rows >= kFewRows && cols % kWholeRow != 0) ||
      !call.add_input(Job::kX1, x1) || !call.add_input(Job::kX2, x2) ||
      !call.suits(3 * info.element_size(), threads)) {
    return std::nullopt;
  }
  call.operands_[Job::kMul].data = data_of(mul);
  call.operands_[Job::kAdd].data = data_of(add);
  call.job_.low = bounds->low;
  call.job_.high = bounds->high;
  const ukernels::AddMulAddTable& table = *ukernels::add_mul_add_for(get_isa());
  call.add_mul_add_ = type == DataType::F32 ? table.f32 : table.f64;
  return call;
}

void DenseBlock::run(std::byte* out) {
  operands_[0].data = out;
  job_.block.operands = operands_;
  select_ != nullptr ? select_(job_.block) : add_mul_add_(job_);
}

}  // namespace lanewise
