#pragma once

#include "kernels/elementwise/program.h"
#include "lanewise/activation_layer_info.h"
#include "lanewise/tensor_info.h"

namespace lanewise::detail {

/// AddMulAdd with any activation, over the operands of an AddMulAddBlock.
class AddMulAddProgram : public Program {
 public:
  /// `sum` is null if there is none.
  AddMulAddProgram(Isa target, const ITensorInfo& x1, const ITensorInfo& x2, const ITensorInfo* sum,
                   const ITensorInfo& out, const ActivationLayerInfo& activation);
};

}  // namespace lanewise::detail
