#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "core/internal.h"
#include "lanewise/activation_layer_info.h"
#include "lanewise/itensor.h"
#include "ukernels/add_mul_add.h"

namespace lanewise {

/// What DenseOp is to the elementwise ops: the commonest select or add_mul_add, which is one block
/// of a micro-kernel, with dense inputs and a new output.
class LANEWISE_INTERNAL DenseBlock {
 public:
  /// Nothing for any other call, valid or not, and for one that is worth splitting or streaming.
  static std::optional<DenseBlock> match_select(const ITensor& cond, const ITensor& x,
                                                const ITensor& y, size_t threads);
  /// Along the last axis.
  static std::optional<DenseBlock> match_add_mul_add(const ITensor& x1, const ITensor& x2,
                                                     const ITensor& mul, const ITensor& add,
                                                     const ActivationLayerInfo& activation,
                                                     size_t threads);

  const TensorShape& shape() const { return like_->tensor_shape(); }
  /// Whether it takes no longer than handing work to another thread and back.
  bool is_brief() const { return is_brief_; }
  /// `out` is dense, and shares no bytes with the inputs.
  void run(std::byte* out);

 private:
  DenseBlock(const ITensorInfo& like, int64_t cols);
  bool add_input(size_t operand, const ITensor& input);
  bool suits(size_t cost, size_t threads);

  const ITensorInfo* like_;
  ukernels::Rows operands_[detail::AddMulAddBlock::kSum] = {};
  detail::AddMulAddBlock job_{};
  void (*select_)(const ukernels::Block&) = nullptr;
  ukernels::AddMulAddTable::Kernel add_mul_add_ = nullptr;
  bool is_brief_ = false;
};

}  // namespace lanewise
