#include "support/graph_model.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "graph/passes/simplify.h"
#include "support/testing.h"

namespace lanewise::test {
namespace {

using Item = GraphModel::Item;

Bytes bytes_of(const std::vector<int32_t>& elements) {
  const auto* first = reinterpret_cast<const uint8_t*>(elements.data());
  return {first, first + (elements.size() * sizeof(int32_t))};
}

/// For each position of `shape`, its number in an operand that broadcasts to it.
std::vector<int64_t> numbers_in(const TensorShape& operand, const TensorShape& shape) {
  Strides strides = Strides::filled(shape.size(), 0);
  int64_t stride = 1;
  for (size_t axis = operand.size(); axis-- > 0; stride *= operand[axis]) {
    if (operand[axis] > 1) strides[axis + shape.size() - operand.size()] = stride;
  }
  return offsets_in(Window::of(shape), strides);
}

std::vector<int64_t> numbers_of(const graph::Selection& selection) {
  return offsets_in(Window::of(selection.shape), selection.strides, selection.offset);
}

std::byte* origin_of(const Array& array) {
  return reinterpret_cast<std::byte*>(array.buffer()) +
         array.info()->offset_first_element_in_bytes();
}

}  // namespace

Item GraphModel::input(const TensorShape& shape, int32_t highest) {
  return input(shape,
               random_.one_in(2) ? TensorInfo(shape, DataType::S32).strides_in_bytes()
                                 : random_.strides(shape, 4, false),
               highest);
}

Item GraphModel::dense_input(const TensorShape& shape) {
  return input(shape, TensorInfo(shape, DataType::S32).strides_in_bytes(), 99);
}

Item GraphModel::input(const TensorShape& shape, const Strides& strides, int32_t highest) {
  Item item{graph_.input(shape, DataType::S32), shape, {}};
  Array& array = inputs_.emplace_back(strided_info(shape, DataType::S32, strides));
  item.elements.resize(array.info()->num_elements());
  for (int32_t& element : item.elements)
    element = static_cast<int32_t>(random_.between(0, highest));
  array.assign(bytes_of(item.elements));
  return item;
}

Item GraphModel::scalar(int32_t value) {
  Array array(TensorInfo({}, DataType::S32));
  array.assign(bytes_of({value}));
  return {graph_.constant(array), {}, {value}};
}

Item GraphModel::binary(const std::string& name, const Item& a, const Item& b) {
  const graph::Id id = graph_.apply(Primitive(name), {a.id, b.id})[0];
  Item result{id, *graph_.desc(id).shape, {}};
  const std::vector<int64_t> in_a = numbers_in(a.shape, result.shape);
  const std::vector<int64_t> in_b = numbers_in(b.shape, result.shape);
  const char op = name == "Maximum" ? '>' : name[0];
  for (size_t i = 0; i < in_a.size(); ++i) {
    const int64_t x = a.elements[in_a[i]];
    const int64_t y = b.elements[in_b[i]];
    int64_t value = std::max(x, y);
    if (op == 'A') value = x + y;
    if (op == 'M') value = x * y;
    if (op == 'R') value = ((x % y) + y) % y;
    result.elements.push_back(static_cast<int32_t>(value));
  }
  return result;
}

Item GraphModel::reduce(const std::string& name, const Item& x, const PerAxis<int64_t>& axes) {
  Primitive op(name);
  op.AddAttr("axis", MakeValue(axes)).AddAttr("keepdims", MakeValue(true));
  Primitive narrow("Astype");
  const graph::Id id =
      graph_.apply(narrow.AddAttr("dtype", MakeValue(DataType::S32)), graph_.apply(op, {x.id}))[0];
  Item result{id, *graph_.desc(id).shape, {}};
  const size_t count = graph_.desc(id).to_info().num_elements();
  std::vector<int64_t> totals(count);
  std::vector<int64_t> seen(count);
  std::vector<int64_t> where(count);
  const std::vector<int64_t> places = numbers_in(result.shape, x.shape);
  const bool sums = name == "Sum";
  for (size_t i = 0; i < places.size(); ++i) {
    const int64_t place = places[i];
    if (sums) totals[place] += x.elements[i];
    if (!sums && (seen[place] == 0 || x.elements[i] > totals[place])) {
      totals[place] = x.elements[i];
      where[place] = seen[place];
    }
    ++seen[place];
  }
  for (const int64_t each : name == "Argmax" ? where : totals)
    result.elements.push_back(static_cast<int32_t>(each));
  return result;
}

Item GraphModel::take(const Item& table, const Item& indices) {
  const graph::Id id = graph_.apply(Primitive("Take"), {table.id, indices.id})[0];
  Item result{id, *graph_.desc(id).shape, {}};
  const size_t row = table.elements.size() / table.shape[0];
  for (const int32_t index : indices.elements) {
    const int32_t* first = &table.elements[index * row];
    result.elements.insert(result.elements.end(), first, first + row);
  }
  return result;
}

Item GraphModel::view(const Item& base, const graph::Selection& selection) {
  Item result{graph_.view(base.id, selection), selection.shape, {}};
  for (const int64_t number : numbers_of(selection))
    result.elements.push_back(base.elements[number]);
  return result;
}

Item GraphModel::update(const Item& base, const Item& value, const graph::Selection& selection) {
  Item result{graph_.update(base.id, value.id, selection), base.shape, base.elements};
  const int32_t* next = value.elements.data();
  for (const int64_t number : numbers_of(selection)) result.elements[number] = *next++;
  return result;
}

std::string GraphModel::check(const std::vector<Item>& outputs) { return check(outputs, {}); }

std::string GraphModel::check(const std::vector<Item>& outputs, const std::vector<Write>& writes) {
  std::vector<Bytes> expected_inputs;
  std::vector<Strides> input_strides;
  std::vector<std::byte*> tensors;
  for (const Array& array : inputs_) {
    input_strides.push_back(array.info()->strides_in_bytes());
    tensors.push_back(origin_of(array));
    expected_inputs.push_back(array.storage());
  }
  std::vector<graph::Id> ids;
  std::vector<std::optional<Strides>> output_strides;
  for (const Item& item : outputs) {
    ids.push_back(item.id);
    output_strides.push_back(
        random_.one_in(3) ? std::optional(random_.strides(item.shape, 4, false)) : std::nullopt);
  }
  std::vector<graph::Overlap> overlaps;
  std::vector<std::byte*> written;
  for (const Write& write : writes) {
    const Array& array = *std::next(inputs_.begin(), static_cast<int64_t>(write.input));
    const std::vector<int64_t> offsets = array.offsets(Window::of(array.info()->tensor_shape()));
    const int32_t* next = write.value.elements.data();
    for (const int64_t number : numbers_of(write.selection))
      std::memcpy(&expected_inputs[write.input][offsets[number]], next++, sizeof(int32_t));

    const int64_t first = write.selection.offset;
    Strides strides = write.selection.strides;
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      const bool moves = write.selection.shape[axis] > 1;
      strides[axis] = moves ? offsets[first + strides[axis]] - offsets[first] : 4;
    }
    const int64_t offset = offsets[first] - offsets[0];
    overlaps.push_back(
        {write.input, ids.size(), write.is_offset_known ? std::optional(offset) : std::nullopt});
    ids.push_back(write.value.id);
    output_strides.emplace_back(strides);
    written.push_back(origin_of(array) + offset);
  }
  graph_.set_outputs(ids);
  const graph::Plan plan(graph::simplify(graph_), input_strides, output_strides, overlaps);
  INFO(plan.explain());

  std::list<Array> results;
  for (size_t i = 0; i < outputs.size(); ++i)
    tensors.push_back(origin_of(results.emplace_back(plan.outputs()[i])));
  tensors.insert(tensors.end(), written.begin(), written.end());
  Tensor workspace(TensorInfo({static_cast<int64_t>(plan.workspace_bytes())}, DataType::U8));
  workspace.allocate();
  plan.run(tensors.data(), reinterpret_cast<std::byte*>(workspace.buffer()), default_scheduler());

  auto item = outputs.begin();
  for (const Array& result : results) {
    Array expected(*result.info());
    expected.assign(bytes_of(item++->elements));
    CHECK((result.storage() == expected.storage()));
  }
  auto expected = expected_inputs.begin();
  for (const Array& array : inputs_) CHECK((array.storage() == *expected++));
  return plan.explain();
}

}  // namespace lanewise::test
