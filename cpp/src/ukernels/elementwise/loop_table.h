#pragma once

// Turns a functor into a loop for each type that its op computes in.
//
// A functor has `static apply(V...)`, which gives a vector or a mask. Bools reach it as bytes of 0
// or 1, and any non-zero result is true.

#include "simd/elements.h"
#include "ukernels/elementwise/functor.h"
#include "ukernels/elementwise/span_loop.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <class Functor, class T>
struct Apply {
  using Lane = BitsOf<T>;

  template <class... Cursors>
  static LANEWISE_INLINE auto step(int part, const Cursors&... inputs) {
    if constexpr (kIs<T, Bool>) {
      const auto result = Functor::apply(fast_min(inputs[part], Vec<Lane>(1))...);
      if constexpr (kIs<decltype(result), const Vec<Lane>>) return fast_min(result, Vec<Lane>(1));
      if constexpr (!kIs<decltype(result), const Vec<Lane>>) return result;
    } else {
      return Functor::apply(inputs[part]...);
    }
  }
};

/// One vector of bools, from as many vectors of the inputs as that takes.
template <class Functor, class T>
struct Test {
  template <class... Cursors>
  static LANEWISE_INLINE Vec<int8_t> step(int part, const Cursors&... inputs) {
    return flags<1>(part, inputs...) & 1;
  }

 private:
  /// Lanes of 0 or -1, which a saturating pack keeps as they are.
  template <size_t Size, class... Cursors>
  static LANEWISE_INLINE Vec<Signed<Size>> flags(int part, const Cursors&... inputs) {
    using Flag = Signed<Size>;
    if constexpr (Size == sizeof(T)) {
      return keep_if(Apply<Functor, T>::step(part, inputs...), Vec<Flag>(-1));
    } else {
      const auto low = flags<2 * Size>(2 * part, inputs...);
      const auto high = flags<2 * Size>((2 * part) + 1, inputs...);
      if constexpr (Size == 4) return pack_wrapped<Flag>(low, high);
      if constexpr (Size < 4) return pack_saturated<Flag>(low, high);
    }
  }
};

template <bool Answer>
void answer_all(const Span& span) {
  std::memset(span.out, Answer ? 1 : 0, span.count);
}

template <class T, size_t>
using Repeat = T;

template <class Functor, Op Which, class T, size_t... Input>
constexpr Loop loop_for(std::index_sequence<Input...> /*inputs*/) {
  using Lane = BitsOf<T>;
  if constexpr (std::is_integral_v<Lane> && std::is_base_of_v<TestOfFloats<false>, Functor>) {
    return answer_all<false>;
  } else if constexpr (std::is_integral_v<Lane> && std::is_base_of_v<TestOfFloats<true>, Functor>) {
    return answer_all<true>;
  } else if constexpr (info_of(Which).gives_bool()) {
    return SpanLoop < Test<Functor, T>, sizeof(T) < 8 ? 2 : 1, uint8_t,
           Repeat<Lane, Input>... > ::run;
  } else {
    // Two vectors a step halve a cheap op's overhead, and overlap an expensive one's latencies.
    return SpanLoop<Apply<Functor, T>, 2, Lane, Repeat<Lane, Input>...>::run;
  }
}

template <class Functor, Op Which, size_t Slot = 1>
constexpr void add_loops(LoopTable& table) {
  if constexpr (Slot < kNumericTypeSlots) {
    constexpr auto kType = static_cast<DataType>(Slot);
    if constexpr (computes_in(info_of(Which).rule, kType)) {
      table.loops[static_cast<size_t>(Which)][Slot] = loop_for<Functor, Which, ElementOf<kType>>(
          std::make_index_sequence<info_of(Which).arity>());
    }
    add_loops<Functor, Which, Slot + 1>(table);
  }
}

#define LANEWISE_ADD_LOOPS(functor, name, arity, rule) add_loops<functor, Op::k##functor>(table);

/// The LoopTable of one of the lists in core/rules/elementwise_ops.h.
#define LANEWISE_LOOP_TABLE(LIST) \
  [] {                            \
    LoopTable table{};            \
    LIST(LANEWISE_ADD_LOOPS)      \
    return table;                 \
  }()

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
