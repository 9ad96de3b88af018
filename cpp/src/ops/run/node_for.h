#pragma once

#include <vector>

#include "lanewise/do_signature_primitive.h"
#include "registry/node.h"

namespace lanewise {

/// The node of any primitive, a DoSignaturePrimitive included.
Node node_for(const Primitive& primitive);

/// Whether its operator, or the one that it wraps, is registered with more than a shape rule.
LANEWISE_INTERNAL bool has_kernel(const Primitive& primitive);

/// What a wrapper's signature makes of these arguments, without their values.
std::vector<TensorDesc> signed_arguments(const DoSignaturePrimitive& wrapper,
                                         std::vector<TensorDesc> given);

}  // namespace lanewise
