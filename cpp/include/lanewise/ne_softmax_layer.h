#pragma once

#include <memory>
#include <vector>

#include "lanewise/export.h"
#include "lanewise/function.h"
#include "lanewise/ne_primitive.h"
#include "lanewise/status.h"
#include "lanewise/tensor.h"

namespace lanewise {

/// softmax(beta * x) along an axis, of a float tensor or one that is quantized per tensor. Types
/// narrower than float32 are computed in it.
class LANEWISE_API NESoftmaxLayer final : public IFunction {
 public:
  /// `ctx` must outlive the function; null means the default scheduler.
  explicit NESoftmaxLayer(IRuntimeContext* ctx = nullptr) : ctx_(ctx) {}
  NESoftmaxLayer(const NESoftmaxLayer&) = delete;
  NESoftmaxLayer& operator=(const NESoftmaxLayer&) = delete;
  NESoftmaxLayer(NESoftmaxLayer&&) noexcept = default;
  NESoftmaxLayer& operator=(NESoftmaxLayer&&) noexcept = default;
  ~NESoftmaxLayer() override = default;

  /// Fills in an output that is not initialised, or throws Error where `validate` fails. A
  /// quantized one that has no scale gets the one whose codes span 0 to 1. The output may be the
  /// input.
  void configure(const ITensor* input, ITensor* output, float beta = 1, int axis = -1);
  static Status validate(const ITensorInfo* input, const ITensorInfo* output, float beta = 1,
                         int axis = -1);

  /// These throw Error if the function is not configured, or its tensors are not allocated.
  void prepare() override;
  void run() override;

 private:
  /// What the steps point to, which stays in place when the function moves.
  struct Workspace {
    Tensor beta;
    Tensor reals;
  };

  IRuntimeContext* ctx_;
  std::unique_ptr<Workspace> workspace_;
  std::vector<NEPrimitive> steps_;
};

}  // namespace lanewise
