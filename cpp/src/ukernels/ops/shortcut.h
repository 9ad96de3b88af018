#pragma once

// For loops that take a quicker way through most of a span, and leave the rest to a SpanLoop.

#include "ukernels/ops/span_loop.h"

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

/// For a step of `Bytes` in a loop too busy for the processor to run far ahead of it.
template <int Bytes>
LANEWISE_INLINE void prefetch_ahead(const std::byte* step) {
  constexpr int64_t kAhead = 1024;
  for (int line = 0; line < Bytes; line += kCacheLineBytes) prefetch(step, kAhead + line);
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
