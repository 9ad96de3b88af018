#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#include "core/errors.h"

namespace lanewise::fuzz {

/// With LANEWISE_FUZZ_TRACE set, prints a line of what an input does.
template <class... Parts>
void trace(const Parts&... parts) {
  static const bool is_on = std::getenv("LANEWISE_FUZZ_TRACE") != nullptr;
  if (is_on) std::fprintf(stderr, "%s\n", (text_of(parts) + ...).c_str());
}

/// Ends the process, which libFuzzer records as a finding.
template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  std::fprintf(stderr, "FAULT: %s\n", (text_of(parts) + ...).c_str());
  std::abort();
}

template <class... Parts>
void require(bool holds, const Parts&... parts) {
  if (!holds) fail(parts...);
}

/// The Error that `work` throws, or success. Any other exception is a finding.
template <class Work>
Status outcome_of(Work work) {
  try {
    work();
  } catch (const Error& error) {
    require(error.what()[0] == '[', "a message that names no function: ", error.what());
    return error.status();
  }
  return {};
}

}  // namespace lanewise::fuzz
