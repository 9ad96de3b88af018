#pragma once

#include <cstddef>
#include <utility>

#include "core/internal.h"
#include "core/rules/elementwise_types.h"
#include "kernels/elementwise/program.h"
#include "lanewise/activation_layer_info.h"
#include "lanewise/icpp_kernel.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// Runs a Program over inputs that broadcast to one output.
///
/// Input i is in slot ACL_SRC + i, and the output in ACL_DST; it may be an input exactly. Each
/// `configure_*` throws Error for what it refuses, and fills in an output that is not initialised.
class LANEWISE_INTERNAL CpuElementwiseKernel final : public ICPPKernel {
 public:
  CpuElementwiseKernel() : program_(get_isa()) {}

  /// A power of integers needs a CpuExponentCheckKernel first.
  void configure_op(Op op, const ITensorInfo* const* inputs, ITensorInfo* output);
  /// Between any two numeric types.
  void configure_cast(const ITensorInfo* input, DataType type, ConvertPolicy policy,
                      ITensorInfo* output);
  /// From a numeric type to a quantized one, by way of float32.
  void configure_quantize(const ITensorInfo* input, DataType type,
                          const QuantizationInfo& quantization, ITensorInfo* output);
  /// From a quantized type to a float type, by way of float32.
  void configure_dequantize(const ITensorInfo* input, DataType type, ITensorInfo* output);
  /// These two take tensors of one type: float or quantized per tensor, or for a sum alone an
  /// integer type. An output that they fill in is in C order, and if quantized has its scale
  /// already.
  void configure_activation(const ITensorInfo* input, const ActivationLayerInfo& activation,
                            ITensorInfo* output);
  void configure_addition(const ITensorInfo* x1, const ITensorInfo* x2, ConvertPolicy policy,
                          const ActivationLayerInfo& activation, ITensorInfo* output);

  void run_op(ITensorPack& tensors, const Window& window, const ThreadInfo& info) override;
  size_t get_mws(const CPUInfo& platform, size_t thread_count) const override;
  const char* name() const override { return "CpuElementwiseKernel"; }

 private:
  struct Input {
    const char* name;
    TensorInfo info;
  };

  Program::Value add_input(const char* name, const ITensorInfo* info);
  /// Reads `parameters_` as the two operands after the inputs.
  std::pair<Program::Value, Program::Value> add_parameters(const QuantizationInfo& quantization);
  /// The shape that the inputs broadcast to.
  TensorShape result_shape() const;
  void fill_in_like_inputs(ITensorInfo* output) const;
  void finish_activated(Program::Value real, const ActivationLayerInfo& activation,
                        ITensorInfo* output);
  void finish(Program::Value result, DataType type, ITensorInfo* output);

  const char* op_ = "";
  Program program_;
  Input inputs_[kMaxArity];
  size_t input_count_ = 0;
  TensorInfo output_;
  QuantizationInfo parameters_;
  bool is_copy_ = false;  // A cast that changes no bits.
};

}  // namespace lanewise
