#pragma once

#include "model/ir/description.h"
#include "model/onnx/files.h"

namespace lanewise::onnx {

/// Throws Error for a file that is not a valid model, or is past a limit.
model::Description import_model(ModelFiles& files);

}  // namespace lanewise::onnx
