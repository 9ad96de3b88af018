#pragma once

#include "model/ir/network.h"

namespace lanewise::model {

/// Replaces the nodes that depend on constants alone with their results. It leaves those whose
/// results are much larger than their inputs, and those that fail, which may never be run.
void fold_constants(Network& network, IRuntimeContext* context);

}  // namespace lanewise::model
