#pragma once

#include <cstddef>
#include <optional>

#include "core/internal.h"
#include "core/rules/elementwise_types.h"
#include "kernels/common/sharing.h"
#include "lanewise/convert_policy.h"
#include "lanewise/itensor.h"
#include "ukernels/cast/casts.h"
#include "ukernels/loop.h"

namespace lanewise {

/// The commonest elementwise call, which is one run of one loop: inputs of the type that the op
/// computes in, each a scalar or dense with one shape and one order of axes, and a new output.
/// Planning it as CpuElementwiseKernel does would take a small array longer than the arithmetic.
class LANEWISE_INTERNAL DenseOp {
 public:
  /// Nothing for any other call, and for one that is worth streaming.
  static std::optional<DenseOp> match(Op op, const OpTypes& types, const ITensor* const* inputs,
                                      size_t threads);
  static std::optional<DenseOp> match_cast(const ITensor& input, DataType type,
                                           ConvertPolicy policy, size_t threads);
  /// From and to float32, with one scale and zero point, which must outlive the call. The result
  /// of the first has the codes' storage type.
  static std::optional<DenseOp> match_quantize(const ITensor& input, DataType type,
                                               const QuantizationInfo& quantization,
                                               size_t threads);
  static std::optional<DenseOp> match_dequantize(const ITensor& codes, size_t threads);

  /// Dense, in the order of the inputs.
  TensorInfo result() const;
  const Sharing& sharing() const { return sharing_; }
  /// `out` is laid out as `result` says, and shares no bytes with the inputs.
  void set_output(std::byte* out) { span_.out = out; }
  void run_part(size_t part) const;

 private:
  static std::optional<DenseOp> match_sign_change(Op op, const ITensor& input, DataType type,
                                                  size_t threads);
  bool add_input(size_t index, const ITensor& input);
  bool add_parameters(DataType type, const QuantizationInfo& quantization);
  bool suits(size_t cost, DataType result, size_t threads);

  ukernels::Loop loop_ = nullptr;
  ukernels::Cast cast_ = nullptr;
  ukernels::Span span_{};
  const ITensorInfo* like_ = nullptr;  // The first input that is not a scalar.
  DataType result_type_ = DataType::UNKNOWN;
  bool is_c_order_ = true;
  Sharing sharing_;
};

}  // namespace lanewise
