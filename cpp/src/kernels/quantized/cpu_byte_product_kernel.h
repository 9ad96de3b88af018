#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/conv/cpu_conv_kernel.h"

namespace lanewise {

/// Of 8-bit codes. They broadcast against those, and are the same along the axis that is summed.
struct ByteZeroPoints {
  bool are_known() const { return !values.empty(); }

  TensorShape shape = {};
  /// Dense. If there are none, they are an operand, of the codes' type.
  std::vector<int16_t> values = {0};
};

struct ByteProductOptions {
  /// Without it, the product is `numpy.matmul`'s, of tensors with at least two axes.
  std::optional<ConvOptions> conv;
  ByteZeroPoints x_zero_points;
  ByteZeroPoints weight_zero_points;
};

/// A matmul or a convolution of 8-bit codes less their zero points, exact in int32.
///
/// It gathers the codes into 32-bit words, and has the usual kernel multiply those. A word holds
/// four bytes if the processor sums their products and the weights are symmetric, and else two
/// int16. Operands: the result, x, the weights, and those zero points that are not known. The
/// caller has checked their types and shapes, and the result is not empty. Constant weights are
/// packed once.
class CpuByteProductKernel final : public CpuKernel {
 public:
  /// Sums of more products may wrap.
  static constexpr int64_t kMostExactTerms = INT32_MAX / (255 * 255);

  CpuByteProductKernel(const std::vector<TensorInfo>& infos, ByteProductOptions options,
                       const FusedProgram* fused);

  MemoryRequirements workspace() const override;
  void prepare(ITensorPack& tensors) const override;
  std::string packing() const override;
  std::string describe() const override;
  const char* name() const override { return "CpuByteProductKernel"; }

 private:
  enum { kOut, kX, kWeights };

  /// How an input becomes words.
  struct Staging {
    /// Of the codes, with the summed axis last, and split into groups before that.
    TensorShape shape;
    Strides strides;
    Strides zero_strides;
    /// What is written, dense but for padding after each group.
    TensorInfo elements;
    /// The same memory as the inner kernel sees it.
    TensorInfo words;
    size_t bytes;
  };

  void choose_words();
  Staging staging_for(size_t operand, size_t summed_axis, int64_t groups, DataType element) const;
  bool can_read_x_in_place(size_t summed_axis, int64_t groups) const;
  void configure_inner(const FusedProgram* fused);

  void compute(const KernelCall& call) const override;
  void stage(size_t operand, const KernelCall& call, std::byte* to) const;
  /// Also sums the words of each output channel.
  void stage_weights(const KernelCall& call, std::byte* to, int32_t* sums) const;
  int32_t zero_point_of_x(const KernelCall& call) const;
  size_t sums_bytes() const {
    return round_up(channels_ * int64_t{sizeof(int32_t)}, kCacheLineBytes);
  }

  ByteProductOptions options_;
  /// Four bytes, two int16, or none: depthwise sums are exact in float32.
  GemmWords words_ = GemmWords::kNone;
  /// What is subtracted from the codes of x to give the bytes of a word of four.
  int16_t x_shift_ = 0;
  Staging x_;
  Staging weights_;
  bool stages_x_ = true;
  /// Whether the sums are corrected for what is left of the zero point of x.
  bool corrects_ = false;
  bool packs_ = false;
  int64_t channels_ = 0;
  size_t fused_count_ = 0;
  std::unique_ptr<CpuKernel> inner_;
};

}  // namespace lanewise
