#include "kernels/take/dense_take.h"

#include <algorithm>

#include "core/rules/take_rules.h"
#include "core/tensor/dense_strides.h"
#include "kernels/common/checks.h"
#include "kernels/take/cpu_take_kernel.h"
#include "kernels/take/index_reader.h"

namespace lanewise {

DenseTake::DenseTake(const ITensor& table, const ITensor& indices, size_t axis)
    : takes_(*ukernels::takes_for(get_isa())),
      table_(reinterpret_cast<std::byte*>(table.buffer())),
      indices_(reinterpret_cast<const std::byte*>(indices.buffer())),
      count_(indices.info()->num_elements()),
      extent_(table.info()->tensor_shape()[axis]),
      slice_bytes_(static_cast<int64_t>(table.info()->element_size())) {
  const TensorShape& shape = table.info()->tensor_shape();
  for (size_t outer = 0; outer < axis; ++outer) rows_ *= shape[outer];
  for (size_t inner = axis + 1; inner < shape.size(); ++inner) slice_bytes_ *= shape[inner];
}

std::optional<DenseTake> DenseTake::match(const ITensor& table, const ITensor& indices,
                                          int64_t axis, size_t threads) {
  const ITensorInfo& from = *table.info();
  const ITensorInfo& picks = *indices.info();
  if (picks.data_type() != DataType::S64 || is_data_type_quantized(from.data_type()) ||
      picks.num_dimensions() == 0 || picks.num_elements() == 0 || from.num_elements() == 0 ||
      !has_dense_strides(from) || !has_dense_strides(picks)) {
    return std::nullopt;
  }
  ShapeOut shape;
  if (!take_shape(&from.tensor_shape(), &picks.tensor_shape(), axis, shape)) return std::nullopt;
  const size_t taken = axis < 0 ? axis + from.num_dimensions() : axis;

  DenseTake call(table, indices, taken);
  call.result_.init(*shape, from.data_type(), from.element_size());
  call.is_brief_ = static_cast<size_t>(call.result_.num_elements()) / 2 <
                   iterations_worth_a_thread(CpuTakeKernel::cost(from, taken));
  if (!call.is_brief_ && threads > 1) return std::nullopt;
  return call;
}

void DenseTake::run(std::byte* out) const {
  constexpr int64_t kIndexSize = sizeof(int64_t);
  int64_t done = 0;
  if (rows_ == 1) done = takes_.pick(table_, extent_, slice_bytes_, indices_, count_, out);

  IndexReader reader(DataType::S64, extent_, get_isa());
  for (int64_t count = 0; done < count_; done += count) {
    count = std::min(IndexReader::kBlock, count_ - done);
    // A copy only reads its source.
    auto* indices = const_cast<std::byte*>(indices_) + (done * kIndexSize);
    takes_.gather({rows_,
                   count,
                   slice_bytes_,
                   reader.read({indices, 0, kIndexSize}, 1, count),
                   {table_, extent_ * slice_bytes_, slice_bytes_},
                   {out + (done * slice_bytes_), count_ * slice_bytes_, slice_bytes_},
                   indices + (count * kIndexSize),
                   kIndexSize});
  }
}

}  // namespace lanewise
