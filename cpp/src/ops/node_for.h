#pragma once

#include "ir/node.h"

namespace lanewise {

/// The node of any primitive, a DoSignaturePrimitive included.
Node node_for(const Primitive& primitive);

}  // namespace lanewise
