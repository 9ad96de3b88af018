#pragma once

#include "call.h"

namespace lanewise::fuzz {

/// Each returns whether the call ran, and its results were compared with the reference.

/// What inference accepts, runs; what it refuses, running refuses; knowing less refuses no more.
bool check_primitive(Choices& choices, const Call& call);

/// For a call of AddMulAdd, Select, Where or Reshape: `validate`, `configure`, windows and packs.
bool check_kernel(Choices& choices, Call call);

}  // namespace lanewise::fuzz
