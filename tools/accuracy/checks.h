#pragma once

// The checks. Each prints what it found, and returns whether every ISA passed.

#include <cstdint>
#include <vector>

#include "functions.h"
#include "judge.h"

namespace accuracy {

struct Isa {
  template <class T>
  void run(Function function, const T* first, const T* second, T* result) const {
    const auto index = static_cast<size_t>(function);
    if constexpr (sizeof(T) == sizeof(float)) loops->floats[index](first, second, result);
    if constexpr (sizeof(T) == sizeof(double)) loops->doubles[index](first, second, result);
  }

  const char* name;
  const Loops* loops;
};
using Isas = std::vector<Isa>;

/// Every `stride`th float, for a function of one argument.
bool sweep(const Isas& isas, Function function, uint16_t stride);

/// Special values and `count` seeded ones, each also between unusual neighbours.
template <class T>
bool sample(const Isas& isas, Function function, uint64_t count);

/// Results that are promised to be exact.
template <class T>
bool exact_cases(const Isas& isas, Function function);

/// Prints a line with each ISA's worst error, and the arguments of any past the bound.
bool report(const Isas& isas, Function function, const char* check,
            const std::vector<Worst>& worst);

}  // namespace accuracy
