#pragma once

#include <memory>
#include <vector>

#include "core/internal.h"
#include "registry/infer_cache.h"
#include "registry/operator.h"

namespace lanewise {

/// Primitive::Clone changes nothing, but is not const in the API that it follows.
inline PrimitivePtr clone_of(const Primitive& primitive) {
  return const_cast<Primitive&>(primitive).Clone();
}

/// One use of a primitive: a clone of it, bound to its operator. Later changes to the primitive or
/// to the registry do not reach it. Every function throws Error on failure.
class LANEWISE_INTERNAL Node {
 public:
  /// Looks the operator up in the registry, unless it is given.
  explicit Node(const Primitive& primitive, OperatorPtr op = nullptr);

  /// The same use, with a primitive of its own for another thread to work on.
  Node clone() const;

  const Operator& op() const { return *op_; }
  /// The clone, which has its operator's provider and PrimType.
  const PrimitivePtr& primitive() const { return primitive_; }

  /// The first try, through the cache. Only constant inputs keep their values. The attributes that
  /// the rule adds are applied to the clone, so a node is inferred once.
  InferredPtr infer(std::vector<TensorDesc> inputs);
  /// The second try, when every input has its value. Gives outputs of known shapes.
  InferredPtr infer_at_run_time(std::vector<TensorDesc> inputs, const Kernel& kernel);

  /// A kernel for the clone, not yet prepared.
  std::unique_ptr<Kernel> make_kernel(IRuntimeContext* context) const;

  /// Throws a failure, with the primitive's instance name if it has one.
  void check(const Status& status) const;

 private:
  InferredPtr ask_rule(std::vector<TensorDesc>& inputs, const Kernel* kernel) const;

  uint64_t generation_;
  OperatorPtr op_;
  PrimitivePtr primitive_;
};

/// Whether the rule knows every shape, so that no second try is needed.
LANEWISE_INTERNAL bool has_known_shapes(const Inferred& inferred);

}  // namespace lanewise
