#include "model/onnx/lacks.h"

#include "core/errors.h"
#include "model/ir/printable.h"

namespace lanewise::onnx {

void Lacks::add(const std::string& what, const std::string& where) {
  constexpr size_t kMostListed = 500;
  if (places_.size() == kMostListed && places_.count(what) == 0) return;
  ++places_.try_emplace(what, Places{where, 0}).first->second.count;
}

void Lacks::add_attribute(std::string_view name, const model::ModelNode& node,
                          const std::string& detail) {
  add("attribute " + model::printable(name) + detail + " of " + model::printable(node.type()),
      node.label());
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
