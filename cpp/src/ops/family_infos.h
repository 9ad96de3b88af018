#pragma once

// What a built-in primitive asks for, once it has been inferred. Each reader gives nothing for a
// primitive of another family.

#include <optional>

#include "core/rules/elementwise_ops.h"
#include "core/rules/normalization_rules.h"
#include "core/rules/reduction_rules.h"
#include "lanewise/activation_layer_info.h"
#include "ops/attributes.h"

namespace lanewise {

struct ElementwiseInfo {
  Op op;
  /// The op's last argument, if that is an attribute.
  std::optional<double> parameter;
};

std::optional<ElementwiseInfo> elementwise_of(const Attributes& attributes, DataType result);
std::optional<ReductionInfo> reduction_of(const Attributes& attributes);
std::optional<NormalizationInfo> normalization_of(const Attributes& attributes);

/// AddMulAdd's, from a name or a sequence of a name and its parameters: "relu", ("clip", -1, 1).
ActivationLayerInfo activation_of(const Attributes& attributes);

}  // namespace lanewise
