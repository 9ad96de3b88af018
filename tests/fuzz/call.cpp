#include "call.h"

#include <algorithm>
#include <map>

#include "registry/operator.h"
#include "verdict.h"

namespace lanewise::fuzz {

const Value* Call::find(const char* name) const {
  const Value* value = primitive.GetAttr(name).get();
  return value != nullptr && value->kind() != Value::Kind::NONE ? value : nullptr;
}

bool Call::flag(const char* name) const { return find(name) != nullptr && find(name)->as_bool(); }

double Call::real(const char* name, double fallback) const {
  return find(name) != nullptr ? find(name)->as_float() : fallback;
}

std::optional<std::vector<int64_t>> Call::integers(const char* name) const {
  const Value* value = find(name);
  if (value == nullptr) return std::nullopt;
  if (value->kind() == Value::Kind::INTEGER) return std::vector{value->as_integer()};
  if (value->kind() == Value::Kind::TENSOR) {
    const ITensor& tensor = value->as_tensor();
    const test::Bytes bytes(tensor.buffer(), tensor.buffer() + tensor.info()->total_size());
    const test::Numbers numbers = test::numbers_of(bytes, tensor.info()->data_type());
    return std::vector<int64_t>(numbers.begin(), numbers.end());
  }
  std::vector<int64_t> items;
  for (const ValuePtr& item : value->as_sequence()) items.push_back(item->as_integer());
  return items;
}

ActivationLayerInfo Call::activation() const {
  using F = ActivationLayerInfo::ActivationFunction;
  static const std::map<std::string, F> kFunctions = {{"identity", F::IDENTITY},
                                                      {"relu", F::RELU},
                                                      {"bounded_relu", F::BOUNDED_RELU},
                                                      {"relu6", F::BOUNDED_RELU},
                                                      {"clip", F::LU_BOUNDED_RELU},
                                                      {"leaky_relu", F::LEAKY_RELU},
                                                      {"linear", F::LINEAR},
                                                      {"abs", F::ABS},
                                                      {"square", F::SQUARE},
                                                      {"sqrt", F::SQRT},
                                                      {"sigmoid", F::LOGISTIC},
                                                      {"tanh", F::TANH},
                                                      {"softplus", F::SOFT_RELU},
                                                      {"elu", F::ELU},
                                                      {"swish", F::SWISH},
                                                      {"silu", F::SWISH},
                                                      {"hard_swish", F::HARD_SWISH},
                                                      {"gelu", F::GELU}};
  const Value* value = find("activation");
  if (value == nullptr) return {};
  if (value->kind() == Value::Kind::STRING) return kFunctions.at(value->as_string());
  const ValuePtrList& parts = value->as_sequence();
  const F function = kFunctions.at(parts[0]->as_string());
  if (parts.size() == 1) return function;
  const double first = parts[1]->as_float();
  if (parts.size() == 2) return {function, first};
  const double second = parts[2]->as_float();
  if (function == F::LU_BOUNDED_RELU) return {function, second, first};
  return {function, first, second};
}

std::vector<TensorDesc> Call::descs() const {
  std::vector<TensorDesc> result;
  for (const Input& input : inputs) result.emplace_back(input.info);
  return result;
}

void Call::trace() const {
  fuzz::trace(primitive.name(), " ", primitive.GetAttrsText(), " on ", get_isa());
  for (const Input& input : inputs) {
    fuzz::trace("  input ", TensorDesc(input.info), ", strides ", input.info.strides_in_bytes());
  }
}

const std::vector<std::string>& built_in_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> list;
    for (const Operator& op : built_in_operators()) list.push_back(op.name);
    return list;
  }();
  return names;
}

std::optional<Op> elementwise_op_named(const std::string& name) {
  const auto* found = std::find_if(std::begin(kOps), std::end(kOps),
                                   [&](const OpInfo& op) { return name == op.functor; });
  if (found == std::end(kOps)) return std::nullopt;
  return static_cast<Op>(found - kOps);
}

}  // namespace lanewise::fuzz
