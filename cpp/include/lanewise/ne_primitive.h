#pragma once

#include <memory>
#include <vector>

#include "lanewise/export.h"
#include "lanewise/function.h"
#include "lanewise/itensor.h"
#include "lanewise/kernel.h"
#include "lanewise/primitive.h"
#include "lanewise/status.h"

namespace lanewise {

/// A function for any primitive, built in or registered.
class LANEWISE_API NEPrimitive final : public IFunction {
 public:
  /// `ctx` must outlive the function; null means the default scheduler.
  explicit NEPrimitive(IRuntimeContext* ctx = nullptr) : ctx_(ctx) {}

  /// Takes a copy of the primitive and fills in outputs that are not initialised, or throws Error
  /// where `validate` fails. An output whose shape depends on values must be initialised, and is
  /// checked once those are there. Tensors may be allocated later, and must outlive the function.
  void configure(const Primitive& primitive, const std::vector<const ITensor*>& inputs,
                 const std::vector<ITensor*>& outputs);
  static Status validate(const Primitive& primitive, const std::vector<const ITensorInfo*>& inputs,
                         const std::vector<const ITensorInfo*>& outputs);

  /// These throw Error if the function is not configured, or its tensors are not allocated.
  void prepare() override;
  void run() override;

 private:
  IRuntimeContext* ctx_;
  std::unique_ptr<Kernel> kernel_;
  bool is_prepared_ = false;
};

}  // namespace lanewise
