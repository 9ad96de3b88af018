#pragma once

// The checks that every kernel makes, in `validate` and again on the tensors of each run.

#include <cstddef>
#include <string_view>

#include "core/internal.h"
#include "core/tensor/loop_plan.h"
#include "lanewise/activation_layer_info.h"
#include "lanewise/status.h"
#include "lanewise/tensor_info.h"
#include "lanewise/tensor_pack.h"

namespace lanewise {

/// Leaves a missing tensor for the checks to report by name.
inline ITensorInfo* info_of(const ITensor* tensor) {
  return tensor != nullptr ? tensor->info() : nullptr;
}

/// An input is there and initialised, and has a sound quantization if its type needs one.
Status check_input(std::string_view op, std::string_view name, const ITensorInfo* info);

/// An output is there, and either is not initialised, or has this shape and the element type of
/// `like`, and does not overlap itself.
LANEWISE_INTERNAL Status check_output(std::string_view op, std::string_view name,
                                      const ITensorInfo* info, const TensorShape& shape,
                                      const ITensorInfo& like);

/// The same type, with elements of the same size.
Status check_same_type(std::string_view op, std::string_view name, const ITensorInfo& info,
                       const ITensorInfo& like);

/// If the type is quantized, the quantization is `expected`. An output that is not initialised may
/// have none yet.
Status check_same_quantization(std::string_view op, std::string_view name, const ITensorInfo& info,
                               DataType type, const QuantizationInfo& expected);

/// If the type is quantized, the tensor has one sound scale. It need not be initialised yet.
Status check_per_tensor(std::string_view op, std::string_view name, const ITensorInfo& info,
                        DataType type);

/// The elements stand for real numbers: they are floats, or quantized per tensor.
Status check_real(std::string_view op, std::string_view name, const ITensorInfo& info);

/// The function is known, and its parameters suit it and the type that it is computed in.
Status check_activation(const char* op, const ActivationLayerInfo& activation,
                        DataType computed_in);

/// Makes an output that is not initialised dense, with the element type of `like` and, unless it
/// has its own, that quantization too.
void fill_in_output(ITensorInfo& info, const TensorShape& shape, const ITensorInfo& like);

/// The `get_mws` of a kernel that is bound by moving this many bytes for each iteration.
size_t iterations_worth_a_thread(size_t bytes_per_iteration);

/// Takes a kernel's tensors from a pack, inputs first. Throws Error for one that is missing, not
/// allocated, different from what was configured in anything but its strides, or in the way.
class PackReader {
 public:
  /// Whether an output may be this input exactly.
  enum class InPlace { kAllowed, kRefused };

  PackReader(std::string_view op, const ITensorPack& pack) : op_(op), pack_(pack) {}

  const ITensor& input(int slot, const char* name, const ITensorInfo& configured,
                       InPlace in_place = InPlace::kAllowed);
  const ITensor& output(int slot, const char* name, const ITensorInfo& configured);

 private:
  struct Taken {
    const ITensor* tensor;
    const char* name;
    InPlace in_place;
  };

  std::string_view op_;
  const ITensorPack& pack_;
  Taken taken_[LoopPlan::kMaxOperands];
  size_t count_ = 0;
};

}  // namespace lanewise
