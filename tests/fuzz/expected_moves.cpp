// Operators that move elements.

#include <algorithm>
#include <numeric>

#include "expected.h"
#include "support/reference.h"
#include "verdict.h"

namespace lanewise::fuzz {
namespace {

/// Element i of the result is element `sources[i]` of the first input, and keeps its channel.
Expected gathered(const Question& question, const TensorShape& shape,
                  const std::vector<int64_t>& sources) {
  const ITensorInfo& from = *question.inputs[0]->info();
  require(shape == question.outputs[0].tensor_shape(), "expected shape ", shape);
  const test::Bytes elements = question.inputs[0]->elements();
  const std::vector<int64_t> old_channels = channels_of(from);
  const std::vector<int64_t> new_channels = channels_of(question.outputs[0]);
  Expected expected{shape, {}};
  for (size_t i = 0; i < sources.size(); ++i) {
    require(new_channels[i] == old_channels.at(sources[i]), "element ", i, " changed its channel");
    const uint8_t* element = &elements[sources[i] * from.element_size()];
    expected.bytes.insert(expected.bytes.end(), element, element + from.element_size());
  }
  return expected;
}

Expected reshape(const Question& question) {
  std::vector<int64_t> target = question.call.integers("shape").value_or(std::vector<int64_t>());
  if (question.inputs.size() == 2) {
    const Numbers numbers =
        question.inputs[1]->elements().empty() ? Numbers() : question.numbers(1);
    target.assign(numbers.begin(), numbers.end());
  }
  const TensorShape& shape = question.outputs[0].tensor_shape();
  const auto agrees = [](int64_t wanted, int64_t got) { return wanted == -1 || wanted == got; };
  require(std::equal(target.begin(), target.end(), shape.begin(), shape.end(), agrees) &&
              question.outputs[0].num_elements() == question.inputs[0]->info()->num_elements(),
          "reshape gave shape ", shape);
  std::vector<int64_t> sources(question.outputs[0].num_elements());
  std::iota(sources.begin(), sources.end(), 0);
  return gathered(question, shape, sources);
}

Expected transpose(const Question& question) {
  const TensorShape& from = question.shape(0);
  std::vector<int64_t> reversed(from.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Strides dense = TensorInfo(from, DataType::U8).strides_in_bytes();
  TensorShape shape;
  Strides steps;
  for (const int64_t axis : question.call.integers("axes").value_or(reversed)) {
    shape.push_back(from[axis_from(axis, from.size())]);
    steps.push_back(dense[axis_from(axis, from.size())]);
  }
  return gathered(question, shape, test::offsets_in(Window::of(shape), steps));
}

Expected take(const Question& question) {
  const TensorShape& table = question.shape(0);
  const size_t axis =
      axis_from(question.call.integers("axis").value_or(std::vector<int64_t>{0})[0], table.size());
  TensorShape shape(table.begin(), axis);
  for (const int64_t extent : question.shape(1)) shape.push_back(extent);
  int64_t inner = 1;
  for (size_t after = axis + 1; after < table.size(); ++after) {
    shape.push_back(table[after]);
    inner *= table[after];
  }
  const Numbers indices = question.numbers(1);
  const int64_t extent = table[axis];
  const auto is_stray = [extent](Number index) { return index < -extent || index >= extent; };
  if (std::any_of(indices.begin(), indices.end(), is_stray)) return {shape, {}, {}, true};

  const auto count = static_cast<int64_t>(indices.size());
  std::vector<int64_t> sources(question.outputs[0].num_elements());
  for (int64_t i = 0; i < static_cast<int64_t>(sources.size()); ++i) {
    const int64_t index = (static_cast<int64_t>(indices[i / inner % count]) + extent) % extent;
    sources[i] = (((i / inner / count * extent) + index) * inner) + (i % inner);
  }
  return gathered(question, shape, sources);
}

Expected select(const Question& question) {
  const auto& in = question.inputs;
  const TensorShape& shape = question.shape(1);
  require(question.shape(2) == shape &&
              (question.shape(0) == shape ||
               (!shape.empty() && question.shape(0) == TensorShape{shape[0]})),
          "select took shapes that disagree");
  return {shape, {}, test::reference_select(*in[0], *in[1], *in[2], shape, SelectShapes::Strict)};
}

Expected where(const Question& question) {
  const TensorShape shape = question.broadcast_shape();
  const Numbers flags = question.broadcast(0, shape);
  const DataType type = question.outputs[0].data_type();
  if (type == DataType::BOOL || question.type(1) != question.type(2)) {
    const Numbers x = question.broadcast(1, shape);
    const Numbers y = question.broadcast(2, shape);
    Expected expected{shape, {}};
    for (size_t i = 0; i < flags.size(); ++i) {
      expected.ranges.push_back(Range::exactly(flags[i] != 0 ? x[i] : y[i]));
    }
    return expected;
  }
  test::Array mask(TensorInfo(shape, DataType::BOOL));
  test::Bytes truths;
  for (const Number flag : flags) truths.push_back(flag != 0 ? 1 : 0);
  mask.assign(truths);
  const auto& in = question.inputs;
  return {shape, {}, test::reference_select(mask, *in[1], *in[2], shape, SelectShapes::Broadcast)};
}

}  // namespace

std::optional<Expected> expected_of_move(const Question& question) {
  const std::string& name = question.name();
  if (name == "Reshape") return reshape(question);
  if (name == "Transpose") return transpose(question);
  if (name == "Take") return take(question);
  if (name == "Select") return select(question);
  if (name == "Where") return where(question);
  return std::nullopt;
}

}  // namespace lanewise::fuzz
