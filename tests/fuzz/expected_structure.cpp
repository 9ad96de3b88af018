// Operators that cut, join, repeat and pad, by where each element of the result comes from.

#include <algorithm>
#include <functional>
#include <numeric>

#include "expected.h"
#include "verdict.h"

namespace lanewise::fuzz {
namespace {

using Index = std::vector<int64_t>;
/// Turns an index of the result into one of an input, and says which input. -1 stands for `fill`.
using Source = std::function<int(Index&)>;

Expected traced_back(const Question& question, size_t output, const TensorShape& shape,
                     const Source& source, const test::Bytes& fill = {}) {
  const TensorInfo& result = question.outputs.at(output);
  require(shape == result.tensor_shape(), "expected shape ", shape);
  std::vector<test::Bytes> elements;
  for (const test::Array* input : question.inputs) elements.push_back(input->elements());
  Expected expected{shape, {}};
  for (int64_t i = 0; i < result.num_elements(); ++i) {
    Index index(shape.size());
    for (int64_t left = i, axis = shape.size(); axis-- > 0; left /= shape[axis])
      index[axis] = left % shape[axis];
    const int input = source(index);
    int64_t flat = 0;
    for (size_t axis = 0; input >= 0 && axis < index.size(); ++axis)
      flat = (flat * question.shape(input)[axis]) + index[axis];
    const uint8_t* element =
        input < 0 ? fill.data() : &elements[input].at(flat * result.element_size());
    expected.bytes.insert(expected.bytes.end(), element, element + result.element_size());
  }
  return expected;
}

size_t axis_of(const Question& question) {
  return axis_from(question.call.integers("axis").value_or(Index{0})[0], question.shape(0).size());
}

Expected slice(const Question& question) {
  const Index starts = *question.call.integers("starts");
  const Index ends = *question.call.integers("ends");
  const Index steps = question.call.integers("steps").value_or(Index(starts.size(), 1));
  Index leading(starts.size());
  std::iota(leading.begin(), leading.end(), 0);
  const Index axes = question.call.integers("axes").value_or(leading);
  TensorShape shape = question.shape(0);
  Index firsts(shape.size(), 0);
  Index strides(shape.size(), 1);
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t axis = axis_from(axes[i], shape.size());
    const Number extent = shape[axis];
    const auto placed = [&](Number at) {
      at += at < 0 ? extent : 0;
      return steps[i] > 0 ? std::clamp<Number>(at, 0, extent)
                          : std::clamp<Number>(at, -1, extent - 1);
    };
    firsts[axis] = static_cast<int64_t>(placed(starts[i]));
    strides[axis] = steps[i];
    const Number count = std::ceil((placed(ends[i]) - placed(starts[i])) / steps[i]);
    shape[axis] = std::max<int64_t>(static_cast<int64_t>(count), 0);
  }
  return traced_back(question, 0, shape, [&](Index& index) {
    for (size_t axis = 0; axis < index.size(); ++axis)
      index[axis] = firsts[axis] + (index[axis] * strides[axis]);
    return 0;
  });
}

Expected concat(const Question& question) {
  const size_t axis = axis_of(question);
  TensorShape shape = question.shape(0);
  for (size_t i = 1; i < question.inputs.size(); ++i) shape[axis] += question.shape(i)[axis];
  return traced_back(question, 0, shape, [&](Index& index) {
    int input = 0;
    while (index[axis] >= question.shape(input)[axis]) index[axis] -= question.shape(input++)[axis];
    return input;
  });
}

std::vector<Expected> split(const Question& question) {
  const size_t axis = axis_of(question);
  const Index sizes = *question.call.integers("sizes");
  std::vector<Expected> parts;
  TensorShape shape = question.shape(0);
  int64_t start = 0;
  for (const int64_t size : sizes) {
    shape[axis] = size;
    parts.push_back(traced_back(question, parts.size(), shape, [&](Index& index) {
      index[axis] += start;
      return 0;
    }));
    start += size;
  }
  require(start == question.shape(0)[axis], "split took sizes that do not add up");
  return parts;
}

Expected repeated(const Question& question) {
  const TensorShape& from = question.shape(0);
  const bool tiles = question.name() == "Tile";
  Index extents = *question.call.integers(tiles ? "repeats" : "shape");
  if (extents.size() < from.size())
    extents.insert(extents.begin(), from.size() - extents.size(), 1);
  const auto added = static_cast<int64_t>(extents.size() - from.size());
  for (size_t axis = 0; axis < from.size(); ++axis) {
    int64_t& extent = extents[added + axis];
    if (tiles || extent == 1) extent *= from[axis];
  }
  return traced_back(question, 0, TensorShape(extents), [&](Index& index) {
    index.erase(index.begin(), index.begin() + added);
    for (size_t axis = 0; axis < from.size(); ++axis) index[axis] %= from[axis];
    return 0;
  });
}

/// The index that a position outside an axis repeats.
int64_t folded(const std::string& mode, int64_t at, int64_t extent) {
  if (mode == "edge" || extent == 1) return std::clamp<int64_t>(at, 0, extent - 1);
  const int64_t period = mode == "wrap" ? extent : (2 * extent) - (mode == "reflect" ? 2 : 0);
  at = ((at % period) + period) % period;
  return at < extent ? at : period - at - (mode == "reflect" ? 0 : 1);
}

Expected pad(const Question& question) {
  const TensorInfo& result = question.outputs[0];
  const TensorShape& from = question.shape(0);
  const Index before = *question.call.integers("before");
  const Index after = *question.call.integers("after");
  const Value* given = question.call.find("mode");
  const std::string mode = given != nullptr ? given->as_string() : "constant";
  TensorShape shape = from;
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += before[axis] + after[axis];
  test::Bytes fill(result.element_size());
  if (question.inputs.size() == 2) {
    fill = question.inputs[1]->elements();
  } else if (is_data_type_quantized(result.data_type())) {
    fill = test::bytes_of({Number(result.quantization_info().offset()[0])}, result.data_type());
  }
  const auto source = [&](Index& index) {
    for (size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] -= before[axis];
      if (index[axis] >= 0 && index[axis] < from[axis]) continue;
      if (mode == "constant") return -1;
      index[axis] = folded(mode, index[axis], from[axis]);
    }
    return 0;
  };
  return traced_back(question, 0, shape, source, fill);
}

}  // namespace

std::vector<Expected> expected_of_structure(const Question& question) {
  const std::string& name = question.name();
  if (name == "Slice") return {slice(question)};
  if (name == "Concat") return {concat(question)};
  if (name == "Split") return split(question);
  if (name == "Expand" || name == "Tile") return {repeated(question)};
  if (name == "Pad") return {pad(question)};
  return {};
}

}  // namespace lanewise::fuzz
