// Matmul, convolution and their kin, an output at a time.

#include <algorithm>
#include <functional>
#include <numeric>

#include "expected.h"
#include "verdict.h"

namespace lanewise::fuzz {
namespace {

using Index = std::vector<int64_t>;

/// An input, to be read by positions that it broadcasts to.
struct Values {
  Values(const Question& question, size_t input)
      : shape(question.shape(input)), numbers(question.numbers(input)) {}

  Number at(const Index& index) const {
    int64_t flat = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      flat =
          (flat * shape[axis]) + (shape[axis] == 1 ? 0 : index[index.size() - shape.size() + axis]);
    return numbers.at(flat);
  }

  TensorShape shape;
  Numbers numbers;
};

/// A sum in any order, whose margin follows from the magnitudes of its terms.
struct Total {
  void add(Number term) {
    sum += term;
    size += std::abs(term);
    ++count;
  }
  Range range(DataType type, Number more_roundings = 8) const {
    const DataType inner = type == DataType::F64 ? type : DataType::F32;
    if (!(size < 1e30L)) return Range::anything();
    return Range::around(sum, ((count + more_roundings) * test::ulp(1, inner) * size) + 1e-30L);
  }

  Number sum = 0;
  Number size = 0;
  Number count = 0;
};

/// A true bool keeps its byte, whatever that is.
Range copy_of(Number x, DataType type) {
  return type == DataType::BOOL && x != 0 ? Range::anything() : Range::exactly(x);
}

void for_each_index(const TensorShape& shape, const std::function<void(const Index&)>& visit) {
  const int64_t count =
      std::accumulate(shape.begin(), shape.end(), uint64_t{1}, std::multiplies<>());
  for (int64_t i = 0; i < count; ++i) {
    Index index(shape.size());
    for (int64_t left = i, axis = shape.size(); axis-- > 0; left /= shape[axis])
      index[axis] = left % shape[axis];
    visit(index);
  }
}

Expected by_element(const Question& question, const std::function<Range(const Index&)>& range_at) {
  Expected expected{question.outputs[0].tensor_shape(), {}};
  // Inputs of another type are first rounded, which the Python tests check.
  const DataType type = question.outputs[0].data_type();
  const bool is_mixed =
      std::any_of(question.inputs.begin(), question.inputs.end(),
                  [&](auto* input) { return input->info()->data_type() != type; });
  // These references are slow, so a large result is only sampled.
  const size_t step = (question.outputs[0].num_elements() / 128) | 1;
  for_each_index(expected.shape, [&](const Index& index) {
    expected.ranges.push_back(is_mixed || expected.ranges.size() % step != 0 ? Range::anything()
                                                                             : range_at(index));
  });
  return expected;
}

int64_t option(const Question& question, const char* name, size_t axis, int64_t fallback) {
  const Index given = question.call.integers(name).value_or(Index{fallback});
  return given[given.size() == 1 ? 0 : axis];
}

Expected matmul(const Question& question) {
  const Values a(question, 0);
  const Values b(question, 1);
  const DataType type = question.outputs[0].data_type();
  return by_element(question, [&](Index index) {
    if (b.shape.size() == 1) index.push_back(0);
    if (a.shape.size() == 1) index.insert(index.end() - 1, 0);
    Total total;
    for (int64_t k = 0; k < a.shape.end()[-1]; ++k) {
      Index left = index;
      Index right = index;
      left.back() = right.end()[b.shape.size() == 1 ? -1 : -2] = k;
      total.add(a.at(left) * b.at(right));
    }
    if (is_data_type_float(type)) return total.range(type);
    if (type == DataType::BOOL) return Range::exactly(total.sum != 0);
    return total.size < 1e18L ? Range::exactly(test::wrapped(static_cast<int64_t>(total.sum), type))
                              : Range::anything();
  });
}

/// Sets the spatial position that a tap reads, and tells whether that is in the input.
bool find_source(const Question& question, const Index& output, const Index& tap,
                 const TensorShape& size, Index& source) {
  bool is_inside = true;
  for (size_t axis = 0; axis < tap.size(); ++axis) {
    const int64_t stride =
        option(question, "stride", axis, question.inputs.size() == 1 ? size[axis] : 1);
    const int64_t shift =
        (tap[axis] * option(question, "dilation", axis, 1)) - option(question, "padding", axis, 0);
    int64_t& at = source[axis + 2] = (output[axis + 2] * stride) + shift;
    if (question.name() == "ConvTranspose") {
      is_inside &= (output[axis + 2] - shift) % stride == 0;
      at = (output[axis + 2] - shift) / stride;
    }
    is_inside &= at >= 0 && at < question.shape(0)[axis + 2];
  }
  return is_inside;
}

Expected conv(const Question& question) {
  const Values x(question, 0);
  const Values weight(question, 1);
  const Numbers bias = question.inputs.size() > 2 ? question.numbers(2) : Numbers();
  const int64_t groups = option(question, "groups", 0, 1);
  const int64_t inputs = x.shape[1] / groups;
  const int64_t filters = question.outputs[0].tensor_shape()[1] / groups;
  const TensorShape size(weight.shape.begin() + 2, x.shape.size() - 2);
  return by_element(question, [&](const Index& output) {
    Total total;
    if (!bias.empty()) total.add(bias[output[1]]);
    for (int64_t channel = 0; channel < inputs; ++channel) {
      Index source = output;
      source[1] = (output[1] / filters * inputs) + channel;
      for_each_index(size, [&](const Index& tap) {
        Index place = question.name() == "Conv" ? Index{output[1], channel}
                                                : Index{source[1], output[1] % filters};
        place.insert(place.end(), tap.begin(), tap.end());
        total.add(weight.at(place) *
                  (find_source(question, output, tap, size, source) ? x.at(source) : 0));
      });
    }
    return total.range(question.type(0));
  });
}

Expected pool(const Question& question) {
  const Values x(question, 0);
  TensorShape size;
  while (size.size() + 2 < x.shape.size()) size.push_back(option(question, "size", size.size(), 1));
  const Value* counts_padding = question.call.find("count_include_pad");
  return by_element(question, [&](const Index& output) {
    Total total;
    Number largest = -INFINITY;
    Number divisor = 0;
    for_each_index(size, [&](const Index& tap) {
      Index source = output;
      const bool is_inside = find_source(question, output, tap, size, source);
      bool is_counted = is_inside || counts_padding == nullptr || counts_padding->as_bool();
      for (size_t axis = 0; axis < size.size(); ++axis)
        is_counted &= source[axis + 2] < x.shape[axis + 2] + option(question, "padding", axis, 0);
      divisor += is_counted ? 1 : 0;
      if (!is_inside) return;
      total.add(x.at(source));
      largest = std::max(largest, x.at(source));
    });
    if (total.count == 0 || !std::isfinite(total.size)) return Range::anything();
    // A float's margin admits a zero of either sign.
    if (question.name() == "MaxPool")
      return Range::around(largest, is_data_type_float(question.type(0)) ? 1e-300L : 0);
    const Range sum = total.range(question.type(0));
    return Range{sum.low / divisor, sum.high / divisor};
  });
}

Expected attention(const Question& question) {
  const Values q(question, 0);
  const Values k(question, 1);
  const Values v(question, 2);
  const auto mask = question.inputs.size() > 3 ? std::optional(Values(question, 3)) : std::nullopt;
  const TensorShape& shape = question.outputs[0].tensor_shape();
  const int64_t size = q.shape.end()[-1];
  const Number scale = question.call.real("scale", 1 / std::sqrt(std::max<int64_t>(size, 1)));
  return by_element(question, [&](const Index& output) {
    const auto at = [&](const Values& tensor, int64_t row, int64_t col) {
      Index index = output;
      if (tensor.shape.size() > 2) index.end()[-3] /= shape.end()[-3] / tensor.shape.end()[-3];
      index.end()[-2] = row;
      index.back() = col;
      return tensor.at(index);
    };
    const int64_t query = output.end()[-2];
    const int64_t keys = k.shape.end()[-2];
    Total total;
    Number weights = 0;
    Number widest = 0;
    for (int64_t key = 0; key < keys; ++key) {
      Total score;
      for (int64_t i = 0; i < size; ++i) score.add(at(q, query, i) * at(k, key, i) * scale);
      if (mask) score.add(at(*mask, query, key));
      if (!(score.size < 40) || !(std::abs(scale) < 1e3)) return Range::anything();
      widest = std::max(widest, score.size * (score.count + 2));
      const Number weight = question.call.flag("causal") && key > query + keys - shape.end()[-2]
                                ? 0
                                : std::exp(score.sum);
      total.add(weight * at(v, key, output.back()));
      weights += weight;
    }
    const Range sum = total.range(question.type(0), 32 + keys + (4 * widest));
    return weights == 0 ? Range::around(0, 1e-300L) : Range{sum.low / weights, sum.high / weights};
  });
}

/// A nearest element is exact, and a linear blend lies among the inputs. The Python tests hold the
/// weights to a reference.
Expected resize(const Question& question) {
  const Values x(question, 0);
  const Value* given = question.call.find("mode");
  const std::string mode = given != nullptr ? given->as_string() : "linear";
  const TensorShape& shape = question.outputs[0].tensor_shape();
  Number widest = 0;
  for (const Number each : x.numbers)
    widest = std::isfinite(each) ? std::max(widest, std::abs(each)) : INFINITY;
  return by_element(question, [&](Index index) {
    if (mode != "nearest")
      return widest < 1e30L ? Range::around(0, 1e-30L + (widest * (mode == "linear" ? 1.01L : 8)))
                            : Range::anything();
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[axis] = ((2 * index[axis]) + 1) * x.shape[axis] / (2 * shape[axis]);
    return copy_of(x.at(index), question.type(0));
  });
}

std::vector<Expected> top_k(const Question& question) {
  const Values x(question, 0);
  const size_t axis = axis_from(option(question, "axis", 0, -1), x.shape.size());
  const TensorShape& shape = question.outputs[0].tensor_shape();
  std::vector<Expected> both(2, Expected{shape, {}});
  for_each_index(shape, [&](Index index) {
    const int64_t rank = index[axis];
    std::vector<std::pair<Number, int64_t>> row;
    for (index[axis] = 0; index[axis] < x.shape[axis]; ++index[axis])
      row.emplace_back(x.at(index), index[axis]);
    std::stable_sort(row.begin(), row.end(), [](const auto& a, const auto& b) {
      return !std::isnan(b.first) && !(a.first <= b.first);
    });
    both[0].ranges.push_back(copy_of(row[rank].first, question.type(0)));
    both[1].ranges.push_back(Range::exactly(row[rank].second));
  });
  return both;
}

}  // namespace

std::vector<Expected> expected_of_product(const Question& question) {
  const std::string& name = question.name();
  if (name == "MatMul") return {matmul(question)};
  if (name == "Attention") return {attention(question)};
  if (name == "Resize") return {resize(question)};
  if (name == "TopK") return top_k(question);
  const bool is_conv = name == "Conv" || name == "ConvTranspose";
  if (!is_conv && name != "MaxPool" && name != "AvgPool") return {};
  // Only a spoiled call has named or uneven padding, or an activation.
  const Value* padding = question.call.find("padding");
  const auto is_nested = [](const ValuePtr& item) { return item->kind() == Value::Kind::SEQUENCE; };
  const bool is_plain =
      padding == nullptr || padding->kind() == Value::Kind::INTEGER ||
      (padding->kind() == Value::Kind::SEQUENCE &&
       std::none_of(padding->as_sequence().begin(), padding->as_sequence().end(), is_nested));
  if (!is_plain || question.call.find("activation") != nullptr)
    return {by_element(question, [](const Index&) { return Range::anything(); })};
  return {is_conv ? conv(question) : pool(question)};
}

}  // namespace lanewise::fuzz
