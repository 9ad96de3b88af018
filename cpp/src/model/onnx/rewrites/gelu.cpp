// GELU is found by its algebra, in whatever order its products and sums were written.

#include <array>
#include <cmath>

#include "model/onnx/rewrites/matcher.h"

namespace lanewise::onnx {
namespace {

constexpr int kDeepestFormula = 6;

/// From the constant term up to that of the cube.
using Polynomial = std::array<double, 4>;

std::optional<Polynomial> product_of(const Polynomial& a, const Polynomial& b) {
  Polynomial product{};
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j) {
      if (a[i] * b[j] == 0) continue;
      if (i + j >= product.size()) return std::nullopt;
      product[i + j] += a[i] * b[j];
    }
  }
  return product;
}

// NOLINTBEGIN(misc-no-recursion): the depth is bounded.

std::optional<Polynomial> polynomial_in(Matcher& match, ValueId x, ValueId value, int depth = 0) {
  if (value == x) return Polynomial{0, 1};
  if (const auto number = match.number(value)) return Polynomial{*number};
  const ModelNode* node = match.maker_of(value);
  if (node == nullptr || node->inputs.size() != 2 || depth == kDeepestFormula) return std::nullopt;
  const std::string& type = node->type();
  if (type != "Add" && type != "Mul" && type != "Div" && type != "Pow") return std::nullopt;
  auto a = polynomial_in(match, x, node->inputs[0], depth + 1);
  if (!a) return std::nullopt;
  if (type == "Pow") {
    const double exponent = match.exponent(node->inputs[1]).value_or(0);
    const auto square = product_of(*a, *a);
    return exponent == 2             ? square
           : exponent == 3 && square ? product_of(*square, *a)
                                     : std::nullopt;
  }
  if (type == "Div") {
    const double divisor = match.number(node->inputs[1]).value_or(0);
    return divisor != 0 ? product_of(*a, {1 / divisor}) : std::nullopt;
  }
  const auto b = polynomial_in(match, x, node->inputs[1], depth + 1);
  if (!b) return std::nullopt;
  if (type == "Mul") return product_of(*a, *b);
  for (size_t k = 0; k < a->size(); ++k) (*a)[k] += (*b)[k];
  return a;
}

/// A number times some values. One that is read elsewhere too, as x is, stays a factor.
struct Product {
  void multiply(Matcher& match, const ModelNode& node, int depth = 0) {
    for (size_t side = 0; side < 2; ++side) {
      const ValueId value = node.inputs[side];
      const bool divides = side == 1 && node.type() == "Div";
      const ModelNode* inner = match.sole_maker_of(value);
      if (const auto number = match.number(value)) {
        coefficient = divides ? coefficient / *number : coefficient * *number;
      } else if (divides) {
        coefficient = NAN;
      } else if (inner != nullptr && is_product(*inner) && depth < kDeepestFormula) {
        multiply(match, *inner, depth + 1);
      } else {
        factors.push_back(value);
      }
    }
  }
  static bool is_product(const ModelNode& node) {
    return node.type() == "Mul" || node.type() == "Div";
  }

  double coefficient = 1;
  std::vector<ValueId> factors;
};

/// The Erf or Tanh of which a value may be a polynomial.
const ModelNode* curve_under(const Matcher& match, ValueId value, int depth = 0) {
  const ModelNode* node = match.sole_maker_of(value);
  if (node == nullptr || node->type() == "Erf" || node->type() == "Tanh") return node;
  if (node->inputs.size() != 2 || depth == 2) return nullptr;
  const ModelNode* first = curve_under(match, node->inputs[0], depth + 1);
  return first != nullptr ? first : curve_under(match, node->inputs[1], depth + 1);
}

// NOLINTEND(misc-no-recursion)

bool matches(const Matcher& match, const std::optional<Polynomial>& found,
             const Polynomial& exact) {
  return found &&
         std::equal(exact.begin(), exact.end(), found->begin(),
                    [&match](double wanted, double got) { return match.is_near(got, wanted); });
}

Symbol written_gelu(NodeContext& at) {
  const Symbol x = at[0];
  // Written out, it multiplies minus infinity by zero. So does this, and it changes nothing else.
  const Symbol guarded = x + (apply(Op::kMinimum, x, like(x, 0)) * 0);
  return Matcher::with_rank(at, call("Gelu", {guarded}, {{"approximate", at.text("approximate")}}));
}

}  // namespace

void rewrite_gelu(Matcher& match, ModelNode& node) {
  if (!Product::is_product(node)) return;
  match.start_match();
  Product product;
  product.multiply(match, node);
  for (size_t side = 0; product.factors.size() == 2 && side < 2; ++side) {
    const ValueId x = product.factors[side];
    const ValueId gate = product.factors[1 - side];
    const ModelNode* curve = curve_under(match, gate);
    if (curve == nullptr) continue;
    const bool is_exact = curve->type() == "Erf";
    const double slope = is_exact ? M_SQRT1_2 : std::sqrt(M_2_PI);
    const double half = 0.5 / product.coefficient;
    const auto outer = polynomial_in(match, curve->outputs[0], gate);
    const auto inner = polynomial_in(match, x, curve->inputs[0]);
    if (matches(match, outer, {half, half}) &&
        matches(match, inner, {0, slope, 0, is_exact ? 0 : slope * 0.044715}))
      return match.replace(node, "Gelu", written_gelu, {x},
                           {{"approximate", std::string(is_exact ? "none" : "tanh")}});
  }
}

}  // namespace lanewise::onnx
