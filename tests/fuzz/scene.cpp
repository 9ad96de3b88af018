#include "scene.h"

#include <algorithm>
#include <cstring>

#include "verdict.h"

namespace lanewise::fuzz {
namespace {

test::Bytes elements_for(Choices& choices, const Call::Input& input) {
  const DataType type = input.info.data_type();
  const size_t count = input.info.num_elements();
  test::Random random = choices.random();
  const int64_t kind = choices.between(0, 7);
  if (!is_numeric(type) || (kind == 7 && input.values.empty())) {
    test::Bytes bytes(count * input.info.element_size());
    for (uint8_t& byte : bytes) byte = random.bits();
    return bytes;
  }
  const Numbers specials = kind >= 4 ? test::special_numbers(type) : Numbers();
  const auto draw = [&](size_t i) -> Number {
    if (!input.values.empty()) return input.values[i % input.values.size()];
    if (kind < 3) return random.real(-8, 8);
    if (kind == 3) return random.between(-1, 1);
    if (random.one_in(kind == 4 ? static_cast<int>(count) : 8))
      return specials[random.bits() % specials.size()];
    return kind == 4 ? 1 : test::random_number(random, type);
  };
  Numbers numbers(count);
  for (size_t i = 0; i < count; ++i) {
    const Number x = draw(i);
    numbers[i] = test::converted(type == DataType::BOOL ? std::max<Number>(x, 0) : x, type);
  }
  return test::input_bytes_of(numbers, type);
}

}  // namespace

bool can_run(const ITensorInfo& info) {
  return info.num_elements() <= 300'000 && info.total_size() <= 1 << 23 &&
         info.num_elements() * info.element_size() <= 1 << 23;
}

Scene::Scene(Choices& choices, const Call& call) : choices_(choices), call_(call) {
  for (const Call::Input& input : call.inputs) {
    test::Array& array = allocate(input.info);
    array.assign(elements_for(choices, input));
    inputs_.push_back(&array);
  }
}

test::Array& Scene::allocate(const ITensorInfo& info) {
  // Only one ISA's micro-kernels are instrumented. Unmapped pages watch the others.
  const auto placement =
      choices_.pick({test::Placement::kHeap, test::Placement::kHeap, test::Placement::kBeforeGuard,
                     test::Placement::kAfterGuard});
  return arrays_.emplace_back(info, placement, choices_.one_in(2) ? choices_.between(1, 63) : 0);
}

ITensor* Scene::add_output(const ITensorInfo& info) {
  trace("  output ", TensorDesc(info), ", strides ", info.strides_in_bytes());
  if (!arrays_.empty() && choices_.one_in(6)) {
    const size_t index = choices_.between(0, arrays_.size() - 1);
    const test::Array& host = arrays_[index];
    TensorInfo layout = info;
    if (host.info()->tensor_shape() == info.tensor_shape() &&
        host.info()->element_size() == info.element_size() && !choices_.one_in(4)) {
      layout.init(info.tensor_shape(), info.data_type(), host.info()->strides_in_bytes(),
                  info.element_size());
    }
    if (layout.total_size() <= host.info()->total_size()) {
      const int64_t offset = choices_.between(0, host.info()->total_size() - layout.total_size());
      trace("    at byte ", offset, " of tensor ", index, ", strides ", layout.strides_in_bytes());
      has_overlap_ = true;
      return &outputs_.emplace_back(Output{{layout, host.buffer() + offset}, index}).tensor;
    }
  }
  const size_t index = arrays_.size();
  return &outputs_.emplace_back(Output{{info, allocate(info).buffer()}, index}).tensor;
}

void Scene::predict() {
  Question question{call_, inputs_, {}};
  for (const Output& output : outputs_) question.outputs.emplace_back(*output.tensor.info());
  expected_ = expected_of(question);
  require(expected_.size() == outputs_.size(), "expected ", expected_.size(), " outputs");
  for (size_t i = 0; i < outputs_.size(); ++i) {
    require(expected_[i].shape == question.outputs[i].tensor_shape(), "expected shape ",
            expected_[i].shape);
  }
  for (const test::Array& array : arrays_) before_.push_back(array.storage());
}

void Scene::require_untouched() const {
  for (size_t i = 0; i < arrays_.size(); ++i) {
    require(arrays_[i].storage() == before_[i], "a call that was refused wrote to tensor ", i);
  }
}

void Scene::require_results(const Window* window) const {
  std::vector<test::Bytes> now;
  for (const test::Array& array : arrays_) now.push_back(array.storage());
  for (size_t k = 0; k < outputs_.size(); ++k) {
    const auto& [tensor, index] = outputs_[k];
    const ITensorInfo& info = *tensor.info();
    const size_t size = info.element_size();
    const Window part = window != nullptr ? *window : Window::of(info.tensor_shape());
    const auto start =
        static_cast<int64_t>(arrays_[index].lead() + info.offset_first_element_in_bytes()) +
        (tensor.buffer() - arrays_[index].buffer());
    test::Bytes found;
    for (const int64_t place : test::offsets_in(part, info.strides_in_bytes(), start)) {
      found.insert(found.end(), &now[index][place], &now[index][place] + size);
      std::memcpy(&now[index][place], &before_[index][place], size);
    }

    const Expected& expected = expected_[k];
    const Numbers numbers =
        expected.ranges.empty() ? Numbers() : test::numbers_of(found, info.data_type());
    const std::vector<int64_t> positions =
        test::offsets_in(part, TensorInfo(info.tensor_shape(), DataType::U8).strides_in_bytes());
    for (size_t i = 0; i < positions.size(); ++i) {
      const size_t at = positions[i];
      if (expected.ranges.empty()) {
        require(std::memcmp(&found[i * size], &expected.bytes.at(at * size), size) == 0, "element ",
                at, " of output ", k, " has other bytes");
      } else if (const Range range = expected.ranges.at(at);
                 !range.holds(numbers[i], info.data_type())) {
        fail("element ", at, " of output ", k, " is ", numbers[i], ", not from ", range.low, " to ",
             range.high);
      }
    }
  }
  require(now == before_, "a byte outside the outputs' windows changed");
}

}  // namespace lanewise::fuzz
