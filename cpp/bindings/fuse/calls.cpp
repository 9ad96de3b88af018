#include "fuse/calls.h"

#include <pthread.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "arrays/dtypes.h"
#include "fuse/array_call.h"
#include "fuse/attributes.h"
#include "fuse/dispatcher.h"
#include "fuse/operators.h"
#include "fuse/values.h"
#include "python_calls.h"

// NOLINTBEGIN(misc-no-recursion): each turn unwraps one callable.
namespace lanewise::python {
namespace {

// Each instrumented frame takes C stack, where a plain one may take none.
constexpr int kMostFrames = 24;

/// Whether this thread's stack holds one more, and the making of a plan below it.
bool has_room_for_frame(int depth) {
  // So many fit in the smallest stack that we support, and looking up its bounds may read a file.
  constexpr int kFramesThatAlwaysFit = 4;
  if (depth < kFramesThatAlwaysFit || depth >= kMostFrames) return depth < kMostFrames;
#ifdef __linux__
  constexpr uintptr_t kStackToKeep = 48 << 10;
  thread_local void* lowest = nullptr;
  pthread_attr_t attributes;
  if (lowest == nullptr && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    size_t size = 0;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
  }
  return reinterpret_cast<uintptr_t>(&attributes) - reinterpret_cast<uintptr_t>(lowest) >
         kStackToKeep;
#else
  return true;
#endif
}

/// None if the code cannot be instrumented.
py::object instrumented(py::handle code) {
  const py::object address = checked(PyLong_FromVoidPtr(code.ptr()));
  // The entry lasts as long as the code does.
  PyObject* const known = PyDict_GetItem(tracer().instrumented.ptr(), address.ptr());
  return known != nullptr ? py::reinterpret_borrow<py::object>(known)
                          : call_python(tracer().instrument, code);
}

/// The same function with other code. It is made for each call, as the original may change.
py::object twin_of(py::handle function, py::handle code) {
  const auto* const own = reinterpret_cast<PyFunctionObject*>(function.ptr());
  py::object twin =
      checked(PyFunction_NewWithQualName(code.ptr(), own->func_globals, own->func_qualname));
  auto* const copy = reinterpret_cast<PyFunctionObject*>(twin.ptr());
  copy->func_defaults = Py_XNewRef(own->func_defaults);
  copy->func_kwdefaults = Py_XNewRef(own->func_kwdefaults);
  copy->func_closure = Py_XNewRef(own->func_closure);
  Py_SETREF(copy->func_builtins, Py_NewRef(own->func_builtins));
  return twin;
}

std::string_view package_of(PyObject* globals) {
  static PyObject* const key = PyUnicode_InternFromString("__name__");
  PyObject* const name = PyDict_GetItem(globals, key);
  if (name == nullptr || !PyUnicode_CheckExact(name) || !PyUnicode_IS_ASCII(name)) return {};
  const std::string_view module(static_cast<const char*>(PyUnicode_DATA(name)),
                                PyUnicode_GET_LENGTH(name));
  return module.substr(0, module.find('.'));
}

/// Whether a callee is given something that fusion could go on with.
bool has_large_operand(const Session& session, const Arguments& arguments) {
  if (!session.is_idle()) {
    const auto holds_lazy = [](py::handle value) {
      return is_lazy(value) || (is_sequence(value) && contents_of(value).has_array);
    };
    if (std::any_of(arguments.begin(), arguments.end(), holds_lazy)) return true;
  }
  return session.is_large(work_of(Rule::Work::kBroadcast, arguments));
}

py::object call_foreign(Session& session, py::handle function, const Arguments& arguments) {
  if (session.mode.is_strict && contents_of(arguments).has_array)
    session.refuse_if_strict(function);
  if (session.mode.log && session.tape.empty() && has_large_operand(session, arguments))
    session.explain(function);
  session.flush_for(function);
  py::object result = call_plainly(function, arguments);
  // It may have set a callback on what it made, or on what it was given first.
  for (const py::handle value :
       {py::handle(result), arguments.count > 0 ? arguments[0] : py::handle(result)}) {
    if (result && Finalizers::is_watched(value)) session.follow_finalizer(value);
  }
  return result;
}

py::object call_python_function(Session& session, py::handle function, const Arguments& arguments) {
  Mode& mode = session.mode;
  PyObject* const globals = PyFunction_GET_GLOBALS(function.ptr());
  if (globals != mode.globals.ptr()) {
    const std::string_view package = package_of(globals);
    if (package != "lanewise") {
      if (!mode.globals) mode.globals = py::reinterpret_borrow<py::object>(globals);
      const bool is_related = globals == mode.globals.ptr() ||
                              (!session.tape.empty() && package == package_of(mode.globals.ptr()));
      if (!is_related && !has_large_operand(session, arguments))
        return call_foreign(session, function, arguments);
    }
  }
  const py::object code = has_room_for_frame(mode.depth)
                              ? instrumented(PyFunction_GET_CODE(function.ptr()))
                              : py::none();
  if (code.is_none() || (mode.depth > 0 && !has_large_operand(session, arguments) &&
                         session.stops_following(code.ptr()))) {
    session.flush_for(function);
    return call_plainly(function, arguments);
  }
  const py::object twin = twin_of(function, code);
  ++mode.depth;
  py::object result = call_plainly(twin, arguments);
  --mode.depth;
  return result;
}

/// Asks about a placeholder in place of each lazy array.
py::object ask(Session& session, py::handle function, const Arguments& arguments) {
  std::vector<py::object> placeholders;
  Arguments::Buffer values;
  for (const py::handle value : arguments) {
    const Lazy* const lazy = session.tape.find(value);
    values.push_back(lazy != nullptr ? placeholders.emplace_back(placeholder_for(*lazy)).ptr()
                                     : value.ptr());
  }
  return call_plainly(function, {values.begin(), arguments.count, arguments.keywords});
}

py::object get_attribute_or_default(Session& session, const Arguments& arguments) {
  py::object found = get_attribute(session, arguments[0], arguments[1]);
  if (found || arguments.count == 2 || PyErr_ExceptionMatches(PyExc_AttributeError) == 0)
    return found;
  PyErr_Clear();
  return py::reinterpret_borrow<py::object>(arguments[2]);
}

bool only_moves_references(const Session& session, Rule::Kind kind, const Arguments& arguments) {
  if (kind == Rule::Kind::kLooksUp)
    return arguments.count < 2 || contents_of(arguments[1]).is_inert();
  return std::all_of(arguments.values, arguments.values + arguments.count, [&](py::handle value) {
    return kind == Rule::Kind::kMerges ? PyDict_CheckExact(value.ptr()) || is_inert(value)
                                       : iterates_inertly(session.tape, value);
  });
}

py::object call_by_rule(Session& session, const Rule& rule, const Arguments& arguments) {
  using Kind = Rule::Kind;
  const py::handle function = rule.function;
  if (rule.kind <= Kind::kStep) return call_on_arrays(session, rule, function, arguments);
  if (rule.kind == Kind::kSum && arguments.count > 0 && is_sequence(arguments[0]) &&
      has_large_operand(session, arguments)) {
    return call(session, tracer().add_up, arguments);
  }
  if (session.is_idle() || rule.kind == Kind::kKeeps) return call_plainly(function, arguments);

  if (rule.kind == Kind::kTypeQuestion) return ask(session, function, arguments);
  if (rule.kind == Kind::kShapeQuestion) {
    // A number that follows the array, such as an axis, counts by its value.
    const auto is_only_looked_at = [&](py::handle x) {
      if (!is_array(x)) return is_container(x) || is_inert(x);
      return x.is(arguments[0]) || py::len(x.attr("shape")) > 0;
    };
    if (!std::all_of(arguments.begin(), arguments.end(), is_only_looked_at))
      session.flush_for(function);
    return ask(session, function, arguments);
  }
  if (rule.kind == Kind::kIterates || rule.kind == Kind::kMerges || rule.kind == Kind::kLooksUp) {
    if (!only_moves_references(session, rule.kind, arguments)) session.flush_for(function);
    return call_plainly(function, arguments);
  }
  if (rule.kind == Kind::kGetAttribute && arguments.keywords == nullptr &&
      (arguments.count == 2 || arguments.count == 3) && PyUnicode_CheckExact(arguments.values[1])) {
    return get_attribute_or_default(session, arguments);
  }
  return contents_of(arguments).is_inert() ? call_plainly(function, arguments)
                                           : call_foreign(session, function, arguments);
}

/// A ufunc that runs no Python code, such as one of SciPy's.
py::object call_ufunc(Session& session, py::handle ufunc, const Arguments& arguments) {
  if (session.is_idle() && !has_large_operand(session, arguments))
    return call_plainly(ufunc, arguments);
  if (PyUnicode_Contains(py::str(ufunc.attr("__name__")).ptr(), py::str("(vectorized)").ptr()) != 0)
    return call_foreign(session, ufunc, arguments);
  const Rule rule{Rule::Kind::kTraced, Rule::Work::kBroadcast, ufunc.attr("nin").cast<size_t>(),
                  ufunc};
  return call_on_arrays(session, rule, ufunc, arguments);
}

/// Whether calling it runs Python code, and no other but that of `object`.
bool is_python_class(py::handle type) {
  if (!PyType_Check(type.ptr()) || Py_TYPE(type.ptr())->tp_call != PyType_Type.tp_call)
    return false;
  const bool has_own_new = PyFunction_Check(py::object(type.attr("__new__")).ptr());
  const auto* const raw = reinterpret_cast<PyTypeObject*>(type.ptr());
  return has_own_new ||
         (raw->tp_new == PyBaseObject_Type.tp_new && raw->tp_init != PyBaseObject_Type.tp_init);
}

/// As `type.__call__` does, but fusion goes on inside.
py::object construct(Session& session, py::handle type, const Arguments& arguments) {
  Arguments::Buffer buffer;
  const py::object allocate = type.attr("__new__");
  const Arguments with_type = arguments.after(type, buffer);
  py::object made = PyFunction_Check(allocate.ptr())
                        ? call(session, allocate, with_type)
                        : call_plainly(allocate, {with_type.values, 1});
  if (!made || !PyObject_TypeCheck(made.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) ||
      Py_TYPE(made.ptr())->tp_init == PyBaseObject_Type.tp_init) {
    return made;
  }
  py::object result = call(session, made.attr("__init__"), arguments);
  if (!result) return result;
  if (result.is_none()) return made;
  throw py::type_error(std::string("__init__() should return None, not '") + class_name(result) +
                       "'");
}

/// `arguments` start with the `self` that `bound` has, and `rest` are the others.
py::object call_method(Session& session, py::handle bound, const Arguments& arguments,
                       const Arguments& rest) {
  const py::handle function =
      PyMethod_Check(bound.ptr()) ? PyMethod_GET_FUNCTION(bound.ptr()) : bound;
  if (const Rule* rule = tracer().rule_for(identity_of(function))) {
    // A lazy scalar borrows the methods of arrays, but may have become real since.
    const bool is_scalar = is_lazy(arguments[0]) && session.tape.find(arguments[0]) != nullptr &&
                           session.tape.find(arguments[0])->is_scalar;
    if (!is_scalar && (is_array(arguments[0]) || !PyArray_IsScalar(arguments.values[0], Generic)))
      return call_by_rule(session, *rule, arguments);
    if (is_scalar && rule->kind < Rule::Kind::kStep) {
      if (auto deferred = try_to_defer(session, *rule, rule->function, arguments))
        return *std::move(deferred);
    }
    materialize(arguments[0]);
    return call(session, arguments[0].attr(py::object(function.attr("__name__"))), rest);
  }
  if (!session.is_idle() && contents_of(arguments).is_inert() &&
      !PyType_Check(arguments.values[0])) {
    py::object result = call_plainly(bound, rest);
    session.count_array(result);
    return result;
  }
  if (PyMethod_Check(bound.ptr())) return call(session, function, arguments);
  if (session.mode.is_strict && is_array(arguments[0])) session.refuse_if_strict(bound);
  return call_foreign(session, bound, rest);
}

}  // namespace

py::handle python_method(py::handle object, const char* name) {
  if (PyType_HasFeature(Py_TYPE(object.ptr()), Py_TPFLAGS_HEAPTYPE) == 0) return {};
  const py::object key = checked(PyUnicode_InternFromString(name));
  PyObject* const method = _PyType_Lookup(Py_TYPE(object.ptr()), key.ptr());
  return method != nullptr && PyFunction_Check(method) ? method : nullptr;
}

py::object call(Session& session, py::handle function, const Arguments& arguments) {
  Arguments::Buffer buffer;
  const py::handle self = PyMethod_Check(function.ptr()) ? PyMethod_GET_SELF(function.ptr())
                                                         : self_of_built_in(function);
  if (self) return call_method(session, function, arguments.after(self, buffer), arguments);
  if (const Rule* rule = tracer().rule_for(identity_of(function)))
    return call_by_rule(session, *rule, arguments);
  if (PyFunction_Check(function.ptr())) return call_python_function(session, function, arguments);
  if (is_dispatcher(function)) return call_inlined(session, function, arguments);

  const py::handle type = py::type::handle_of(function);
  if (type.is(tracer().ufunc)) return call_ufunc(session, function, arguments);
  py::handle through = python_method(function, "__call__");
  if (!session.mode.globals || !session.is_idle() || has_large_operand(session, arguments)) {
    if (type.is(tracer().partial)) through = tracer().call_partial;
    if (has_large_operand(session, arguments) && is_python_class(function))
      return construct(session, function, arguments);
  }
  return through ? call(session, through, arguments.after(function, buffer))
                 : call_foreign(session, function, arguments);
}

}  // namespace lanewise::python
// NOLINTEND(misc-no-recursion)
