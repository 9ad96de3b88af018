#pragma once

#include "jit/ir/target.h"

namespace lanewise::jit {

// An encoder runs on any machine, so one machine can test them all.
extern const Target kAvx2Target;
extern const Target kAvx512Target;
extern const Target kNeonTarget;

}  // namespace lanewise::jit
