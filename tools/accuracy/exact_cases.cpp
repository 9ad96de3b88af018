// Results that users compare with ==: 3^2 is 9, log10(1000) is 3.

#include <array>
#include <cstdio>

#include "arguments.h"
#include "checks.h"

namespace accuracy {
namespace {

template <class T>
struct Case {
  T first;
  T second;
  T result;
};

/// base^1 to base^200, for as long as they are exact.
template <class T>
void add_powers(T base, std::vector<Case<T>>& cases) {
  T power = base;
  for (int exponent = 1; exponent <= 200 && std::isnormal(power); ++exponent) {
    cases.push_back({base, static_cast<T>(exponent), power});
    if (std::fma(power, base, -(power * base)) != 0) break;
    power *= base;
  }
}

template <class T>
std::vector<Case<T>> cases_of(Function function) {
  using Limits = std::numeric_limits<T>;
  std::vector<Case<T>> cases;
  for (int n = Limits::min_exponent - Limits::digits; n < Limits::max_exponent; ++n) {
    const auto exponent = static_cast<T>(n);
    const T power = std::ldexp(T{1}, n);
    if (function == Function::exp2) cases.push_back({exponent, 0, power});
    if (function == Function::log2) cases.push_back({power, 0, exponent});
    if (function == Function::power) cases.push_back({2, exponent, power});
  }
  if (function == Function::log10) {
    add_powers(T{10}, cases);
    for (Case<T>& one : cases) one = {one.result, 0, one.second};
  }
  if (function == Function::power) {
    Arguments<T> arguments;
    for (int base = 2; base < 20000; ++base) {
      add_powers(static_cast<T>(base), cases);
      add_powers(static_cast<T>(-base) / 64, cases);
      const T x = arguments.any_size();
      cases.push_back({x, 1, x});
    }
  }
  return cases;
}

}  // namespace

template <class T>
bool exact_cases(const Isas& isas, Function function) {
  const std::vector<Case<T>> cases = cases_of<T>(function);
  std::array<T, kBlock> x{};
  std::array<T, kBlock> y{};
  std::array<T, kBlock> results{};
  for (size_t start = 0; start < cases.size(); start += kBlock) {
    const size_t count = std::min(kBlock, cases.size() - start);
    for (size_t i = 0; i < count; ++i) {
      x[i] = cases[start + i].first;
      y[i] = cases[start + i].second;
    }
    for (const Isa& isa : isas) {
      isa.run(function, x.data(), y.data(), results.data());
      for (size_t i = 0; i < count; ++i) {
        if (results[i] == cases[start + i].result) continue;
        std::printf("%-16sfloat%zu exact    %s FAILED at (%a, %a)\n", rule_of(function).name,
                    8 * sizeof(T), isa.name, x[i], y[i]);
        return false;
      }
    }
  }
  if (!cases.empty()) {
    std::printf("%-16sfloat%zu exact    %zu cases\n", rule_of(function).name, 8 * sizeof(T),
                cases.size());
  }
  return true;
}

template bool exact_cases<float>(const Isas&, Function);
template bool exact_cases<double>(const Isas&, Function);

}  // namespace accuracy
