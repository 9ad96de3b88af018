#include "fuse/rules.h"

#include <memory>
#include <tuple>

namespace lanewise::python {
namespace {

/// Never freed: daemon threads may be in a call during exit.
const Tracer* the_tracer = nullptr;

std::unordered_set<const PyTypeObject*> types_in(py::handle types) {
  std::unordered_set<const PyTypeObject*> found;
  for (const py::handle type : types) found.insert(reinterpret_cast<PyTypeObject*>(type.ptr()));
  return found;
}

void set_tracer(py::handle module) {
  auto made = std::make_unique<Tracer>();
  for (const auto [function, fields] : py::dict(module.attr("RULES"))) {
    const auto [kind, work, first_output] = fields.cast<std::tuple<int, int, size_t>>();
    made->rules[identity_of(function)] = {static_cast<Rule::Kind>(kind),
                                          static_cast<Rule::Work>(work), first_output,
                                          function.inc_ref()};
  }
  made->inert_types = types_in(module.attr("INERT_TYPES"));
  made->container_types = types_in(module.attr("CONTAINER_TYPES"));
  made->wrapper_types = types_in(module.attr("WRAPPER_TYPES"));

  using Field = std::pair<py::object Tracer::*, const char*>;
  for (const auto& [field, name] : {
           Field{&Tracer::trace, "trace"},
           Field{&Tracer::instrument, "instrument"},
           Field{&Tracer::instrumented, "INSTRUMENTED"},
           Field{&Tracer::refusal, "refusal"},
           Field{&Tracer::deliver, "deliver"},
           Field{&Tracer::call_partial, "call_partial"},
           Field{&Tracer::add_up, "add_up"},
           Field{&Tracer::error_state, "ERROR_STATE"},
           Field{&Tracer::default_error_state, "DEFAULT_ERROR_STATE"},
           Field{&Tracer::reports_errors, "reports_errors"},
           Field{&Tracer::quiet_context, "QUIET_CONTEXT"},
       }) {
    (*made).*field = module.attr(name);
  }
  const py::module_ numpy = py::module_::import("numpy");

  made->memmap = numpy.attr("memmap");
  made->ufunc = numpy.attr("ufunc");
  made->partial = py::module_::import("functools").attr("partial");
  const py::module_ operators = py::module_::import("operator");
  made->get_item = made->rule_for(identity_of(operators.attr("getitem")));
  made->set_item = made->rule_for(identity_of(operators.attr("setitem")));
  made->assign = made->rule_for(identity_of(module.attr("assign_all")));
  the_tracer = made.release();
}

}  // namespace

const Tracer& tracer() { return *the_tracer; }

py::handle self_of_built_in(py::handle function) {
  if (!PyCFunction_Check(function.ptr())) return {};
  PyObject* const self = PyCFunction_GET_SELF(function.ptr());
  return self == nullptr || PyModule_Check(self) || PyType_Check(self) ? nullptr : self;
}

const void* identity_of(py::handle function) {
  if (self_of_built_in(function)) return reinterpret_cast<PyCFunctionObject*>(function.ptr())->m_ml;
  if (Py_IS_TYPE(function.ptr(), &PyMethodDescr_Type))
    return reinterpret_cast<PyMethodDescrObject*>(function.ptr())->d_method;
  return function.ptr();
}

void bind_rules(py::module_& module) { module.def("set_tracer", set_tracer); }

}  // namespace lanewise::python
