#include "model/onnx/signature.h"

#include <algorithm>

namespace lanewise::onnx {
namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) words.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return words;
}

}  // namespace

bool has_its_inputs(const OnnxOp& op, const std::vector<ValueId>& inputs) {
  const std::string_view signature = op.signature;
  const std::vector<std::string_view> names = split(signature.substr(0, signature.find("->")), ' ');
  const bool repeats = !names.empty() && names.back().back() == '*';
  if (inputs.size() > names.size() && !repeats) return false;
  for (size_t index = 0; index < std::max(inputs.size(), names.size()); ++index) {
    const std::string_view name = names[std::min(index, names.size() - 1)];
    if (name == "-") {
      if (index < inputs.size() && inputs[index] != kAbsent) return false;
      continue;
    }
    // One that repeats may be left out only as a whole.
    const bool is_optional =
        name.back() == '?' || (name.find('?') != name.npos && index >= inputs.size());
    if (!is_optional && (index >= inputs.size() || inputs[index] == kAbsent)) return false;
  }
  return true;
}

size_t most_outputs(const OnnxOp& op) {
  const std::string_view signature = op.signature;
  return signature.back() == '*' ? SIZE_MAX
                                 : split(signature.substr(signature.find("->")), ' ').size() - 1;
}

bool AttributeRule::allows(const Value& value) const {
  if (choices.empty()) return true;
  const std::vector<std::string_view> words = split(choices, '|');
  const auto is_listed = [&words](const Value& each) {
    return std::count(words.begin(), words.end(), each.ToString()) != 0;
  };
  if (value.kind() != Value::Kind::SEQUENCE) return is_listed(value);
  return std::all_of(value.as_sequence().begin(), value.as_sequence().end(),
                     [&](const ValuePtr& item) { return is_listed(*item); });
}

std::optional<AttributeRule> rule_for(const OnnxOp& op, std::string_view attribute) {
  for (const std::string_view word : split(op.attributes, ' ')) {
    const size_t end = std::min(word.find_first_of("=:"), word.size());
    if (word.substr(0, end) != attribute) continue;
    const std::string_view rest = word.substr(end);
    return AttributeRule{rest == ":type", rest.empty() || rest[0] != '=' ? "" : rest.substr(1)};
  }
  return std::nullopt;
}

}  // namespace lanewise::onnx
