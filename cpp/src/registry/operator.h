#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/internal.h"
#include "lanewise/registry.h"

namespace lanewise {

struct BuiltIn;

/// A registered operator. Immutable, and shared with the calls that use it.
struct Operator {
  /// KernelInterface::Infer, on a clone to which it may add attributes.
  using Rule =
      std::function<Status(std::vector<TensorDesc>& inputs, std::vector<TensorDesc>& outputs,
                           const PrimitivePtr& node, const Kernel* kernel)>;
  enum class Origin {
    kBuiltIn,
    kCpp,
    kPython,
    kWrapper,
    kUnregistered,  ///< Made for one use, so its name does not tell what it does.
  };

  std::string provider;
  std::string name;
  Origin origin = Origin::kCpp;
  Rule infer;
  std::function<std::unique_ptr<Kernel>()> make_kernel;
  std::vector<size_t> const_input_indexes;
  /// The inputs that it promotes to one type, among which a Python scalar is therefore weak.
  std::vector<size_t> promoted_input_indexes;
  /// Null unless it is one of ours.
  std::shared_ptr<const BuiltIn> built_in;
  /// The plug-in that it came from, if any.
  const void* plugin = nullptr;

  bool is_custom() const { return origin == Origin::kCpp || origin == Origin::kPython; }
};

using OperatorPtr = std::shared_ptr<const Operator>;

/// Throws Error if it has no shape rule.
Operator operator_from(OpDefinition definition);

/// Registers all of them, or throws Error and registers none. A plug-in may repeat its own.
LANEWISE_INTERNAL void register_operators(std::vector<Operator> operators, bool replace);

/// Throws Error if there is no such operator, or if `provider` is empty and there are several.
LANEWISE_INTERNAL OperatorPtr find_operator(const std::string& provider, const std::string& name);

/// Counts registrations, so that an answer from before one can be told from an answer after it.
uint64_t registry_generation();

/// What the registry starts with. Defined in ops/.
std::vector<Operator> built_in_operators();

}  // namespace lanewise
