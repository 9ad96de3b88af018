#include "model/lower/node_context.h"

#include <algorithm>

#include "core/rules/promotion.h"
#include "model/ir/printable.h"
#include "ops/run/node_for.h"

namespace lanewise::model {
namespace {

// Elements that decide shapes are part of the key of a plan.
constexpr int64_t kMostElementsRead = 65536;

}  // namespace

Symbols NodeContext::lower(Emitter& emitter, const ModelNode& node,
                           const std::function<Symbol(ValueId)>& value_of) {
  NodeContext at(emitter, node, value_of);
  at.inputs.reserve(node.inputs.size());
  for (const ValueId input : node.inputs)
    at.inputs.push_back(input != kAbsent ? value_of(input) : Symbol());

  const DataType given = node.widens ? at[0].type() : DataType::UNKNOWN;
  for (Symbol& input : at.inputs) {
    if (is_half(given) && input && is_half(input.type())) input = cast(input, DataType::F32);
  }
  at.set(0, node.lower(at));
  for (size_t index = 0; index < at.outputs_.size(); ++index) {
    Symbol& output = at.outputs_[index];
    if (at.wants(index) && !output) expected("at most ", index, " output(s), got more");
    if (is_half(given) && output && output.type() == DataType::F32) output = cast(output, given);
  }
  return std::move(at.outputs_);
}

ConstantPtr NodeContext::elements_of(size_t input) const {
  const Symbol symbol = (*this)[input] ? value_of_(node.inputs[input]) : Symbol();
  if (!symbol) expected("input ", input, ", got none");
  if (symbol.count() > kMostElementsRead)
    expected("at most ", kMostElementsRead, " elements in input ", input, ", got ", symbol.shape());
  const Weight weight = symbol.weight();
  if (!weight) throw NeedsElements(node.inputs[input]);
  return weight.view ? select_from(*weight.tensor, *weight.view) : weight.tensor;
}

std::vector<int64_t> NodeContext::integers_in(size_t input) const {
  const ConstantPtr elements = elements_of(input);
  if (!is_integer(elements->info().data_type()) && elements->info().num_elements() > 0)
    expected("integers in input ", input, ", got ", elements->info().data_type());
  return elements_as<int64_t>(*elements);
}

std::vector<double> NodeContext::reals_in(size_t input) const {
  return elements_as<double>(*elements_of(input));
}

int64_t NodeContext::integer_in(size_t input) const {
  const std::vector<int64_t> all = integers_in(input);
  if (all.size() != 1) expected("one element in input ", input, ", got ", all.size());
  return all[0];
}

double NodeContext::real_in(size_t input) const {
  const std::vector<double> all = reals_in(input);
  if (all.size() != 1) expected("one element in input ", input, ", got ", all.size());
  return all[0];
}

std::optional<std::vector<int64_t>> NodeContext::list(const char* name, size_t input) const {
  if (find(name) == nullptr)
    return (*this)[input] ? std::optional(integers_in(input)) : std::nullopt;
  if ((*this)[input]) expected(name, " as an attribute or as an input, got both");
  std::vector<int64_t> items;
  for (const ValuePtr& item :
       node.primitive->RequireAttr(name, Value::Kind::SEQUENCE).as_sequence())
    items.push_back(item->as_integer());
  return items;
}

std::vector<int64_t> NodeContext::required_list(const char* name, size_t input) const {
  auto items = list(name, input);
  if (!items) expected(name, ", got none");
  return std::move(*items);
}

std::vector<double> NodeContext::reals(const char* name) const {
  std::vector<double> items;
  if (find(name) == nullptr) return items;
  for (const ValuePtr& item :
       node.primitive->RequireAttr(name, Value::Kind::SEQUENCE).as_sequence())
    items.push_back(item->as_float());
  return items;
}

int64_t NodeContext::positive(const char* name, std::optional<int64_t> fallback) const {
  const int64_t value = integer(name, fallback);
  if (value < 1 || value > INT32_MAX) expected(name, " from 1 to 2^31 - 1, got ", value);
  return value;
}

Symbol lower_primitive(NodeContext& at) {
  const Symbols outputs = at.emit.apply(node_for(*at.node.primitive), at.inputs);
  for (size_t index = 1; index < outputs.size(); ++index) at.set(index, outputs[index]);
  return outputs[0];
}

Error error_in(const ModelNode& node, const Error& error) {
  // A message may quote an attribute.
  constexpr size_t kLongestMessage = 1000;
  return Error(failure(error.status().error_code(), kName, "in ", node.label(), ": ",
                       printable(error.what(), kLongestMessage)));
}

}  // namespace lanewise::model
