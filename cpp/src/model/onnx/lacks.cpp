#include "model/onnx/lacks.h"

#include "core/errors.h"
#include "model/ir/printable.h"

namespace lanewise::onnx {

Lacks::Places* Lacks::count(const std::string& what) {
  constexpr size_t kMostListed = 500;
  if (places_.size() == kMostListed && places_.count(what) == 0) return nullptr;
  Places& places = places_[what];
  return ++places.count == 1 ? &places : nullptr;
}

void Lacks::add(const std::string& what, const std::string& where) {
  if (Places* places = count(what)) places->first = where;
}

void Lacks::add(const std::string& what, const model::ModelNode& node) {
  // A label takes as long as the node's name is, and a node may have any number of attributes.
  if (Places* places = count(what)) places->first = node.label();
}

void Lacks::add_attribute(std::string_view name, const model::ModelNode& node,
                          const std::string& detail) {
  add("attribute " + model::printable(name) + detail + " of " + model::printable(node.type()),
      node);
}

std::vector<std::string> Lacks::lines() const {
  std::vector<std::string> lines;
  for (const auto& [what, places] : places_) {
    lines.push_back(what + ", in " + places.first);
    if (places.count > 1) lines.back() += " and " + text_of(places.count - 1) + " more";
  }
  return lines;
}

}  // namespace lanewise::onnx
