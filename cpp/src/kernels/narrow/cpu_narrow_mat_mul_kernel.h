#pragma once

#include <optional>
#include <string>

#include "kernels/elementwise/epilogue.h"
#include "kernels/gemm/gemm.h"
#include "ukernels/narrow/narrow.h"

namespace lanewise {

/// A matrix of floats times constant weights that are packed in 16, 8 or 4 bits each. It sums in
/// float32. Only a model's plans run it, whose lowering has checked the operands.
///
/// Operands: the result, the matrix, and the weights. Half types take those as (k, columns), in
/// their own type or in a wider one that they are exact in. Codes are bytes of (columns, blocks,
/// bytes), and are followed by scales of (columns, blocks) and optionally zero points like those.
class CpuNarrowMatMulKernel final : public CpuKernel {
 public:
  CpuNarrowMatMulKernel(const std::vector<TensorInfo>& infos, ukernels::NarrowType type,
                        const FusedProgram* fused);

  MemoryRequirements workspace() const override;
  void prepare(ITensorPack& tensors) const override;
  std::string packing() const override;
  std::optional<size_t> replaced_operand() const override { return kWeights; }
  void unpack(const std::byte* prepared, std::byte* origin) const override;
  std::string describe() const override;
  const char* name() const override { return "CpuNarrowMatMulKernel"; }

 private:
  enum { kOut, kA, kWeights, kScales, kZeroPoints };
  class Loop;

  bool has_codes() const { return operands().size() > kScales; }
  /// Copies an operand into the packed form, or the weights out of it.
  void transfer(size_t operand, std::byte* origin, std::byte* packed, bool packs) const;
  void compute(const KernelCall& call) const override;

  ukernels::NarrowType type_;
  const ukernels::NarrowTable& table_;
  GemmMethod method_;
  std::optional<Epilogue> epilogue_;
  int64_t rows_;
  int64_t cols_;
  /// Of a whole panel, without its address.
  ukernels::NarrowPanel panel_{};
  int64_t header_bytes_ = 0;
  int64_t block_bytes_ = 0;
};

}  // namespace lanewise
