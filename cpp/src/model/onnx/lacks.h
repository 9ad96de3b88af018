#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/ir/network.h"

namespace lanewise::onnx {

/// What a model needs that we lack. All texts must be safe to print, apart from attributes' names.
class Lacks {
 public:
  bool empty() const { return places_.empty(); }

  void add(const std::string& what, const std::string& where);
  void add(const std::string& what, const model::ModelNode& node);
  void add_attribute(std::string_view name, const model::ModelNode& node,
                     const std::string& detail = "");

  /// A line for each, with its first place.
  std::vector<std::string> lines() const;

 private:
  struct Places {
    std::string first;
    size_t count = 0;
  };

  /// Null unless it is new, and there is room for it.
  Places* count(const std::string& what);

  std::map<std::string, Places> places_;
};

}  // namespace lanewise::onnx
