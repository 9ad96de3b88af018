#pragma once

namespace lanewise {

/// An activation function and its parameters a and b.
class ActivationLayerInfo {
 public:
  enum class ActivationFunction {
    IDENTITY,         ///< x
    RELU,             ///< max(0, x)
    BOUNDED_RELU,     ///< min(a, max(0, x)); a = 6
    LU_BOUNDED_RELU,  ///< min(a, max(b, x)), so a is the upper bound; a = 6, b = 0
    LEAKY_RELU,       ///< x if x > 0, else a x; a = 0.01
    LINEAR,           ///< a x + b; a = 1, b = 0
    ABS,              ///< |x|
    SQUARE,           ///< x x
    SQRT,             ///< The square root
    LOGISTIC,         ///< 1 / (1 + e^-x)
    TANH,             ///< a tanh(b x); a = b = 1
    SOFT_RELU,        ///< ln(1 + e^x)
    ELU,              ///< x if x > 0, else a (e^x - 1); a = 1
    SWISH,            ///< x / (1 + e^(-a x)); a = 1
    HARD_SWISH,       ///< x clamp(x + 3, 0, 6) / 6
    GELU,             ///< x (1 + erf(x / sqrt(2))) / 2
  };

  /// No activation.
  constexpr ActivationLayerInfo() = default;
  /// A parameter that is left out takes the value listed beside its function.
  constexpr ActivationLayerInfo(ActivationFunction function)  // NOLINT(*-explicit-constructor)
      : ActivationLayerInfo(function, default_a(function)) {}
  constexpr ActivationLayerInfo(ActivationFunction function, double a)
      : ActivationLayerInfo(function, a, function == ActivationFunction::TANH ? 1 : 0) {}
  constexpr ActivationLayerInfo(ActivationFunction function, double a, double b)
      : function_(function), a_(a), b_(b) {}

  constexpr ActivationFunction activation() const { return function_; }
  /// Kernels round the parameters to the type that they compute in.
  constexpr double a() const { return a_; }
  constexpr double b() const { return b_; }
  constexpr bool enabled() const { return function_ != ActivationFunction::IDENTITY; }

 private:
  static constexpr double default_a(ActivationFunction function) {
    switch (function) {
      case ActivationFunction::BOUNDED_RELU:
      case ActivationFunction::LU_BOUNDED_RELU:
        return 6;
      case ActivationFunction::LEAKY_RELU:
        return 0.01;
      case ActivationFunction::LINEAR:
      case ActivationFunction::TANH:
      case ActivationFunction::ELU:
      case ActivationFunction::SWISH:
        return 1;
      default:
        return 0;
    }
  }

  ActivationFunction function_ = ActivationFunction::IDENTITY;
  double a_ = 0;
  double b_ = 0;
};

}  // namespace lanewise
