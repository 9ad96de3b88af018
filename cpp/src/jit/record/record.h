#pragma once

#include "jit/ir/trace.h"
#include "jit/record/formula.h"

namespace lanewise::jit {

/// One step of a formula, for a target of this machine's architecture.
Trace record(const Formula& formula, const Target& target);

}  // namespace lanewise::jit
