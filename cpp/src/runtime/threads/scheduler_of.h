#pragma once

#include "lanewise/scheduler.h"

namespace lanewise {

/// The context's scheduler, or the default one if there is no context or it has none.
inline IScheduler& scheduler_of(IRuntimeContext* context) {
  IScheduler* own = context != nullptr ? context->scheduler() : nullptr;
  return own != nullptr ? *own : default_scheduler();
}

}  // namespace lanewise
