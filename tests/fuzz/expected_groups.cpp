// Operators over groups of elements: reductions, softmax and the norms. The margins hold for any
// order of summation; the tests of accuracy are tighter.

#include <algorithm>
#include <numeric>
#include <set>

#include "expected.h"
#include "verdict.h"

namespace lanewise::fuzz {
namespace {

using test::converted;

/// A shape cut into the axes of a group and the rest. Offsets are indices in C order.
struct Groups {
  Groups(const TensorShape& whole, const std::vector<int64_t>& axes) {
    std::set<size_t> listed;
    for (const int64_t axis : axes) {
      require(listed.insert(axis_from(axis, whole.size())).second, "took a repeated axis");
    }
    const Strides dense = TensorInfo(whole, DataType::U8).strides_in_bytes();
    Strides steps[2];
    for (size_t axis = 0; axis < whole.size(); ++axis) {
      const bool is_listed = listed.count(axis) != 0;
      (is_listed ? group_shape : rest_shape).push_back(whole[axis]);
      steps[is_listed ? 1 : 0].push_back(dense[axis]);
      kept_shape.push_back(is_listed ? 1 : whole[axis]);
    }
    const auto has_none = [](const TensorShape& shape) {
      return std::count(shape.begin(), shape.end(), 0) != 0;
    };
    is_empty = has_none(whole);
    outer_steps = steps[0];
    if (!is_empty) members = test::offsets_in(Window::of(group_shape), steps[1]);
  }

  std::vector<int64_t> starts() const {
    return test::offsets_in(Window::of(rest_shape), outer_steps);
  }

  Numbers group_at(int64_t start, const Numbers& all) const {
    Numbers group;
    for (const int64_t member : members) group.push_back(all[start + member]);
    return group;
  }

  TensorShape group_shape, rest_shape, kept_shape;
  Strides outer_steps;
  std::vector<int64_t> members;
  bool is_empty;
};

template <class Term>
Number sum_of(const Numbers& numbers, Term term) {
  Number total = 0;
  for (const Number x : numbers) total += term(x);
  return total;
}

Number sum_of(const Numbers& numbers) {
  return sum_of(numbers, [](Number x) { return x; });
}

/// The relative error of a sum in this type, with room for the steps around it.
Number rounding(const Numbers& group, DataType type) {
  return (16 + std::min<size_t>(group.size(), 1024)) * test::ulp(1, type);
}

Range total(Numbers group, DataType from, DataType type, bool is_mean) {
  for (Number& x : group) x = test::reference_cast(x, from, type, ConvertPolicy::WRAP);
  const Number divisor = is_mean ? group.size() : 1;
  if (!is_data_type_float(type)) {
    uint64_t bits = 0;
    for (const Number x : group) bits += x < 0 ? static_cast<int64_t>(x) : static_cast<uint64_t>(x);
    const Number sum = type == DataType::BOOL ? converted(bits, type) : test::wrapped(bits, type);
    const double mean = static_cast<double>(sum) / static_cast<double>(divisor);
    return Range::exactly(is_mean ? converted(mean, type) : sum);
  }
  const DataType inner = compute_type_for(type);
  const Number size = sum_of(group, [](Number x) { return std::isfinite(x) ? std::abs(x) : 0; });
  if (size > test::highest(inner)) return Range::anything();
  return Range::around(sum_of(group) / divisor,
                       (rounding(group, inner) * size / divisor) + test::ulp(0, inner));
}

Range spread(Numbers group, double ddof, bool is_root) {
  // Whatever `ddof` is.
  if (group.empty()) return Range::exactly(NAN);
  for (Number& x : group) x = converted(x, DataType::F64);
  const Number mean = sum_of(group) / group.size();
  const Number size = sum_of(group, [](Number x) { return x * x; });
  if (size > test::highest(DataType::F64) / 4 && std::isfinite(size)) return Range::anything();
  const Number squares = sum_of(group, [mean](Number x) { return (x - mean) * (x - mean); });
  const Number error = rounding(group, DataType::F64);
  const Number margin =
      (error * (squares + (error * size))) + (group.size() * test::ulp(0, DataType::F64));
  const Number divisor = std::max<Number>(static_cast<double>(group.size()) - ddof, 0);
  if (divisor == 0 && squares <= margin) return Range::anything();
  const auto finish = [&](Number sum) {
    const Number variance = converted(sum / divisor, DataType::F64);
    return is_root ? std::sqrt(variance) : variance;
  };
  return {finish(std::max<Number>(squares - margin, 0)), finish(squares + margin)};
}

Range extreme(const Numbers& group, bool is_highest, bool gives_index) {
  require(!group.empty(), "took an empty axis");
  size_t best = 0;
  for (size_t i = 1; i < group.size() && !std::isnan(group[best]); ++i) {
    const Number low = is_highest ? group[best] : group[i];
    const Number high = is_highest ? group[i] : group[best];
    const bool breaks_tie = !gives_index && low == high && std::signbit(low);
    if (std::isnan(group[i]) || low < high || breaks_tie) best = i;
  }
  return Range::exactly(gives_index ? best : group[best]);
}

Range reduced(const Question& question, const Numbers& group) {
  const std::string& name = question.name();
  if (name == "Sum" || name == "Mean") {
    return total(group, question.type(0), question.outputs[0].data_type(), name == "Mean");
  }
  if (name == "Var" || name == "Std")
    return spread(group, question.call.real("ddof", 0), name == "Std");
  const auto zeros = static_cast<size_t>(std::count(group.begin(), group.end(), 0));
  if (name == "Any") return Range::exactly(zeros < group.size() ? 1 : 0);
  if (name == "All") return Range::exactly(zeros == 0 ? 1 : 0);
  return extreme(group, name == "Max" || name == "Argmax", name[0] == 'A');
}

Expected reduction(const Question& question) {
  std::vector<int64_t> all(question.shape(0).size());
  std::iota(all.begin(), all.end(), 0);
  const Groups groups(question.shape(0), question.call.integers("axis").value_or(all));
  const Numbers x = question.numbers(0);
  Expected expected{question.call.flag("keepdims") ? groups.kept_shape : groups.rest_shape, {}};
  for (const int64_t start : groups.starts()) {
    expected.ranges.push_back(reduced(question, groups.group_at(start, x)));
  }
  return expected;
}

std::vector<Range> softmax(const Numbers& group, DataType type, bool is_log) {
  const Number top = extreme(group, true, false).low;
  const Number sum = sum_of(group, [top](Number x) { return std::exp(x - top); });
  const Number tiny = test::ulp(0, type) / test::ulp(1, type);
  std::vector<Range> ranges;
  for (const Number x : group) {
    const Number log = x - top - std::log(sum);
    const Number error =
        rounding(group, type) + (std::isfinite(log) ? -4 * log * test::ulp(1, type) : 0);
    ranges.push_back(is_log ? Range::around(log, error)
                            : Range::around(std::exp(log), (std::exp(log) * error) + tiny));
  }
  return ranges;
}

std::vector<Range> norm(const Numbers& group, const Numbers& weight, const Numbers& bias,
                        Number epsilon, DataType type, bool is_centred) {
  const Number mean = is_centred ? sum_of(group) / group.size() : 0;
  const Number variance =
      sum_of(group, [mean](Number x) { return (x - mean) * (x - mean); }) / group.size();
  const Number size = sum_of(group, [](Number x) { return std::isfinite(x) ? x * x : 0; });
  const Number error = rounding(group, type);
  // The mean is only so exact, and the ends of the range are left to norm_range_test.cpp.
  const Number noise =
      (error * error * size / group.size()) + (test::ulp(0, type) / test::ulp(1, type));
  const bool is_free = size + epsilon > test::highest(type) / 4 || variance + epsilon < 16 * noise;
  const Number scale = 1 / std::sqrt(variance + epsilon);
  std::vector<Range> ranges;
  for (size_t i = 0; i < group.size(); ++i) {
    const Number unit = (group[i] - mean) * scale;
    const Number reach = ((1 + std::abs(unit)) * std::abs(weight[i])) + std::abs(bias[i]);
    const bool may_overflow = !(reach < test::highest(type));
    ranges.push_back(is_free || (may_overflow && !std::isnan(unit))
                         ? Range::anything()
                         : Range::around((unit * weight[i]) + bias[i],
                                         (4 * error * reach) + test::ulp(0, type)));
  }
  return ranges;
}

Expected normalization(const Question& question) {
  const std::string& name = question.name();
  const Groups groups(question.shape(0),
                      question.call.integers("axis").value_or(std::vector<int64_t>{-1}));
  Expected expected{question.shape(0), {}};
  if (groups.is_empty) return expected;
  const DataType type = compute_type_for(question.outputs[0].data_type());
  const auto operand = [&](size_t input, Number absent) {
    if (input >= question.inputs.size()) return Numbers(groups.members.size(), absent);
    Numbers numbers = question.broadcast(input, input == 0 ? expected.shape : groups.group_shape);
    for (Number& x : numbers) x = converted(x, type);
    return numbers;
  };
  const Numbers x = operand(0, 0);
  const Numbers weight = operand(1, 1);
  const Numbers bias = operand(2, 0);
  expected.ranges.resize(x.size());
  for (const int64_t start : groups.starts()) {
    const Numbers group = groups.group_at(start, x);
    const std::vector<Range> ranges =
        name == "Softmax" || name == "LogSoftmax"
            ? softmax(group, type, name == "LogSoftmax")
            : norm(group, weight, bias, question.call.real("eps", 1e-5), type, name == "LayerNorm");
    for (size_t i = 0; i < ranges.size(); ++i)
      expected.ranges[start + groups.members[i]] = ranges[i];
  }
  return expected;
}

}  // namespace

std::optional<Expected> expected_of_group(const Question& question) {
  for (const char* name : {"Softmax", "LogSoftmax", "LayerNorm", "RmsNorm"}) {
    if (question.name() == name) return normalization(question);
  }
  for (const char* name :
       {"Sum", "Mean", "Var", "Std", "Max", "Min", "Argmax", "Argmin", "Any", "All"}) {
    if (question.name() == name) return reduction(question);
  }
  return std::nullopt;
}

}  // namespace lanewise::fuzz
