#include "ukernels/normalize.h"

#include "ukernels/normalize/columns.h"
#include "ukernels/normalize/overlapped.h"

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

template <class P>
void settle(const GroupState& given_state, int64_t count, double epsilon) {
  using T = typename P::Lane;
  const GroupState state = given_state;
  for (int64_t group = 0; group < state.groups; group += Vec<T>::kLanes) {
    const Slot<T> slot(state, group);
    Statistics<T> statistics = slot.statistics();
    P::settle(statistics, totals_in<P>(slot).vectors, static_cast<T>(count),
              static_cast<T>(epsilon));
    slot.save(statistics);
  }
}

template <class P>
constexpr GroupPass gathering() {
  return {{sweep_rows<P>, sweep_columns<P>}, merge<P>, settle<P>, P::kWrites};
}

template <class P>
constexpr GroupPass writing() {
  return {{sweep_rows<P>, sweep_columns<P>}, nullptr, nullptr, true};
}

constexpr GroupPass overlapped(GroupPass::Sweep rows) {
  return {{rows, nullptr}, nullptr, nullptr, true};
}

template <class T>
constexpr NormalizeTable::Passes passes() {
  return {Vec<T>::kLanes,
          {
              gathering<Max<T>>(),
              gathering<Exp<T, true>>(),
              gathering<Exp<T, false>>(),
              gathering<LogExpSum<T>>(),
              gathering<Mean<T>>(),
              gathering<Variance<T>>(),
              gathering<MeanSquare<T>>(),
              writing<Weighted<Scale<T>, false>>(),
              writing<Shift<T>>(),
              writing<Weighted<Standardize<T>, true>>(),
              overlapped(softmax_rows<T>),
              overlapped(layer_norm_rows<T>),
              overlapped(rms_norm_rows<T>),
              overlapped(standardize_rows<T>),
          }};
}

}  // namespace

constexpr NormalizeTable normalizers = {passes<float>(), passes<double>()};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
