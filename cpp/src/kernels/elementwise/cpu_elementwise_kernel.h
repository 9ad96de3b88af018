#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include "core/internal.h"
#include "core/rules/elementwise_types.h"
#include "kernels/elementwise/program.h"
#include "kernels/elementwise/program_loop.h"
#include "lanewise/activation_layer_info.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// Runs an op, a cast or an activation over inputs that broadcast to one output.
///
/// Input i is in slot ACL_SRC + i, and the output in ACL_DST; it may be an input exactly. Each
/// `configure_*` throws Error for what it refuses, and fills in an output that is not initialised.
class LANEWISE_INTERNAL CpuElementwiseKernel final : public CpuKernel {
 public:
  CpuElementwiseKernel();
  CpuElementwiseKernel(const CpuElementwiseKernel&) = delete;
  CpuElementwiseKernel& operator=(const CpuElementwiseKernel&) = delete;
  ~CpuElementwiseKernel() override;

  /// `parameter` stands in for an activation's last input. A power of integers looks for negative
  /// exponents before it writes anything.
  void configure_op(Op op, const ITensorInfo* const* inputs, ITensorInfo* output,
                    std::optional<double> parameter = {});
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

  const char* name() const override { return "CpuElementwiseKernel"; }

 private:
  using Value = Program::Value;

  void begin(const char* op);
  Value add_input(const char* name, const ITensorInfo* info);
  std::pair<Value, Value> add_parameters(const QuantizationInfo& quantization);
  /// The shape that the inputs broadcast to.
  TensorShape result_shape() const;
  void fill_in_like_inputs(ITensorInfo* output) const;
  void end_activated(Value real, const ActivationLayerInfo& activation, ITensorInfo* output);
  void end(Value result, DataType type, ITensorInfo* output);

  void compute(const KernelCall& call) const override;
  /// Plans the loop of a call, and gives the size of each operand.
  void add_operands(const KernelCall& call, LoopPlan& plan, size_t* buffer_bytes) const;
  size_t loop_operand_count() const { return operands().size() + (channels_.empty() ? 0 : 2); }
  [[gnu::noinline]] void compute_anew(const KernelCall& call, const KernelCall& placed) const;

  // Until `end` declares them.
  const ITensorInfo* inputs_[kMaxArity];
  const char* input_names_[kMaxArity];
  size_t input_count_ = 0;

  bool is_copy_ = false;  // A cast that changes no bits.
  bool checks_exponents_ = false;
  /// If there is a scale and a zero point for each channel, they are two more operands of the loop.
  QuantizationInfo channels_;
  Program program_;
  // Both empty if the output is.
  std::optional<LoopPlan> plan_;
  std::optional<ProgramLoop> loop_;
};

}  // namespace lanewise
