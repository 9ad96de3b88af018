#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/internal.h"
#include "kernels/common/sharing.h"
#include "lanewise/activation_layer_info.h"
#include "lanewise/itensor.h"
#include "ukernels/add_mul_add/add_mul_add.h"

namespace lanewise {

/// What DenseOp is to the elementwise ops: the commonest select or add_mul_add, which is one block
/// of a micro-kernel, with dense inputs and a new output.
class LANEWISE_INTERNAL DenseBlock {
 public:
  /// Nothing for any other call, valid or not, and for one that is worth streaming.
  /// If it `broadcasts`, cond may lack x's outer axes, and y may be a scalar.
  static std::optional<DenseBlock> match_select(const ITensor& cond, const ITensor& x,
                                                const ITensor& y, bool broadcasts, size_t threads);
  /// Along the last axis.
  static std::optional<DenseBlock> match_add_mul_add(const ITensor& x1, const ITensor& x2,
                                                     const ITensor& mul, const ITensor& add,
                                                     const ActivationLayerInfo& activation,
                                                     size_t threads);

  const TensorShape& shape() const { return like_->tensor_shape(); }
  const Sharing& sharing() const { return sharing_; }
  /// `out` is dense, and shares no bytes with the inputs.
  void set_output(std::byte* out) { operands_[0].data = out; }
  void run_part(size_t part) const;

 private:
  static constexpr size_t kMostOperands = detail::AddMulAddBlock::kSum;

  struct Operand {
    std::byte* data;
    int32_t col_stride;
    bool has_rows;  ///< Otherwise one row stands for all.
  };

  DenseBlock(const ITensorInfo& like, int64_t cols);
  bool add_input(size_t operand, const ITensor& input);
  bool add_row(size_t operand, const ITensor& input);
  bool suits(size_t cost, size_t threads);
  bool cuts_rows() const;

  const ITensorInfo* like_;
  int64_t rows_;
  int64_t cols_;
  Operand operands_[kMostOperands] = {};
  void (*select_)(const ukernels::Block&) = nullptr;
  ukernels::AddMulAddTable::Kernel add_mul_add_ = nullptr;
  double low_ = 0;
  double high_ = 0;
  Sharing sharing_;
};

}  // namespace lanewise
