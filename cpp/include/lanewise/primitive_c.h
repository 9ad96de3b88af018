#pragma once

#include <string>
#include <vector>

#include "lanewise/export.h"
#include "lanewise/primitive.h"

namespace lanewise {

/// The base of primitives that are written as C++ classes: one that names its inputs and outputs.
/// Where it has names, inference refuses more inputs than are named, and more outputs. A subclass
/// that only sets names and attributes need not override Clone, but is then unequal to its clones.
class LANEWISE_API PrimitiveC : public Primitive {
 public:
  explicit PrimitiveC(const std::string& name) : Primitive(name) {}
  PrimitiveC(const std::string& name, const std::vector<std::string>& input_names,
             const std::vector<std::string>& output_names)
      : Primitive(name) {
    InitIOName(input_names, output_names);
  }
  /// As for any Primitive, a move copies, and so leaves its source whole.
  PrimitiveC(const PrimitiveC&) = default;
  PrimitiveC& operator=(const PrimitiveC&) = default;
  ~PrimitiveC() override = default;

  PrimitivePtr Clone() override;

  const std::vector<std::string>& input_names() const { return input_names_; }
  const std::vector<std::string>& output_names() const { return output_names_; }

 protected:
  void InitIOName(const std::vector<std::string>& input_names,
                  const std::vector<std::string>& output_names) {
    input_names_ = input_names;
    output_names_ = output_names;
  }

 private:
  std::vector<std::string> input_names_;
  std::vector<std::string> output_names_;
};

}  // namespace lanewise
