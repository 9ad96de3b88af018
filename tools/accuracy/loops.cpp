// Compiled once per ISA, with the flags of the library's micro-kernels.

#include "functions.h"
#include "simd/math/math.h"

namespace accuracy {
namespace {

namespace simd = lanewise::simd;

#define LANEWISE_DEFINE_LOOP(name, ...)                                           \
  template <class T>                                                              \
  void name##_loop(const T* first, [[maybe_unused]] const T* second, T* result) { \
    for (size_t i = 0; i < kBlock; i += simd::Vec<T>::kLanes) {                   \
      simd::store(result + i, simd::name(__VA_ARGS__));                           \
    }                                                                             \
  }
#define LANEWISE_UNARY_LOOP(name, ...) LANEWISE_DEFINE_LOOP(name, simd::load<T>(first + i))
#define LANEWISE_BINARY_LOOP(name, ...) \
  LANEWISE_DEFINE_LOOP(name, simd::load<T>(first + i), simd::load<T>(second + i))
LANEWISE_UNARY_FUNCTIONS(LANEWISE_UNARY_LOOP)
LANEWISE_BINARY_FUNCTIONS(LANEWISE_BINARY_LOOP)

}  // namespace

#define LANEWISE_LOOP_OF(name, ...) name##_loop,
namespace LANEWISE_TARGET {
extern const Loops kLoops{{LANEWISE_FUNCTIONS(LANEWISE_LOOP_OF)},
                          {LANEWISE_FUNCTIONS(LANEWISE_LOOP_OF)}};
}  // namespace LANEWISE_TARGET

}  // namespace accuracy
