#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/gemm/cpu_mat_mul_kernel.h"
#include "kernels/quantized/cpu_byte_product_kernel.h"

namespace lanewise {

/// A matmul or a convolution of 8-bit tensors: exact sums, and then the scales, a bias and an
/// activation in float32. Slots: ACL_SRC_0 to 2, and ACL_DST.
///
/// `x` has one scale, and the weights one or one for each output channel. A bias holds floats, or
/// int32 in units of the two scales' product. The output is quantized per tensor, or holds floats,
/// or in int32 the bare sums, which is all that integers without scales give. One that is not
/// initialised has the type of `x` if it has a scale, and else float32.
class CpuQuantizedProductKernel final : public CpuKernel {
 public:
  /// Whether a product of these types is for this kernel to run, or to refuse.
  static bool takes(DataType x, DataType weights, DataType result);
  /// Throws Error unless it runs them. A bias of type UNKNOWN is missing.
  static void check_types(const char* op, DataType x, DataType weights, DataType bias,
                          DataType result);

  void configure(const ITensorInfo* a, const ITensorInfo* b, const ITensorInfo* bias,
                 ITensorInfo* output, const MatMulOptions& options, const FusedProgram* fused);
  void configure(const ITensorInfo* x, const ITensorInfo* weights, const ITensorInfo* bias,
                 ITensorInfo* output, const ConvOptions& options, const FusedProgram* fused);

  MemoryRequirements workspace() const override;
  void prepare(ITensorPack& tensors) const override;
  std::string packing() const override;
  std::string describe() const override;
  const char* name() const override { return "CpuQuantizedProductKernel"; }

 private:
  enum { kOut, kX, kWeights, kBias };

  /// The product as the inner kernel sees it.
  struct Product {
    std::vector<TensorInfo> infos;
    ByteProductOptions options;
    ActivationLayerInfo activation;
    /// Of the weights as they were given.
    size_t channel_axis;
    int64_t depth;
    FusedProgram after;
  };

  void declare_all(const char* op, const ITensorInfo& x, const ITensorInfo& weights,
                   const ITensorInfo* bias, ITensorInfo* output, const TensorShape& shape,
                   const Strides& usual_strides);
  void configure_inner(Product& product);
  void compute(const KernelCall& call) const override;

  std::vector<float> scales_;
  /// Zero if the inner kernel stores its sums.
  size_t fused_count_ = 0;
  bool is_fused_ = false;
  std::unique_ptr<CpuKernel> inner_;
};

/// The kernel that suits the types of a matmul or a convolution.
template <class Plain, class Options>
std::unique_ptr<CpuKernel> configured_product(const ITensorInfo* x, const ITensorInfo* weights,
                                              const ITensorInfo* bias, ITensorInfo* output,
                                              const Options& options,
                                              const FusedProgram* fused = nullptr) {
  const bool has_codes =
      x != nullptr && weights != nullptr && output != nullptr &&
      CpuQuantizedProductKernel::takes(x->data_type(), weights->data_type(), output->data_type());
  return has_codes ? configured<CpuQuantizedProductKernel>(x, weights, bias, output, options, fused)
                   : configured<Plain>(x, weights, bias, output, options, fused);
}

}  // namespace lanewise
