#include "ukernels/top_k/top_k.h"

#include "simd/flag_bits.h"
#include "simd/row.h"
#include "simd/simd.h"

namespace lanewise::ukernels::LANEWISE_TARGET {
namespace {

using namespace simd;

template <class T>
int64_t find_above(const std::byte* row, int64_t count, const void* threshold, int32_t* positions) {
  using V = Vec<T>;
  constexpr int kBits = kBitsPerFlag<sizeof(T)>;
  // A word of flags at a time, since each branch on them may be mispredicted.
  constexpr int kFlags = 64 / kBits;
  const V bound(load_scalar<T>(threshold));
  int64_t found = 0;
  const auto search = [&](auto at, int64_t flags) LANEWISE_INLINE_LAMBDA {
    uint64_t bits = 0;
    for (int lane = 0; lane < kFlags; lane += V::kLanes)
      bits |= flag_bits(~(load<T>(row, at.skip(lane)) <= bound)) << (lane * kBits);
    if (flags < kFlags) bits &= (uint64_t{1} << (flags * kBits)) - 1;
    while (bits != 0) {
      const int bit = __builtin_ctzll(bits);
      positions[found++] = static_cast<int32_t>(at.index + (bit / kBits));
      bits ^= ((uint64_t{1} << kBits) - 1) << bit;
    }
  };
  int64_t start = 0;
  for (; start + kFlags <= count; start += kFlags) search(Whole{start}, kFlags);
  if (start < count) search(Partial{start, count - start}, count - start);
  return found;
}

}  // namespace

constexpr TopKTable top_ks = {find_above<float>, find_above<double>, find_above<int32_t>,
                              find_above<int64_t>, find_above<uint64_t>};

}  // namespace lanewise::ukernels::LANEWISE_TARGET
