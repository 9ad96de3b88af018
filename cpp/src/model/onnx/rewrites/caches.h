#pragma once

#include "model/ir/network.h"

namespace lanewise::onnx {

/// A decoder's cache of keys and values is longer at each token. This moves the nodes whose shapes
/// follow that length into functions: one for the mask, and one that the layers' attention shares.
/// The rest of the network then keeps its plans. It comes last, since other passes know no calls.
///
/// A wrong guess here costs only time, as every plan is still looked up by its shapes.
void isolate_caches(model::Network& network);

}  // namespace lanewise::onnx
