#include "ukernels/normalize.h"

#include "ukernels/normalize/columns.h"
#include "ukernels/normalize/rows.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <class P>
void merge(const GroupState& state, const std::byte* other) {
  using T = typename P::Lane;
  const GroupState others{const_cast<std::byte*>(other), state.pitch, state.groups};
  for (int64_t group = 0; group < state.groups; group += Vec<T>::kLanes) {
    typename P::Subtotals totals;
    for (int i = 0; i < P::kTotalCount; ++i) totals[i] = P::total(Slot<T>(others, group), i);
    add_to_totals<P>(Slot<T>(state, group), totals, false);
  }
}

template <class P>
void settle(const GroupState& given_state, int64_t count, double epsilon) {
  using T = typename P::Lane;
  const GroupState state = given_state;
  for (int64_t group = 0; group < state.groups; group += Vec<T>::kLanes) {
    P::settle(Slot<T>(state, group), static_cast<T>(count), static_cast<T>(epsilon));
  }
}

template <class P>
constexpr GroupPass gathering() {
  return {{sweep_rows<P>, sweep_columns<P>}, merge<P>, settle<P>, P::kWrites};
}

template <class P, GroupLayout Layout>
void sweep(const GroupTile& tile, const GroupState& state) {
  if constexpr (Layout == GroupLayout::kRows) sweep_rows<P>(tile, state);
  if constexpr (Layout == GroupLayout::kColumns) sweep_columns<P>(tile, state);
}

template <class P, GroupLayout Layout, bool TakesWeight, bool TakesBias>
void sweep_weighted(const GroupTile& tile, const GroupState& state) {
  const bool has_bias = tile.bias != nullptr;
  if (tile.weight != nullptr) {
    if (has_bias) return sweep<Weighted<P, TakesWeight, TakesBias>, Layout>(tile, state);
    return sweep<Weighted<P, TakesWeight, false>, Layout>(tile, state);
  }
  if (has_bias) return sweep<Weighted<P, false, TakesBias>, Layout>(tile, state);
  sweep<Weighted<P, false, false>, Layout>(tile, state);
}

template <class P, bool TakesWeight, bool TakesBias>
constexpr GroupPass writing() {
  return {{sweep_weighted<P, GroupLayout::kRows, TakesWeight, TakesBias>,
           sweep_weighted<P, GroupLayout::kColumns, TakesWeight, TakesBias>},
          nullptr,
          nullptr,
          true};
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
              writing<Scale<T>, true, false>(),
              writing<Shift<T>, false, false>(),
              writing<Standardize<T>, true, true>(),
          }};
}

}  // namespace

constexpr NormalizeTable normalizers = {passes<float>(), passes<double>()};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
