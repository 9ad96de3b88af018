#pragma once

#include <memory>

#include "registry/node.h"

namespace lanewise {

/// A user's kernel, for a host that may set any tensors on it. It gets only tensors that its shape
/// rule accepts, in the layout that it asks for, and the attributes that the rule adds.
std::unique_ptr<Kernel> make_checked_kernel(Node node, IRuntimeContext* context);

}  // namespace lanewise
