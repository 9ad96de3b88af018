#pragma once

// How an ONNX operator is written: a lowering, and a line in the table of its family's file.

#include <string_view>
#include <vector>

#include "core/rules/reduction_rules.h"
#include "core/rules/shape_rules.h"
#include "model/lower/node_context.h"

namespace lanewise::onnx {

using namespace model;  // NOLINT(google-build-using-namespace): lowerings are written in its words.

inline constexpr int64_t kOldestOpset = 7;
inline constexpr int64_t kNewestOpset = 29;

struct OnnxOp {
  enum Flag : unsigned {
    kWidens = 1,  ///< As ModelNode::widens.
    kRandom = 2,
  };

  /// With its domain and a dot before it, unless that is the default one.
  const char* name;
  /// Its inputs and outputs, as in "X W B? -> Y". A `?` marks one that may be absent, a `*` a last
  /// one that may repeat, and a `-` one that must be absent.
  const char* signature;
  /// All that it takes in any opset. "mode=a|b" limits the values, and "to:type" names a type.
  const char* attributes;
  Lowering lower;
  unsigned flags = 0;
  /// For an operator whose shape depends on data: a node of its own that runs first, on the same
  /// inputs. `lower` has its two outputs before those, and may read the elements of the second.
  Lowering prelude = nullptr;
};

using OnnxOps = std::vector<OnnxOp>;

OnnxOps attention_ops();
OnnxOps blocked_ops();
OnnxOps creation_ops();
OnnxOps detection_ops();
OnnxOps elementwise_ops();
OnnxOps indexing_ops();
OnnxOps microsoft_attention_ops();
OnnxOps normalization_ops();
OnnxOps product_ops();
OnnxOps quantized_ops();
OnnxOps recurrent_ops();
OnnxOps reduction_ops();
OnnxOps resize_ops();
OnnxOps shape_ops();
OnnxOps sliding_ops();

/// Null if we lack it.
const OnnxOp* find_op(std::string_view name);

}  // namespace lanewise::onnx
