#pragma once

// The loop around every elementwise instruction.

#include "simd/row.h"
#include "simd/tail.h"
#include "ukernels/loop.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

/// Walks an input of T, `Step` elements at a time. A splat stands still on a filled buffer, so one
/// loop serves every mix of arrays and scalars.
template <class T, int Step>
class Cursor {
 public:
  LANEWISE_INLINE Cursor(const Span& span, size_t input, PaddedStep& buffer)
      : at_(span.inputs[input]) {
    if ((span.splats >> input & 1) == 0) return;
    const Vec<T> value = load_scalar<T>(at_);
    for (size_t at = 0; at < Step * sizeof(T); at += kVectorBytes) store(buffer.bytes + at, value);
    at_ = buffer.bytes;
    stride_ = 0;
  }

  LANEWISE_INLINE const std::byte* data() const { return at_; }
  LANEWISE_INLINE Vec<T> operator[](int part) const { return load<T>(at_ + (part * kVectorBytes)); }
  LANEWISE_INLINE void advance() { at_ += stride_; }

 private:
  const std::byte* at_;
  int64_t stride_ = Step * sizeof(T);
};

/// The elements in a step, and the size of each operand's; 0 for an input that is not there.
struct StepShape {
  int step;
  int out_size;
  int input_sizes[kMaxArity];
};

__attribute__((noinline)) void run_tail(Loop loop, const StepShape& shape, const Span& span,
                                        int64_t done) {
  // It is cheapest to do some elements twice, unless their inputs have been overwritten.
  const int64_t moved_back = span.count - shape.step;
  bool can_move_back = done > 0;
  for (size_t i = 0; i < kMaxArity && shape.input_sizes[i] != 0; ++i) {
    can_move_back = can_move_back && span.inputs[i] != span.out;
  }
  if (can_move_back) {
    Span last{span.out + (moved_back * shape.out_size), {}, shape.step, span.splats};
    for (size_t i = 0; i < kMaxArity && shape.input_sizes[i] != 0; ++i) {
      const bool is_splat = (span.splats >> i & 1) != 0;
      last.inputs[i] = span.inputs[i] + (is_splat ? 0 : moved_back * shape.input_sizes[i]);
    }
    return loop(last);
  }

  const int64_t count = span.count - done;
  PaddedStep inputs[kMaxArity];
  PaddedStep result;
  Span padded{result.bytes, {}, shape.step, span.splats};
  for (size_t i = 0; i < kMaxArity && shape.input_sizes[i] != 0; ++i) {
    const int64_t size = shape.input_sizes[i];
    const bool is_splat = (span.splats >> i & 1) != 0;
    if (!is_splat) inputs[i].fill(span.inputs[i] + (done * size), count * size, shape.step * size);
    padded.inputs[i] = is_splat ? span.inputs[i] : inputs[i].bytes;
  }
  loop(padded);
  result.drain(span.out + (done * shape.out_size), count * shape.out_size);
}

/// Stores `Body::step(part, cursors...)`, a vector of `Out`, for each of the `Parts` parts of each
/// step.
template <class Body, int Parts, class Out, class... Inputs>
struct SpanLoop {
  static constexpr int kStep = Parts * Vec<Out>::kLanes;

  static void run(const Span& span) {
    static constexpr StepShape kShape{kStep, sizeof(Out), {sizeof(Inputs)...}};
    const int64_t whole = span.count & -int64_t{kStep};
    run_steps(span, whole, std::index_sequence_for<Inputs...>());
    if (whole < span.count) run_tail(run, kShape, span, whole);
  }

 private:
  template <size_t... Index>
  static LANEWISE_INLINE void run_steps(const Span& span, int64_t count,
                                        std::index_sequence<Index...> /*inputs*/) {
    PaddedStep splats[sizeof...(Inputs)];
    walk(span.out, span.out + (count * sizeof(Out)),
         kIsX86 && span.is_streaming && is_aligned(span.out, kCacheLineBytes),
         Cursor<Inputs, kStep>(span, Index, splats[Index])...);
  }

  static LANEWISE_INLINE void walk(std::byte* out, const std::byte* end, bool streams,
                                   Cursor<Inputs, kStep>... cursors) {
    for (; out != end; out += Parts * kVectorBytes) {
      Vec<Out> results[Parts];
#pragma GCC unroll 4
      for (int part = 0; part < Parts; ++part)
        results[part] = as<Out>(Body::step(part, cursors...));
      if (__builtin_expect(streams, 0)) {
        for (int part = 0; part < Parts; ++part)
          store_streaming(out + (part * kVectorBytes), results[part]);
      } else {
        for (int part = 0; part < Parts; ++part) store(out + (part * kVectorBytes), results[part]);
      }
      (cursors.advance(), ...);
    }
  }
};

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
