#pragma once

// Merging 8-byte totals, and turning them into results.

#include "ukernels/reduce/ops.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <class T>
struct Total {
  Vec<T> value;
  Vec<int64_t> extra;
};

/// into = combine(into, from), for totals that have no extras.
template <class T, class Combine>
LANEWISE_INLINE void merge_values(Totals into, Totals from, int64_t count, Combine combine) {
  map_row<Vec<T>::kLanes>(
      count, [&](auto at) { return combine(load<T>(into.values, at), load<T>(from.values, at)); },
      [&](auto at, Vec<T> v) { store(into.values, at, v); });
}

template <class T, class Combine>
LANEWISE_INLINE void merge_with_extras(Totals into, Totals from, int64_t count, Combine combine) {
  const auto read = [](Totals totals, auto at) {
    return Total<T>{load<T>(totals.values, at), load<int64_t>(totals.extras, at)};
  };
  map_row<Vec<T>::kLanes>(
      count, [&](auto at) { return combine(read(into, at), read(from, at)); },
      [&](auto at, Total<T> total) {
        store(into.values, at, total.value);
        store(into.extras, at, total.extra);
      });
}

inline void add_int64(Totals into, Totals from, int64_t count, uint64_t /*flip*/) {
  merge_values<int64_t>(into, from, count, [](auto a, auto b) { return a + b; });
}

/// Knuth's two-sum recovers each rounding error exactly, so a long run of merges loses nothing.
inline void add_float64(Totals into, Totals from, int64_t count, uint64_t /*flip*/) {
  merge_with_extras<double>(into, from, count, [](Total<double> a, Total<double> b) {
    const Vec<double> sum = a.value + b.value;
    const Vec<double> from_b = sum - a.value;
    const Vec<double> error = (a.value - (sum - from_b)) + (b.value - from_b);
    return Total<double>{sum, as<int64_t>(as<double>(a.extra) + as<double>(b.extra) + error)};
  });
}

template <class T>
void merge_least(Totals into, Totals from, int64_t count, uint64_t flip) {
  const Least<T> op(flip);
  merge_values<T>(into, from, count,
                  [&](Vec<T> a, Vec<T> b) { return op.finish(minimum(op.term(a), op.term(b))); });
}

/// The lower index wins a tie, so the order of merges is free.
template <class T>
void merge_first_least(Totals into, Totals from, int64_t count, uint64_t flip) {
  const Least<T> op(flip);
  merge_with_extras<T>(into, from, count, [&](Total<T> a, Total<T> b) {
    const Vec<T> a_term = op.term(a.value);
    const Vec<T> b_term = op.term(b.value);
    const auto wins =
        displaces(b_term, a_term) | (~displaces(a_term, b_term) & (b.extra < a.extra));
    return Total<T>{select(wins, b.value, a.value), select(wins, b.extra, a.extra)};
  });
}

inline void correct(Totals sums, int64_t count) {
  // The error of an infinite sum is NaN.
  merge_values<double>(sums, {sums.extras, nullptr}, count,
                       [](auto sum, auto error) { return sum + keep_if(~is_nan(error), error); });
}

inline void divide(std::byte* values, int64_t count, double divisor, bool takes_root) {
  const auto quotient = [=](auto at) {
    const Vec<double> v = load<double>(values, at) / divisor;
    return takes_root ? sqrt(v) : v;
  };
  map_row<Vec<double>::kLanes>(count, quotient, [=](auto at, auto v) { store(values, at, v); });
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
