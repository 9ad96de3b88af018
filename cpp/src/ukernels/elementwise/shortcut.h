#pragma once

// For loops that take a quicker way through most of a span, and leave the rest to a SpanLoop.

#include "ukernels/elementwise/span_loop.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

/// Runs `loop` on `count` elements from `first` on. Only the first input may be an array.
template <class Out, class Input>
LANEWISE_INLINE void run_part(Loop loop, Span span, int64_t first, int64_t count) {
  if (count == 0) return;
  span.out += first * sizeof(Out);
  span.inputs[0] += first * sizeof(Input);
  span.count = count;
  loop(span);
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
