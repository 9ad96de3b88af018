#pragma once

// Which ISA this translation unit is for. The build defines one LANEWISE_TARGET_* per object.

#define LANEWISE_INLINE inline LANEWISE_FORCED
/// After the parameters of a lambda that is part of an inner loop.
#define LANEWISE_INLINE_LAMBDA LANEWISE_FORCED

#if defined(LANEWISE_TARGET_AVX512)
#define LANEWISE_TARGET avx512
#define LANEWISE_VECTOR_BYTES 64
#elif defined(LANEWISE_TARGET_AVX2)
#define LANEWISE_TARGET avx2
#define LANEWISE_VECTOR_BYTES 32
#elif defined(LANEWISE_TARGET_SSE)
#define LANEWISE_TARGET sse
#define LANEWISE_VECTOR_BYTES 16
#elif defined(LANEWISE_TARGET_NEON)
#define LANEWISE_TARGET neon
#define LANEWISE_VECTOR_BYTES 16
#elif defined(LANEWISE_TARGET_SCALAR)
#define LANEWISE_TARGET scalar
#define LANEWISE_VECTOR_BYTES 16
#elif defined(LANEWISE_TARGET_RECORDER)
#define LANEWISE_TARGET recorder
#define LANEWISE_VECTOR_BYTES 0  // Known only at run time.
#else
#error "simd/ is for micro-kernels, which are compiled once per ISA"
#endif

namespace lanewise::simd {

constexpr int kVectorBytes = LANEWISE_VECTOR_BYTES;
/// Shuffles are cheap within blocks of this size, and expensive across them.
constexpr int kBlockBytes = 16;
constexpr int kCacheLineBytes = 64;

#if !defined(__x86_64__) || defined(LANEWISE_TARGET_SCALAR)
constexpr bool kIsX86 = false;
#else
constexpr bool kIsX86 = true;
#endif

}  // namespace lanewise::simd

// Forced inlining is half of a micro-kernel's compile time, and not worth it for the fallback.
#if defined(LANEWISE_TARGET_SCALAR) || defined(LANEWISE_TARGET_RECORDER)
#define LANEWISE_FORCED
#else
#define LANEWISE_FORCED __attribute__((always_inline))
#endif
