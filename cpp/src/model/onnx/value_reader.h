#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "model/onnx/lacks.h"
#include "model/onnx/limits.h"
#include "model/onnx/tensors.h"

namespace lanewise::onnx {

/// Reads tensors and attributes. For one of a type that we lack, it notes that and gives null.
class ValueReader {
 public:
  ValueReader(ModelFiles& files, Limits& limits, Lacks& lacks)
      : files_(files), limits_(limits), lacks_(lacks) {}

  model::ConstantPtr tensor(const Message& message, const std::function<std::string()>& where);
  /// Of a type that `read_tensor` takes.
  model::ConstantPtr tensor(const Message& message);
  ValuePtr attribute(std::string_view name, const Message& message, const model::ModelNode& node);
  /// The one attribute of a Constant node.
  model::ConstantPtr constant(std::string_view name, const Message& message,
                              const model::ModelNode& node);

 private:
  model::ConstantPtr tensor_in(const Message& attribute, const model::ModelNode& node);

  ModelFiles& files_;
  Limits& limits_;
  Lacks& lacks_;
  /// By their place in the file, so that a function's constants are read once for all its calls.
  std::unordered_map<const char*, model::ConstantPtr> constants_;
};

}  // namespace lanewise::onnx
