// Every float, against a reference in double precision that all ISAs share.

#include <array>
#include <cmath>
#include <cstring>

// glibc has vector forms of these, but declares them only under -ffast-math.
#if defined(__x86_64__) && defined(__GLIBC__) && __GLIBC_MINOR__ >= 35 && !defined(__clang__)
#define LANEWISE_VECTORISED(name) \
  extern "C" __attribute__((simd("notinbranch"))) double name(double) noexcept;
LANEWISE_VECTORISED(exp)
LANEWISE_VECTORISED(exp2)
LANEWISE_VECTORISED(expm1)
LANEWISE_VECTORISED(log)
LANEWISE_VECTORISED(log2)
LANEWISE_VECTORISED(log10)
LANEWISE_VECTORISED(log1p)
LANEWISE_VECTORISED(sin)
LANEWISE_VECTORISED(cos)
LANEWISE_VECTORISED(asin)
LANEWISE_VECTORISED(acos)
LANEWISE_VECTORISED(atan)
LANEWISE_VECTORISED(tanh)
LANEWISE_VECTORISED(erf)
LANEWISE_VECTORISED(erfc)
#endif

#include "checks.h"
#include "reference.h"

namespace accuracy {
namespace {

template <class T>
using Block = std::array<T, kBlock>;

template <class To, class From>
To bit_cast(From from) {
  To to;
  std::memcpy(&to, &from, sizeof(To));
  return to;
}

template <Function F>
void fill_reference(const Block<float>& x, Block<double>& exact) {
  for (size_t i = 0; i < kBlock; ++i) exact[i] = reference<double>(F, x[i], 0);
}

#define LANEWISE_FILLER(name, ...) fill_reference<Function::name>,
constexpr std::array kFillers{LANEWISE_UNARY_FUNCTIONS(LANEWISE_FILLER)};

/// Nearly half of all floats are so large that a function has converged on NaN, a constant or x,
/// and the C library is slowest there. Between two such inputs of one sign it stays there.
bool fill_if_converged(Function function, const Block<float>& x, Block<double>& exact) {
  const double first = x.front();
  const double last = x.back();
  if (std::signbit(first) != std::signbit(last) || std::isinf(first) || std::isinf(last))
    return false;
  if (std::isnan(first) != std::isnan(last) || function == Function::sin ||
      function == Function::cos)
    return false;
  const double at_first = reference<double>(function, first, 0);
  const double at_last = reference<double>(function, last, 0);
  if (bit_cast<uint64_t>(at_first) == bit_cast<uint64_t>(at_last) ||
      (std::isnan(at_first) && std::isnan(at_last))) {
    exact.fill(at_first);
    return true;
  }
  if (at_first != first || at_last != last) return false;
  std::copy(x.begin(), x.end(), exact.begin());
  return true;
}

/// Whether any result is other than the correctly rounded one.
bool has_inexact(const Block<float>& results, const Block<float>& rounded) {
  int count = 0;
  for (size_t i = 0; i < kBlock; ++i) {
    const bool differs = bit_cast<uint32_t>(results[i]) != bit_cast<uint32_t>(rounded[i]);
    count += static_cast<int>(differs) &
             static_cast<int>(!std::isnan(results[i]) || !std::isnan(rounded[i]));
  }
  return count != 0;
}

/// A vectorised filter for `error_of`: false only if no error is above `worst`.
bool may_exceed(Function function, const Block<float>& results, const Block<double>& exact,
                double worst) {
  constexpr uint64_t kExponentField = uint64_t{0x7FF} << 52U;
  const double finest = smallest_unit<float>(function);
  const double largest = stays_within_one(function) ? 1 : std::numeric_limits<float>::max();
  int64_t fine = 0;
  for (size_t i = 0; i < kBlock; ++i) {
    const double result = results[i];
    const double ulp = bit_cast<double>(bit_cast<uint64_t>(exact[i]) & kExponentField) * 0x1p-23;
    const double allowed = exact[i] == 0 ? 0 : worst * (ulp > finest ? ulp : finest);
    fine += static_cast<int64_t>(std::fabs(result - exact[i]) <= allowed) &
            static_cast<int64_t>((bit_cast<int64_t>(result) ^ bit_cast<int64_t>(exact[i])) >= 0) &
            static_cast<int64_t>(std::fabs(result) <= largest) &
            static_cast<int64_t>(std::fabs(exact[i]) < 0x1p128);
  }
  return fine != kBlock;
}

/// f(-x) / f(x) for an odd or an even function, else 0.
constexpr double symmetry_of(Function function) {
  switch (function) {
    case Function::sin:
    case Function::arcsin:
    case Function::arctan:
    case Function::tanh:
    case Function::erf:
      return -1;
    case Function::cos:
      return 1;
    default:
      return 0;
  }
}

void compute_reference(Function function, const Block<float>& x, Block<double>& exact) {
  if (!fill_if_converged(function, x, exact)) kFillers[static_cast<size_t>(function)](x, exact);
}

void check_block(const Isas& isas, Function function, const Block<float>& x,
                 const Block<double>& exact, std::vector<Worst>& worst) {
  alignas(64) Block<float> rounded;
  alignas(64) Block<float> results;
  for (size_t i = 0; i < kBlock; ++i) rounded[i] = static_cast<float>(exact[i]);
  for (size_t isa = 0; isa < isas.size(); ++isa) {
    isas[isa].run(function, x.data(), x.data(), results.data());
    if (!has_inexact(results, rounded)) continue;
    if (!may_exceed(function, results, exact, worst[isa].error)) continue;
    for (size_t i = 0; i < kBlock; ++i) {
      worst[isa].update(error_of(function, results[i], exact[i]), x[i], 0);
    }
  }
}

}  // namespace

bool sweep(const Isas& isas, Function function, uint16_t stride) {
  constexpr uint32_t kLastPositive = 0x7FFFFFFF;
  const double symmetry = symmetry_of(function);
  std::vector<Worst> worst(isas.size());
  alignas(64) Block<float> x;
  alignas(64) Block<double> exact;
  for (uint32_t start = 0; start <= kLastPositive; start += kBlock * stride) {
    for (uint32_t i = 0; i < kBlock; ++i) {
      x[i] = bit_cast<float>(std::min(start + (i * stride), kLastPositive));
    }
    if (!takes_nonpositive(function)) {
      compute_reference(function, x, exact);
      check_block(isas, function, x, exact, worst);
    }

    for (float& value : x) value = -value;
    if (symmetry == 0) {
      compute_reference(function, x, exact);
    } else {
      for (double& value : exact) value *= symmetry;
    }
    check_block(isas, function, x, exact, worst);
  }
  return report(isas, function, "float32 sweep", worst);
}

}  // namespace accuracy
