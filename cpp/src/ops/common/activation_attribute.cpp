#include <algorithm>

#include "core/errors.h"
#include "ops/common/attributes.h"

namespace lanewise {
namespace {

using Function = ActivationLayerInfo::ActivationFunction;

struct NamedActivation {
  const char* name;
  Function function;
  size_t parameters;
};

// The names and parameters of Python's `Activation`.
constexpr NamedActivation kActivations[] = {
    {"identity", Function::IDENTITY, 0},
    {"relu", Function::RELU, 0},
    {"bounded_relu", Function::BOUNDED_RELU, 1},
    {"relu6", Function::BOUNDED_RELU, 0},
    {"clip", Function::LU_BOUNDED_RELU, 2},
    {"leaky_relu", Function::LEAKY_RELU, 1},
    {"linear", Function::LINEAR, 2},
    {"abs", Function::ABS, 0},
    {"square", Function::SQUARE, 0},
    {"sqrt", Function::SQRT, 0},
    {"sigmoid", Function::LOGISTIC, 0},
    {"tanh", Function::TANH, 2},
    {"softplus", Function::SOFT_RELU, 0},
    {"elu", Function::ELU, 1},
    {"swish", Function::SWISH, 1},
    {"silu", Function::SWISH, 0},
    {"hard_swish", Function::HARD_SWISH, 0},
    {"gelu", Function::GELU, 0},
};

}  // namespace

ActivationLayerInfo Attributes::activation() const {
  constexpr const char* kName = "activation";
  const Value* value = find(kName);
  if (value == nullptr) return {};
  const ValuePtrList parts = value->kind() == Value::Kind::SEQUENCE
                                 ? value->as_sequence()
                                 : ValuePtrList{MakeValue(*value)};
  const auto is_number = [](const ValuePtr& part) {
    return part->kind() == Value::Kind::FLOAT || part->kind() == Value::Kind::INTEGER;
  };
  if (parts.empty() || parts[0]->kind() != Value::Kind::STRING ||
      !std::all_of(parts.begin() + 1, parts.end(), is_number)) {
    refuse(kName, "a name, or a name followed by numbers");
  }
  const auto* named = std::find_if(std::begin(kActivations), std::end(kActivations),
                                   [&](auto entry) { return parts[0]->as_string() == entry.name; });
  if (named == std::end(kActivations)) {
    std::string names;
    for (const NamedActivation& entry : kActivations) names += " " + text_of(entry.name);
    refuse(kName, "one of" + names, ErrorCode::INVALID_VALUE);
  }
  const size_t count = parts.size() - 1;
  const bool is_clip = named->function == Function::LU_BOUNDED_RELU;
  if (count > named->parameters || (is_clip && count != 2)) {
    refuse(kName, text_of(named->parameters) + " number(s) after " + named->name,
           ErrorCode::INVALID_VALUE);
  }
  if (count == 0) return named->function;
  if (count == 1) return {named->function, parts[1]->as_float()};
  // The kernel takes a clip's upper bound first.
  return {named->function, parts[is_clip ? 2 : 1]->as_float(), parts[is_clip ? 1 : 2]->as_float()};
}

}  // namespace lanewise
