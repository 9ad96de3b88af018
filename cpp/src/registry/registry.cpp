#include "lanewise/registry.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <tuple>
#include <unordered_map>

#include "core/errors.h"
#include "core/list_text.h"
#include "core/no_destructor.h"
#include "core/platform/fork.h"
#include "registry/operator.h"

namespace lanewise {
namespace {

constexpr const char* kRegisterOp = "register_op";

using ByProvider = std::map<std::string, OperatorPtr>;

/// No user's code runs under this, not even a destructor: that may need Python's lock.
std::mutex registry_mutex;
const HeldAcrossFork<registry_mutex> kRegistryForkHandlers;

struct Registry {
  static Registry& get() {
    static NoDestructor<Registry> registry;
    return registry.get([] { return Registry(built_in_operators()); });
  }

  explicit Registry(std::vector<Operator> operators) {
    for (Operator& op : operators) {
      OperatorPtr& slot = by_name[op.name][op.provider];
      slot = std::make_shared<Operator>(std::move(op));
    }
  }

  const ByProvider& offers_of(const std::string& name) const {
    const auto found = by_name.find(name);
    return found != by_name.end() ? found->second : none;
  }

  std::unordered_map<std::string, ByProvider> by_name;
  const ByProvider none{};
  std::atomic<uint64_t> generation{0};
};

std::string providers_text(const ByProvider& offers) {
  return list_text(offers, [](const auto& offer) { return "'" + offer.first + "'"; });
}

}  // namespace

Operator operator_from(OpDefinition definition) {
  if (!definition.shape_rule) {
    throw Error(
        invalid_value(kRegisterOp, "expected a shape rule for ", definition.name, ", got null"));
  }
  Operator op;
  op.provider = std::move(definition.provider);
  op.name = std::move(definition.name);
  op.infer = [rule = std::move(definition.shape_rule)](
                 auto& inputs, auto& outputs, const PrimitivePtr& node, const Kernel* kernel) {
    return rule->Infer(&inputs, &outputs, node.get(), kernel);
  };
  op.make_kernel = std::move(definition.make_kernel);
  op.const_input_indexes = std::move(definition.const_input_indexes);
  return op;
}

void register_operators(std::vector<Operator> operators, bool replace) {
  // Afterwards this holds those that were replaced, and lets go of them after the lock.
  std::vector<OperatorPtr> added;
  added.reserve(operators.size());
  std::set<std::pair<std::string, std::string>> keys;
  for (Operator& op : operators) {
    if (op.provider.empty() || op.name.empty()) {
      throw Error(invalid_value(kRegisterOp, "expected a provider and a name, got '", op.provider,
                                "' and '", op.name, "'"));
    }
    if (!keys.emplace(op.provider, op.name).second) {
      throw Error(invalid_value(kRegisterOp, "expected one definition of ", op.name, ", got two"));
    }
    added.push_back(std::make_shared<Operator>(std::move(op)));
  }
  Registry& registry = Registry::get();
  const std::scoped_lock lock(registry_mutex);
  for (const OperatorPtr& op : added) {
    const ByProvider& offers = registry.offers_of(op->name);
    const auto taken = offers.find(op->provider);
    if (replace || taken == offers.end()) continue;
    if (op->plugin == nullptr || op->plugin != taken->second->plugin) {
      throw Error(invalid_value(kRegisterOp, "expected a new name or a request to replace, got ",
                                op->name, ", which provider '", op->provider,
                                "' has registered already"));
    }
  }
  for (OperatorPtr& op : added) registry.by_name[op->name][op->provider].swap(op);
  ++registry.generation;
}

OperatorPtr find_operator(const std::string& provider, const std::string& name) {
  Registry& registry = Registry::get();
  const std::scoped_lock lock(registry_mutex);
  const ByProvider& offers = registry.offers_of(name);
  if (offers.empty()) {
    throw Error(
        invalid_value(name, "expected the name of a registered operator, got '", name, "'"));
  }
  const auto found =
      provider.empty() && offers.size() == 1 ? offers.begin() : offers.find(provider);
  if (found == offers.end()) {
    throw Error(invalid_value(name, "expected a provider among ", providers_text(offers), ", got ",
                              provider.empty() ? "none" : "'" + provider + "'"));
  }
  return found->second;
}

uint64_t registry_generation() { return Registry::get().generation; }

void register_op(OpDefinition definition, bool replace) {
  register_operators({operator_from(std::move(definition))}, replace);
}

std::vector<std::string> providers_of(const std::string& name) {
  Registry& registry = Registry::get();
  const std::scoped_lock lock(registry_mutex);
  std::vector<std::string> providers;
  for (const auto& offer : registry.offers_of(name)) providers.push_back(offer.first);
  return providers;
}

std::vector<OpName> registered_ops() {
  const Registry& registry = Registry::get();
  const std::scoped_lock lock(registry_mutex);
  std::vector<OpName> names;
  for (const auto& [name, offers] : registry.by_name) {
    for (const auto& offer : offers) names.push_back({offer.first, name});
  }
  std::sort(names.begin(), names.end(), [](const OpName& a, const OpName& b) {
    return std::tie(a.name, a.provider) < std::tie(b.name, b.provider);
  });
  return names;
}

}  // namespace lanewise
