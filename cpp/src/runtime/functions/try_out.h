#pragma once

#include "core/status_of.h"
#include "lanewise/tensor_info.h"

namespace lanewise {

/// What `configure(output)` would say, of a copy of an output.
template <class Configure>
Status try_out(const ITensorInfo* output, Configure configure) {
  TensorInfo copy = output != nullptr ? TensorInfo(*output) : TensorInfo();
  return status_of([&] { configure(output != nullptr ? &copy : nullptr); });
}

}  // namespace lanewise
