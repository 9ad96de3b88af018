#pragma once

// What lanewise/_fuse tells the extension once, as it loads. None of it changes afterwards.

#include <cstddef>
#include <unordered_map>
#include <unordered_set>

#include "numpy_api.h"

namespace lanewise::python {

/// What a known function does with its arguments. lanewise/_fuse/rules.py explains each value.
struct Rule {
  enum class Kind {
    kTraced,
    kView,
    kStep,
    kTypeQuestion,
    kShapeQuestion,
    kKeeps,
    kIterates,
    kInert,
    kGetAttribute,
    kSum,
    kLooksUp,
    kMerges,
  };
  enum class Work { kBroadcast, kShape, kProduct, kGather, kNone };

  Kind kind;
  Work work;
  /// It writes to no positional argument before this one.
  size_t first_output;
  /// For a method, the unbound one.
  py::handle function;
};

struct Tracer {
  /// Null for a function that has no rule.
  const Rule* rule_for(const void* identity) const {
    const auto found = rules.find(identity);
    return found != rules.end() ? &found->second : nullptr;
  }

  std::unordered_map<const void*, Rule> rules;
  /// Their instances hold no array, and run no code but Python's, NumPy's or ours.
  std::unordered_set<const PyTypeObject*> inert_types;
  /// Iterating over their instances only hands out references.
  std::unordered_set<const PyTypeObject*> container_types;
  /// Their instances iterate over what their `__reduce__` lists.
  std::unordered_set<const PyTypeObject*> wrapper_types;

  // lanewise/_fuse/callbacks.py documents these.
  py::object trace, instrument, instrumented, refusal, deliver, call_partial, add_up, error_state,
      default_error_state, reports_errors, quiet_context, memmap, partial, ufunc;
  const Rule* get_item;
  const Rule* set_item;
  const Rule* assign;
};

/// Only once `bind_rules`'s function has been called.
const Tracer& tracer();

/// What rules are looked up by. A built-in method has one, whether it is bound or not.
const void* identity_of(py::handle function);

/// The `self` of a built-in method, and else null.
py::handle self_of_built_in(py::handle function);

void bind_rules(py::module_& module);

}  // namespace lanewise::python
