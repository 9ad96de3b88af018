#pragma once

#include <cstdint>

#include "model/ir/network.h"
#include "registry/fingerprint.h"

namespace lanewise::model {

/// What a node does, apart from the values that it reads and makes.
inline void add_operator(Fingerprint& key, const ModelNode& node) {
  key.add_number(reinterpret_cast<uintptr_t>(node.lower));
  key.add_text(node.type());
  key.add_number(node.opset);
  key.add(node.primitive->attrs());
}

}  // namespace lanewise::model
