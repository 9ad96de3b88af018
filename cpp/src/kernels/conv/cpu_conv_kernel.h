#pragma once

#include <optional>

#include "kernels/conv/winograd_conv.h"

namespace lanewise {

struct ConvOptions {
  SlidingOptions sliding = {};
  int64_t groups = 1;
  ActivationLayerInfo activation = {};
  /// Whether constant float32 weights may take Winograd's way, which loses a few bits.
  bool allows_winograd = false;
  /// The gradient of a convolution. Its weights have their input channels first.
  bool is_transposed = false;
  PerAxis<int64_t> output_padding{0};
  /// For int32 tensors of words, and what pads those of x. It is then not transposed.
  GemmWords words = GemmWords::kNone;
  int32_t padding_word = 0;
};

/// Cross-correlates an (N, C, *spatial) tensor with filters, and adds a bias for each. Slots:
/// ACL_SRC_0 to 2, and ACL_DST. Constant weights are packed once.
class CpuConvKernel final : public CpuKernel {
 public:
  // These throw Error for what is certainly wrong. A type of UNKNOWN is a missing bias.
  static DataType result_type(DataType x, DataType weight, DataType bias,
                              const ConvOptions& options);
  static ShapeOut result_shape(ShapeIn x, ShapeIn weight, ShapeIn bias, const ConvOptions& options,
                               SlidingAxes* axes = nullptr);

  /// An output that is not initialised follows the layout of `x`.
  void configure(const ITensorInfo* x, const ITensorInfo* weight, const ITensorInfo* bias,
                 ITensorInfo* output, const ConvOptions& options,
                 const FusedProgram* fused = nullptr);

  BorderSize border_size() const override { return halo_of(axes_); }
  MemoryRequirements workspace() const override;
  void prepare(ITensorPack& tensors) const override;
  std::string packing() const override;
  std::optional<size_t> replaced_operand() const override;
  void unpack(const std::byte* prepared, std::byte* origin) const override;
  std::string describe() const override;
  const char* name() const override { return "CpuConvKernel"; }

 private:
  enum { kOut, kX, kWeight, kBias };
  enum class Form {
    kDirect,
    kDepthwise,  ///< Each of a few filters of a group reads its one channel.
    kPlanes,     ///< Pointwise on contiguous planes: the filters times those.
  };

  void choose_form();
  Filters filters_of(const ITensorInfo& weight, std::byte* origin) const;
  /// Depthwise filters as they are packed: for each filter of a group and each tap, all the groups.
  Filters packed_by_tap(Filters filters, std::byte* memory) const;
  void compute(const KernelCall& call) const override;

  void convolve(const Windows& windows, const Filters& filters, const GemmMethod& method,
                const KernelCall& call, const Cost& share) const;
  void convolve_depthwise(const Windows& windows, const Filters& filters, const KernelCall& call,
                          const Cost& share) const;
  bool multiply_planes(const Windows& windows, const Filters& filters,
                       const KernelCall& call) const;
  void convolve_phases(const Windows& windows, const Filters& filters,
                       const KernelCall& call) const;
  /// The room that each tap of a transposed convolution has among the packed weights.
  int64_t tap_bytes() const;
  void pack_groups(const Filters& filters, const SlidingAxes& axes, const GemmMethod& method,
                   std::byte* to) const;

  ConvOptions options_;
  SlidingAxes axes_;
  Form form_ = Form::kDirect;
  std::array<size_t, 4> depth_axes_{};
  GemmMethod method_;
  std::optional<WinogradConv> winograd_;
  bool packs_ = false;
  std::optional<Epilogue> epilogue_;
};

}  // namespace lanewise
