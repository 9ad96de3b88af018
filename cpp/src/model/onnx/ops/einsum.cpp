#include "model/onnx/ops/einsum.h"

#include <algorithm>
#include <map>
#include <string>

#include "model/onnx/ops/onnx_op.h"

namespace lanewise::onnx {
namespace {

/// A letter for each axis. Those of an ellipsis come below the letters, and end at kLastDot.
using Labels = std::string;
constexpr char kLastDot = max_rank;

bool has_label(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

template <class Test>
Labels labels_where(const Labels& labels, Test test) {
  Labels chosen;
  std::copy_if(labels.begin(), labels.end(), std::back_inserter(chosen), test);
  return chosen;
}

/// `dots` replaces an ellipsis.
Labels labels_in(std::string term, size_t dots) {
  const size_t place = term.find("...");
  if (place != std::string::npos) term.erase(place, 3);
  const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  if (!std::all_of(term.begin(), term.end(), is_letter))
    expected("letters in an equation, got ", term);
  for (size_t k = 0; place != std::string::npos && k < dots; ++k)
    term.insert(place, 1, static_cast<char>(kLastDot - k));
  return term;
}

struct Factor {
  /// A label that repeats takes the diagonal.
  Factor(Symbol operand, const std::string& term) {
    const Labels given =
        labels_in(term, operand.rank() - std::min(operand.rank(), labels_in(term, 0).size()));
    if (given.size() != operand.rank())
      expected("a label for each axis of ", operand.shape(), ", got ", term);
    const Selection all = graph::everything(operand.shape());
    Selection diagonal;
    for (size_t axis = 0; axis < given.size(); ++axis) {
      if (!has_label(labels, given[axis])) {
        labels += given[axis];
        diagonal.shape.push_back(all.shape[axis]);
        diagonal.strides.push_back(0);
      }
      const size_t place = labels.find(given[axis]);
      if (diagonal.shape[place] != all.shape[axis])
        expected("one extent for each label of ", term, ", got ", all.shape);
      diagonal.strides[place] += all.strides[axis];
    }
    value = operand.emitter().view(operand, diagonal);
  }

  TensorShape extents(const Labels& some) const {
    TensorShape shape;
    for (const char label : some) shape.push_back(value.shape()[labels.find(label)]);
    return shape;
  }
  Axes axes(const Labels& some) const {
    Axes found;
    for (const char label : some) found.push_back(static_cast<int64_t>(labels.find(label)));
    return found;
  }
  /// Sums over the labels that are not in `kept`.
  void keep(const Labels& kept) {
    const Labels gone = labels_where(labels, [&](char label) { return !has_label(kept, label); });
    if (gone.empty()) return;
    value = reduce("Sum", value, axes(gone), false);
    labels = labels_where(labels, [&](char label) { return has_label(kept, label); });
  }
  Symbol as_matrices(const Labels& batch, const Labels& rows, const Labels& cols) const {
    return reshape(transpose(value, axes(batch + rows + cols)),
                   joined(extents(batch), {count_of(extents(rows)), count_of(extents(cols))}));
  }

  Symbol value;
  Labels labels;
};

/// Makes `a` the product, summed over the labels that are not in `kept`.
void contract(Factor& a, Factor b, const Labels& kept) {
  a.keep(kept + b.labels);
  b.keep(kept + a.labels);
  const Labels shared =
      labels_where(a.labels, [&](char label) { return has_label(b.labels, label); });
  const Labels batch = labels_where(shared, [&](char label) { return has_label(kept, label); });
  const Labels summed = labels_where(shared, [&](char label) { return !has_label(kept, label); });
  const auto is_own = [&](char label) { return !has_label(shared, label); };
  const Labels rows = labels_where(a.labels, is_own);
  const Labels cols = labels_where(b.labels, is_own);
  a.value = reshape(matmul(a.as_matrices(batch, rows, summed), b.as_matrices(batch, summed, cols)),
                    joined(a.extents(batch + rows), b.extents(cols)));
  a.labels = batch + rows + cols;
}

}  // namespace

Symbol einsum(std::string_view equation, const Symbols& operands) {
  constexpr size_t kMostOperands = 64;
  const std::string text = labels_where(std::string(equation), [](char c) { return c != ' '; });
  const size_t arrow = std::min(text.find("->"), text.size());
  if (operands.size() > kMostOperands ||
      std::count(text.data(), text.data() + arrow, ',') + size_t{1} != operands.size())
    expected("a term for each of at most ", kMostOperands, " inputs, got ", text);
  std::vector<Factor> factors;
  std::map<char, int64_t> extents;
  for (size_t start = 0; start <= arrow;) {
    const size_t end = std::min(text.find(',', start), arrow);
    const Factor& factor =
        factors.emplace_back(operands[factors.size()], text.substr(start, end - start));
    for (const char label : factor.labels) {
      int64_t& extent = extents.try_emplace(label, 1).first->second;
      if (extent == 1) extent = factor.extents({label})[0];
    }
    start = end + 1;
  }
  for (Factor& factor : factors) {
    TensorShape shape;
    for (const char label : factor.labels) shape.push_back(extents[label]);
    factor.value = expand(factor.value, shape);
  }

  // With no arrow: the ellipsis, and then the letters that appear once, in order.
  Labels result;
  size_t dots = 0;
  for (const auto& [label, extent] : extents) {
    dots += label <= kLastDot ? 1 : 0;
    if (label <= kLastDot || std::count(text.begin(), text.end(), label) == 1) result += label;
  }
  if (arrow < text.size()) result = labels_in(text.substr(arrow + 2), dots);
  Factor& product = factors[0];
  for (size_t next = 1; next < factors.size(); ++next) {
    Labels kept = result;
    for (size_t later = next + 1; later < factors.size(); ++later) kept += factors[later].labels;
    contract(product, factors[next], kept);
  }
  product.keep(result);
  if (!std::is_permutation(result.begin(), result.end(), product.labels.begin(),
                           product.labels.end()))
    expected("each label of the result once, and in an input, got ", text);
  return transpose(product.value, product.axes(result));
}

}  // namespace lanewise::onnx
