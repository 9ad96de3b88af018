// Special values and a seeded sample, against a reference in long double.

#include <array>

#include "arguments.h"
#include "checks.h"
#include "reference.h"

namespace accuracy {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "the reference needs spare digits");

template <class T>
using Block = std::array<T, kBlock>;

template <class T>
bool is_same_value(T a, T b) {
  return (a == b && std::signbit(a) == std::signbit(b)) || (std::isnan(a) && std::isnan(b));
}

template <class T>
void keep_in_domain(Function function, Block<T>& x, Block<T>& y) {
  for (size_t i = 0; i < kBlock; ++i) {
    if (takes_nonpositive(function) && x[i] > 0) x[i] = -x[i];
    if (function == Function::swish && std::isinf(y[i])) y[i] = 1;
  }
}

template <class T>
void check_block(const Isas& isas, Function function, Block<T> x, Block<T> y,
                 std::vector<Worst>& worst) {
  keep_in_domain(function, x, y);
  Block<long double> exact;
  for (size_t i = 0; i < kBlock; ++i) exact[i] = reference<long double>(function, x[i], y[i]);

  // The same even lanes, between special values that send their vector down the rare branches.
  static const std::vector<T> specials = Arguments<T>::specials();
  Block<T> mixed_x = x;
  Block<T> mixed_y = y;
  for (size_t i = 1; i < kBlock; i += 2) {
    mixed_x[i] = specials[i / 2 % specials.size()];
    mixed_y[i] = specials[i / 14 % specials.size()];
  }

  Block<T> results;
  Block<T> mixed_results;
  for (size_t isa = 0; isa < isas.size(); ++isa) {
    isas[isa].run(function, x.data(), y.data(), results.data());
    isas[isa].run(function, mixed_x.data(), mixed_y.data(), mixed_results.data());
    for (size_t i = 0; i < kBlock; ++i) {
      const bool is_independent = i % 2 == 1 || is_same_value(results[i], mixed_results[i]);
      worst[isa].update(is_independent ? error_of(function, results[i], exact[i]) : HUGE_VAL, x[i],
                        y[i]);
    }
  }
}

}  // namespace

template <class T>
bool sample(const Isas& isas, Function function, uint64_t count) {
  std::vector<Worst> worst(isas.size());
  Block<T> x;
  Block<T> y;

  const std::vector<T> specials = Arguments<T>::specials();
  for (size_t start = 0; start < specials.size() * specials.size(); start += kBlock) {
    for (size_t i = 0; i < kBlock; ++i) {
      x[i] = specials[(start + i) % specials.size()];
      y[i] = specials[(start + i) / specials.size() % specials.size()];
    }
    check_block(isas, function, x, y, worst);
  }

  Arguments<T> arguments;
  for (uint64_t done = 0; done < count; done += kBlock) {
    arguments.start_block();
    for (size_t i = 0; i < kBlock; ++i) {
      x[i] = arguments.first();
      y[i] = arguments.second(function, x[i]);
    }
    check_block(isas, function, x, y, worst);
  }
  return report(isas, function, sizeof(T) == sizeof(float) ? "float32 sample" : "float64 sample",
                worst);
}

template bool sample<float>(const Isas&, Function, uint64_t);
template bool sample<double>(const Isas&, Function, uint64_t);

}  // namespace accuracy
