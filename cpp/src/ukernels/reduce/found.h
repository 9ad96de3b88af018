#pragma once

// The running result of a search.

#include "ukernels/reduce/ops.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

template <class T>
using IndexOf = Unsigned<sizeof(T)>;

/// The least term that each lane has met, and where.
template <class T>
struct Found {
  Vec<T> term;
  Vec<IndexOf<T>> index;
};

template <class T>
LANEWISE_INLINE Vec<IndexOf<T>> index_vector(int64_t index) {
  return Vec<IndexOf<T>>(static_cast<IndexOf<T>>(index));
}

template <class T>
LANEWISE_INLINE Found<T> meet(Found<T> found, Vec<T> term, int64_t index) {
  const auto wins = displaces(term, found.term);
  return {select(wins, term, found.term), select(wins, index_vector<T>(index), found.index)};
}

}  // namespace
}  // namespace lanewise::ukernels::LANEWISE_TARGET
