// Prints one core's float32 peak in GFLOP/s: independent multiply-adds on the widest registers.

#include <algorithm>
#include <chrono>
#include <cstdio>

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
constexpr int kChains = kLanes == 8 ? 12 : 16;
using Vector = float __attribute__((vector_size(4 * kLanes)));

int main(int argc, char**) {
  constexpr int kSteps = 2'000'000;
  const Vector half = Vector{} + (0.5F * argc);
  Vector sums[kChains];
  for (int i = 0; i < kChains; ++i) sums[i] = half * static_cast<float>(i);
  double best = 0;
  for (int round = 0; round < 30; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 16
      for (Vector& sum : sums) sum = (sum * half) + half;
    }
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2.0 * kLanes * kChains * kSteps / time.count());
  }
  float total = 0;
#pragma GCC unroll 16
  for (const Vector& sum : sums) total += sum[0];
  std::printf("%.1f\n", best);
  return total > 0 ? 0 : 1;
}
