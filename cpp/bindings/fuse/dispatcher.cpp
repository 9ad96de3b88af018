#include "fuse/dispatcher.h"

#include <cstddef>
#include <utility>

#include "arrays/array_tensor.h"
#include "bind_functions.h"
#include "fast_call.h"
#include "fuse/array_call.h"
#include "fuse/calls.h"
#include "fuse/hooks.h"
#include "fuse/results.h"
#include "fuse/tape_plan.h"
#include "fuse/values.h"
#include "python_calls.h"

// After Python.h.
#include <structmember.h>

namespace lanewise::python {
namespace {

/// Immutable. It is a plain vectorcall type, since pybind11's would cost as much as a small call.
struct Dispatcher {
  PyObject base;
  vectorcallfunc vectorcall;
  PyObject* function;
  bool is_strict;
  /// False if the function accepts `out` itself.
  bool takes_out;
  /// 0 if fusion is switched off.
  int64_t smallest_work;
};

PyTypeObject* dispatcher_type = nullptr;

Dispatcher& dispatcher_of(py::handle self) { return *reinterpret_cast<Dispatcher*>(self.ptr()); }

/// Runs the body, and puts its results into `out=` if that is among the arguments.
py::object run_body(Session& session, py::handle self, const Arguments& arguments, bool is_plain) {
  const Dispatcher& dispatcher = dispatcher_of(self);
  const auto run = [&](const Arguments& own) {
    if (is_plain) return call_plainly(dispatcher.function, own);
    py::object result = call(session, dispatcher.function, own);
    return session.is_lazy_truth(result) ? session.computed_truth(std::move(result)) : result;
  };
  size_t out = arguments.count;
  while (out < arguments.total() &&
         PyUnicode_CompareWithASCIIString(arguments.keyword(out).ptr(), "out") != 0) {
    ++out;
  }
  if (!dispatcher.takes_out || out == arguments.total()) return run(arguments);

  Arguments::Buffer values;
  py::list names;
  for (size_t position = 0; position < arguments.total(); ++position) {
    if (position == out) continue;
    values.push_back(arguments.values[position]);
    if (position >= arguments.count) names.append(arguments.keyword(position));
  }
  const py::tuple keywords(names);
  py::object result =
      run({values.begin(), arguments.count, names.empty() ? nullptr : keywords.ptr()});
  if (!result || arguments[out].is_none()) return result;
  return call_python(tracer().deliver, self, result, arguments[out]);
}

/// Gives a session another mode for a while.
class ModeScope {
 public:
  ModeScope(Session& session, Mode mode) : session_(session), other_(std::move(mode)) {
    std::swap(session_.mode, other_);
  }
  ModeScope(const ModeScope&) = delete;
  ModeScope& operator=(const ModeScope&) = delete;
  ~ModeScope() { std::swap(session_.mode, other_); }

 private:
  Session& session_;
  Mode other_;
};

/// A call from code that is not instrumented. It leaves nothing pending, even if the body raises.
py::object run_call(py::handle self, const Arguments& arguments, py::handle log) {
  Session& session = Session::current();
  if (session.tape.is_flushing()) return run_body(session, self, arguments, true);
  session.flush();  // A signal handler or a finalizer may have come here from inside another call.

  Mode mode;
  const bool is_enabled = dispatcher_of(self).smallest_work > 0;
  mode.is_strict = dispatcher_of(self).is_strict && is_enabled;
  mode.log = py::reinterpret_borrow<py::object>(log);
  mode.depth = session.mode.depth;
  mode.smallest_work = is_enabled ? dispatcher_of(self).smallest_work : INT64_MAX;
  const ModeScope scope(session, std::move(mode));
  auto result = py::reinterpret_steal<py::object>(
      translating_exceptions([&] { return run_body(session, self, arguments, !is_enabled); }));
  if (!result) {
    if (session.tape.empty()) return result;
    py::error_already_set error;
    session.flush();
    error.restore();
    return result;
  }
  result = finish_result(session, result);
  if (!session.mode.refusal) return result;
  py::set_error(py::type::handle_of(session.mode.refusal), session.mode.refusal);
  return {};
}

PyObject* call_fused(PyObject* self, PyObject* const* values, size_t count, PyObject* keywords) {
  return translating_exceptions([&] {
    return run_call(self, {values, static_cast<size_t>(PyVectorcall_NARGS(count)), keywords}, {});
  });
}

/// The first argument is the log.
PyObject* call_logged(PyObject* self, PyObject* const* values, size_t count, PyObject* keywords) {
  return translating_exceptions([&] {
    if (count == 0) throw py::type_error("wrong number of arguments");
    return run_call(self, {values + 1, count - 1, keywords}, values[0]);
  });
}

PyObject* create_dispatcher(PyTypeObject* type, PyObject* arguments, PyObject* /*keywords*/) {
  PyObject* function = nullptr;
  int is_strict = 0;
  int takes_out = 0;
  long long smallest_work = 0;
  if (PyArg_ParseTuple(arguments, "OppL", &function, &is_strict, &takes_out, &smallest_work) == 0)
    return nullptr;
  PyObject* const self = type->tp_alloc(type, 0);
  if (self == nullptr) return nullptr;
  Dispatcher& dispatcher = dispatcher_of(self);
  dispatcher.vectorcall = call_fused;
  dispatcher.function = Py_NewRef(function);
  dispatcher.is_strict = is_strict != 0;
  dispatcher.takes_out = takes_out != 0;
  dispatcher.smallest_work = smallest_work;
  return self;
}

/// Any cycle passes through a dict or a cell, which the collector clears, so the type needs no
/// `tp_clear`.
int traverse_dispatcher(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(dispatcher_of(self).function);
  return 0;
}

void deallocate_dispatcher(PyObject* self) {
  PyObject_GC_UnTrack(self);
  Py_DECREF(dispatcher_of(self).function);
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

/// Gives a subclass the quick calls that Python reserves for types written in C: by vectorcall,
/// and, if it has `__get__`, as a method without a bound object. It must not define `__call__`.
PyObject* init_subclass(PyObject* subclass, PyObject* /*no_arguments*/) {
  auto* type = reinterpret_cast<PyTypeObject*>(subclass);
  type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
  if (type->tp_descr_get != nullptr) type->tp_flags |= Py_TPFLAGS_METHOD_DESCRIPTOR;
  Py_RETURN_NONE;
}

py::object make_dispatcher_type() {
  const auto untyped_call = reinterpret_cast<void (*)()>(call_logged);
  static PyMethodDef methods[] = {
      {"_call_logged", reinterpret_cast<PyCFunction>(untyped_call), METH_FASTCALL | METH_KEYWORDS,
       nullptr},
      {"__init_subclass__", init_subclass, METH_NOARGS | METH_CLASS, nullptr},
      {}};
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Dispatcher, vectorcall), READONLY, nullptr},
      {"_function", T_OBJECT_EX, offsetof(Dispatcher, function), READONLY, nullptr},
      {"_is_strict", T_BOOL, offsetof(Dispatcher, is_strict), READONLY, nullptr},
      {}};
  static PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(create_dispatcher)},
                                {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                {Py_tp_traverse, reinterpret_cast<void*>(traverse_dispatcher)},
                                {Py_tp_dealloc, reinterpret_cast<void*>(deallocate_dispatcher)},
                                {Py_tp_methods, methods},
                                {Py_tp_members, members},
                                {0, nullptr}};
  static PyType_Spec spec{"lanewise._native.Dispatcher", sizeof(Dispatcher), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC |
                              Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE,
                          slots};
  return checked(PyType_FromSpec(&spec));
}

}  // namespace

bool is_dispatcher(py::handle value) { return PyObject_TypeCheck(value.ptr(), dispatcher_type); }

py::object call_inlined(Session& session, py::handle dispatcher, const Arguments& arguments) {
  Mode& mode = session.mode;
  const bool was_strict =
      std::exchange(mode.is_strict, mode.is_strict || dispatcher_of(dispatcher).is_strict);
  py::object globals = std::exchange(mode.globals, {});
  auto result = py::reinterpret_steal<py::object>(
      translating_exceptions([&] { return run_body(session, dispatcher, arguments, false); }));
  mode.is_strict = was_strict;
  mode.globals = std::move(globals);
  return result;
}

void bind_fuse(py::module_& module) {
  bind_graph(module);
  bind_rules(module);
  bind_lazy_array(module);
  bind_hooks(module);
  bind_results(module);
  const py::object type = make_dispatcher_type();
  dispatcher_type = reinterpret_cast<PyTypeObject*>(type.inc_ref().ptr());
  module.add_object("Dispatcher", type);
  module.def("clear_fusion_caches", [] {
    clear_fragment_cache();
    TapePlan::clear_cache();
  });
  module.attr("SMALLEST_FUSED_WORK") = kSmallestFusedWork;
}

}  // namespace lanewise::python
