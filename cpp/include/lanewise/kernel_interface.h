#pragma once

#include <vector>

#include "lanewise/export.h"
#include "lanewise/kernel.h"
#include "lanewise/primitive.h"
#include "lanewise/status.h"
#include "lanewise/tensor_desc.h"

namespace lanewise {

/// An operator's shape rule. Override either form of Infer.
///
/// One object serves every thread, and its answers are cached: it must depend on nothing but the
/// inputs and the primitive's attributes. It may refuse by a Status or by throwing Error.
class LANEWISE_API KernelInterface {
 public:
  virtual ~KernelInterface() = default;

  /// Adds a description of each output to `outputs`, which starts empty. Fails unless overridden.
  ///
  /// Where a shape depends on values that are not given, leave it unknown, or return
  /// ErrorCode::NOT_KNOWN_UNTIL_RUN_TIME. Before running, the runtime then asks once more.
  virtual Status Infer(std::vector<TensorDesc>* inputs, std::vector<TensorDesc>* outputs,
                       const Primitive* primitive);

  /// The form that the runtime calls; by default it calls the one above.
  ///
  /// `kernel` is null at first. On the second try it is the prepared kernel that is about to run,
  /// and every input has its value.
  virtual Status Infer(std::vector<TensorDesc>* inputs, std::vector<TensorDesc>* outputs,
                       const Primitive* primitive, const Kernel* kernel);
};

}  // namespace lanewise
