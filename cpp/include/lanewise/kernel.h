#pragma once

#include <utility>
#include <vector>

#include "lanewise/export.h"
#include "lanewise/itensor.h"
#include "lanewise/primitive.h"
#include "lanewise/scheduler.h"
#include "lanewise/status.h"

namespace lanewise {

/// What runs one primitive on its tensors. Derive from it to add an operator.
///
/// Whoever runs a kernel sets its inputs and calls Prepare once; sets its outputs and calls ReSize,
/// and again whenever a shape or a stride changes; then calls Execute any number of times. One
/// thread uses a kernel at a time.
class LANEWISE_API Kernel {
 public:
  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  /// Work that no shape affects, such as reading attributes. There may be no outputs yet.
  virtual Status Prepare() { return {}; }
  /// Work that depends on shapes, such as configuring an ICPPKernel.
  virtual Status ReSize() { return {}; }
  virtual Status Execute() = 0;

  /// False, the default, asks for tensors that are dense, in C order and aligned to their elements,
  /// with outputs that share no bytes with inputs. Lanewise copies those that are not.
  virtual bool accepts_any_layout() const { return false; }

  /// The tensors are borrowed.
  void set_inputs(std::vector<const ITensor*> inputs) { inputs_ = std::move(inputs); }
  void set_outputs(std::vector<ITensor*> outputs) { outputs_ = std::move(outputs); }
  const std::vector<const ITensor*>& inputs() const { return inputs_; }
  const std::vector<ITensor*>& outputs() const { return outputs_; }

  /// Set by `create_kernel`. A null context means the default scheduler.
  void set_primitive(PrimitivePtr primitive) { primitive_ = std::move(primitive); }
  void set_context(IRuntimeContext* context) { context_ = context; }
  const PrimitivePtr& primitive() const { return primitive_; }
  IRuntimeContext* context() const { return context_; }
  /// The threads to use: the context's, or the default ones.
  IScheduler& scheduler() const;

 private:
  std::vector<const ITensor*> inputs_;
  std::vector<ITensor*> outputs_;
  PrimitivePtr primitive_;
  IRuntimeContext* context_ = nullptr;
};

}  // namespace lanewise
