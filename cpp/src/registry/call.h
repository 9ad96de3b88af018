#pragma once

#include <list>
#include <memory>
#include <vector>

#include "core/internal.h"
#include "lanewise/tensor.h"
#include "registry/node.h"

namespace lanewise {

/// One run of a node, in two halves, between which the caller finds memory for the outputs.
/// Throws Error on failure.
class LANEWISE_INTERNAL Call {
 public:
  /// Infers the outputs, unless the node has done so, and prepares a kernel. Every input has its
  /// value.
  Call(Node node, std::vector<TensorDesc> inputs, IRuntimeContext* context,
       InferredPtr inferred = nullptr);

  const Node& node() const { return node_; }
  /// Their shapes are known.
  const std::vector<TensorDesc>& outputs() const { return inferred_->outputs; }

  /// Whose memory the outputs are. Ours may hold an earlier result, so it is cleared for a user's
  /// kernel, which may fill only part of it.
  enum class Memory { kOurs, kCallers };

  /// Checks the outputs, and computes them.
  void run(const std::vector<ITensor*>& outputs, Memory memory = Memory::kOurs);

 private:
  /// As the kernel may have them.
  std::vector<ITensor*> outputs_for_kernel(const std::vector<ITensor*>& outputs, Memory memory);

  Node node_;
  InferredPtr inferred_;
  std::list<Tensor> dense_copies_;
  std::unique_ptr<Kernel> kernel_;
};

/// Descriptions with these tensors as their values. Throws Error for one that is not allocated.
std::vector<TensorDesc> constants_from(const std::string& op,
                                       const std::vector<const ITensor*>& tensors);

}  // namespace lanewise
