#pragma once

// The process's operators, by provider and name. Any thread may call these functions.

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lanewise/export.h"
#include "lanewise/kernel.h"
#include "lanewise/kernel_interface.h"

namespace lanewise {

/// The provider of the built-in operators.
inline constexpr const char* kBuiltInProvider = "lanewise";

/// An operator, as it is registered.
struct OpDefinition {
  std::string provider;
  std::string name;
  std::shared_ptr<KernelInterface> shape_rule;
  /// Empty for an operator that can only be inferred.
  std::function<std::unique_ptr<Kernel>()> make_kernel = nullptr;
  /// The inputs whose values the shape rule sees on its first try.
  std::vector<size_t> const_input_indexes = {};  // NOLINT(readability-redundant-member-init)
};

/// The operator of a KernelInterface class and a Kernel class.
template <class Interface, class KernelClass>
OpDefinition define_op(std::string provider, std::string name) {
  return {std::move(provider), std::move(name), std::make_shared<Interface>(),
          [] { return std::make_unique<KernelClass>(); }};
}

/// Throws Error if the provider has an operator of that name already, unless `replace` is true.
/// Calls that are under way finish with the operator that they started with.
LANEWISE_API void register_op(OpDefinition definition, bool replace = false);

/// The providers that offer an operator of this name, sorted.
LANEWISE_API std::vector<std::string> providers_of(const std::string& name);

struct OpName {
  std::string provider;
  std::string name;
};

/// Every operator, built in or registered, sorted by name and then by provider.
LANEWISE_API std::vector<OpName> registered_ops();

/// Loads a plug-in (see plugin.h) and registers all of its operators, or throws Error and registers
/// none. Loading it again is harmless. It is never unloaded.
LANEWISE_API void load_library(const std::string& path, bool replace = false);

}  // namespace lanewise
