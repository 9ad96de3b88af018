#pragma once

// What happens to the totals in a GroupState between passes.

#include "ukernels/normalize/rescale.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <class P>
void merge(const GroupState& state, const std::byte* other) {
  using T = typename P::Lane;
  const GroupState others{const_cast<std::byte*>(other), state.pitch, state.groups};
  for (int64_t group = 0; group < state.groups; group += Vec<T>::kLanes) {
    add_to_totals<P>(Slot<T>(state, group), totals_in<P>(Slot<T>(others, group)), false);
  }
}

template <class P, bool IsRescaled = false>
void finalize(const GroupState& given_state, int64_t count, double epsilon) {
  using T = typename P::Lane;
  const GroupState state = given_state;
  const Vec<T> epsilons = scaled_epsilon<T>(epsilon);
  for (int64_t group = 0; group < state.groups; group += Vec<T>::kLanes) {
    const Slot<T> slot(state, group);
    Statistics<T> statistics = slot.statistics();
    P::finalize(statistics, totals_in<P>(slot).vectors, static_cast<T>(count),
                IsRescaled ? scaled_epsilons(epsilon, statistics.factor) : epsilons);
    slot.save(statistics);
  }
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
