#pragma once

#include <optional>
#include <string>

#include "core/rules/shape_rules.h"
#include "kernels/gemm/matrix_product.h"
#include "lanewise/icpu_kernel.h"

namespace lanewise {

struct MatMulOptions {
  /// An input as it is multiplied.
  TensorInfo left_of(const ITensorInfo& a) const;
  TensorInfo right_of(const ITensorInfo& b) const;

  /// Of the result. By default, that to which the inputs promote.
  DataType type = DataType::UNKNOWN;
  /// Whether the last two axes of an input change places.
  bool transposes_a = false;
  bool transposes_b = false;
  /// Whether all the axes of `a` but its first count as one.
  bool flattens_a = false;
  ActivationLayerInfo activation = {};
  GemmWords words = GemmWords::kNone;
};

/// `numpy.matmul`, and then optionally a bias for each column and an activation. Slots: ACL_SRC_0
/// to 2, and ACL_DST. A constant `b` of two axes is packed once.
class CpuMatMulKernel final : public ICpuKernel<CpuMatMulKernel> {
 public:
  struct Selector {
    DataType type;
    Isa isa;
    GemmWords words = GemmWords::kNone;
    int64_t depth = 0;
  };
  struct Tile {
    bool is_selected(const Selector& selector) const;

    DataType type;
    Isa isa;
    const ukernels::GemmKernels* ukernel;
    GemmWords words = GemmWords::kNone;
    bool needs_amx = false;
  };
  static const std::vector<Tile>& get_available_kernels();

  /// These throw Error for what is certainly wrong.
  static DataType result_type(DataType a, DataType b, DataType wanted);
  static ShapeOut result_shape(ShapeIn a, ShapeIn b);

  void configure(const ITensorInfo* a, const ITensorInfo* b, const ITensorInfo* bias,
                 ITensorInfo* output, const MatMulOptions& options = {},
                 const FusedProgram* fused = nullptr);

  MemoryRequirements workspace() const override;
  void prepare(ITensorPack& tensors) const override;
  std::string packing() const override;
  std::optional<size_t> replaced_operand() const override;
  void unpack(const std::byte* prepared, std::byte* origin) const override;
  std::string describe() const override;
  const char* name() const override { return "CpuMatMulKernel"; }

 private:
  enum { kOut, kA, kB, kBias };

  GemmRight right_of(const ITensorInfo& info, std::byte* origin) const;
  MatrixProduct product_of(const KernelCall& call) const;
  void compute(const KernelCall& call) const override;

  MatMulOptions options_;
  std::optional<Epilogue> epilogue_;
  /// That of a call as configured, without its addresses.
  MatrixProduct planned_;
  GemmMethod method_;
  bool is_fused_ = false;
  /// Whether it computes the transpose, since the output's columns are contiguous.
  bool is_transposed_ = false;
  bool packs_ = false;
};

}  // namespace lanewise
