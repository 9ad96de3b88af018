#include <algorithm>
#include <string>

#include "arrays/arguments.h"
#include "bind_functions.h"
#include "core/errors.h"
#include "core/platform/cpu_features.h"
#include "eager/kernel_cache.h"
#include "jit/code.h"
#include "lanewise/lanewise.h"
#include "runtime/memory/buffer_cache.h"

namespace lanewise::python {

void bind_runtime(py::module_& module) {
  // Reading the environment now reports a bad variable at import.
  jit::is_enabled(get_isa());
  get_num_threads();
  cache_state();

  module.attr("version") = LANEWISE_VERSION;
#ifdef __clang__
  module.attr("compiler") = "Clang " __clang_version__ ", " LANEWISE_STANDARD_LIBRARY;
#else
  module.attr("compiler") = "GCC " __VERSION__ ", " LANEWISE_STANDARD_LIBRARY;
#endif
  module.def("cpu_model", [] { return CPUInfo::get().model_name(); });
  module.def("cpu_count", [] { return CPUInfo::get().get_cpu_num(); });

  module.def("get_num_threads", &get_num_threads);
  module.def("set_num_threads", [](py::handle count) {
    set_num_threads(static_cast<int>(
        std::clamp<int64_t>(integer_from({"set_num_threads", "n"}, count), INT32_MIN, INT32_MAX)));
  });

  module.def("available_isas", [] {
    py::list names;
    for (const Isa isa : CPUInfo::get().available_isas()) names.append(to_string(isa));
    return names;
  });
  module.def("get_isa", [] { return to_string(get_isa()); });
  module.def("generates_code", [] { return jit::is_available(get_isa()); });
  module.def("set_isa",
             [](const std::string& name) { set_isa(available_isa_named(name, "set_isa")); });

  module.def("set_cache_limit", [](py::handle limit) {
    const int64_t bytes = integer_from({"set_cache_limit", "nbytes"}, limit);
    if (bytes < 0)
      throw Error(invalid_value("set_cache_limit", "expected nbytes of 0 or more, got ", bytes));
    set_cache_limit(bytes);
  });
  module.def("empty_cache", [] {
    CachedKernel::clear_cache();
    empty_cache();
  });
  module.def("cache_state", [] {
    const CacheState state = cache_state();
    return py::make_tuple(state.limit, state.held);
  });
}

}  // namespace lanewise::python
