#pragma once

// Seeded arguments, drawn to reach every branch and the places where most cancels.

#include <array>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "functions.h"

namespace accuracy {

template <class T>
class Arguments {
 public:
  using Limits = std::numeric_limits<T>;

  static std::vector<T> specials() {
    std::vector<T> values;
    for (const T size :
         {T{0}, Limits::denorm_min(), Limits::min(), T{0.5}, std::nextafter(T{1}, T{0}), T{1},
          std::nextafter(T{1}, T{2}), T{2}, T{2.5}, T{3}, T{100}, T{1000},
          1 / Limits::epsilon() + 1, T{0x1p70}, Limits::max() / 2, Limits::max(),
          Limits::infinity(), Limits::quiet_NaN()}) {
      values.insert(values.end(), {size, -size});
    }
    return values;
  }

  /// Picks the distributions of the next block, so that most vectors hold no unusual lane.
  void start_block() {
    for (auto& kind : kinds_) kind = random_() % kKinds;
    is_related_ = random_() % 2 == 0;
  }

  T first() { return draw(kinds_[0]); }
  T second(Function function, T x) { return is_related_ ? related(function, x) : draw(kinds_[1]); }

  /// Any finite size, with every exponent as likely as the next.
  T any_size() { return sized(Limits::min_exponent - Limits::digits, Limits::max_exponent); }

 private:
  static constexpr uint64_t kKinds = 10;
  /// A little more than the size of any x whose e^x is finite and not 0.
  static constexpr double kExpRange = 0.7 * (Limits::max_exponent + Limits::digits);

  // The standard's distributions differ between libraries; its generator does not.
  double uniform(double radius) {
    return static_cast<double>(static_cast<int64_t>(random_())) * 0x1p-63 * radius;
  }

  T sized(int lowest, int highest) {
    const double fraction = uniform(1);
    const int exponent = lowest + static_cast<int>(random_() % (highest - lowest));
    return static_cast<T>(std::ldexp(fraction + std::copysign(1, fraction), exponent));
  }

  T draw(uint64_t kind) {
    constexpr long double kHalfPi = 1.570796326794896619231321691639751442L;
    switch (kind) {
      case 0:
        return any_size();
      case 1:
        return sized(-60, 24);
      case 2:
        return static_cast<T>(uniform(1));
      case 3:
        return static_cast<T>(1 + uniform(0.5));
      case 4:
        return static_cast<T>(uniform(4));
      case 5:
        return static_cast<T>(uniform(40));
      case 6:
        return static_cast<T>(uniform(kExpRange));
      case 7:
        return std::round(static_cast<T>(uniform(40)));
      case 8:
        return static_cast<T>(std::round(sized(0, 20)) * kHalfPi);
      default: {
        const T sign = std::copysign(T{1}, static_cast<T>(uniform(1)));
        return sign + sized(-Limits::digits, -1);
      }
    }
  }

  /// A second argument that keeps the result away from its limits.
  T related(Function function, T x) {
    switch (function) {
      case Function::power:
        return static_cast<T>(uniform(kExpRange) / std::log(std::fabs(x)));
      case Function::swish:
        return static_cast<T>(uniform(40) / x);
      default:
        return static_cast<T>(uniform(3) * x);
    }
  }

  std::mt19937_64 random_{1};  // NOLINT(cert-msc*, bugprone-random-generator-seed)
  std::array<uint64_t, 2> kinds_{};
  bool is_related_ = false;
};

}  // namespace accuracy
