#pragma once

#include "lanewise/status.h"

namespace lanewise {

/// Runs `work`, and returns the Error that it throws, if any.
template <class Work>
Status status_of(Work work) {
  try {
    work();
  } catch (const Error& error) {
    return error.status();
  }
  return {};
}

}  // namespace lanewise
