// Streams bytes in and out with next to no arithmetic: the least time that a kernel can take.
// Compiled once for each pattern of streams. -DREADS=1,4,4 -DWRITES=4 reads three buffers and
// writes one, advancing by that many cache lines a step, as a float32 select does.

#include <cstddef>
#include <cstdint>
#include <cstring>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

namespace {

#if defined(__AVX512F__)
constexpr std::size_t kVectorBytes = 64;
#elif defined(__AVX__)
constexpr std::size_t kVectorBytes = 32;
#else
constexpr std::size_t kVectorBytes = 16;
#endif
using Vector = long long __attribute__((vector_size(kVectorBytes)));

constexpr std::size_t kLineBytes = 64;
constexpr std::size_t kLineVectors = kLineBytes / kVectorBytes;
constexpr std::size_t kReadLines[] = {READS};
constexpr std::size_t kWriteLines = WRITES;
constexpr std::size_t kInputs = sizeof(kReadLines) / sizeof(kReadLines[0]);

template <bool NonTemporal>
void store(char* address, Vector value) {
  auto* target = reinterpret_cast<Vector*>(address);
  if constexpr (NonTemporal) {
#if defined(__AVX512F__)
    return _mm512_stream_si512(reinterpret_cast<__m512i*>(target), value);
#elif defined(__AVX__)
    return _mm256_stream_si256(reinterpret_cast<__m256i*>(target), value);
#elif defined(__SSE2__)
    return _mm_stream_si128(reinterpret_cast<__m128i*>(target), value);
#endif
  }
  *target = value;
}

// Returns the XOR of all the words read, which keeps the loads alive and lets them be checked.
template <bool NonTemporal>
std::uint64_t stream(const char* const* inputs, char* output, std::size_t begin, std::size_t end) {
  const char* sources[kInputs];
  std::memcpy(sources, inputs, sizeof(sources));
  Vector total = {};
  for (std::size_t step = begin; step < end; ++step) {
    Vector line[kLineVectors] = {};
#pragma GCC unroll 16
    for (std::size_t input = 0; input < kInputs; ++input) {
      const char* source = sources[input] + step * kReadLines[input] * kLineBytes;
#pragma GCC unroll 64
      for (std::size_t i = 0; i < kReadLines[input] * kLineVectors; ++i) {
        Vector value;
        std::memcpy(&value, source + i * kVectorBytes, kVectorBytes);
        line[i % kLineVectors] ^= value;
      }
    }
    char* target = output + step * kWriteLines * kLineBytes;
#pragma GCC unroll 64
    for (std::size_t i = 0; i < kWriteLines * kLineVectors; ++i) {
      store<NonTemporal>(target + i * kVectorBytes, line[i % kLineVectors]);
      // Keeps the stores in order: non-temporal ones are slow unless they finish line by line.
      asm volatile("" ::: "memory");
    }
#pragma GCC unroll 4
    for (std::size_t i = 1; i < kLineVectors; ++i) line[0] ^= line[i];
    total ^= line[0];
  }
#if defined(__SSE2__)
  if constexpr (NonTemporal) _mm_sfence();
#endif
  std::uint64_t checksum = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kVectorBytes / sizeof(checksum); ++i) checksum ^= total[i];
  return checksum;
}

}  // namespace

// Mirrored by _Job in limit.py.
struct Job {
  const char* const* inputs;
  char* output;
  std::size_t steps;
  int threads;
  bool non_temporal;
};

extern "C" std::uint64_t run(const Job* job) {
  const auto loop = job->non_temporal ? stream<true> : stream<false>;
  const int threads = job->threads;
  if (threads == 1) return loop(job->inputs, job->output, 0, job->steps);
  std::uint64_t checksum = 0;
#pragma omp parallel for num_threads(threads) schedule(static) reduction(^ : checksum)
  for (int part = 0; part < threads; ++part) {
    checksum ^= loop(job->inputs, job->output, job->steps * part / threads,
                     job->steps * (part + 1) / threads);
  }
  return checksum;
}
