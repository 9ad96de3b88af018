#pragma once

#include <string>

#include "lanewise/model.h"
#include "model/ir/constants.h"
#include "model/onnx/files.h"
#include "model/onnx/wire.h"

namespace lanewise::onnx {

/// Of an element type's number. UNKNOWN for one that we lack.
DataType type_from(int64_t code);
/// ONNX's name for it, such as "float8e4m3fn".
std::string type_name(int64_t code);

/// Whether it is int4 or uint4.
bool has_nibbles(int64_t code);

/// From a TensorProto, whose type is one that we have, or has nibbles: those become int8.
model::ConstantPtr read_tensor(const Message& tensor, ModelFiles& files);

/// From a ValueInfoProto. `lacking` names its type if that is one that we lack.
ModelPort read_port(const Message& info, std::string& lacking);

}  // namespace lanewise::onnx
