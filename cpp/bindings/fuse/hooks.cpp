#include "fuse/hooks.h"

#include <algorithm>
#include <vector>

#include "fast_call.h"
#include "fuse/attributes.h"
#include "fuse/calls.h"
#include "fuse/operators.h"
#include "fuse/values.h"

namespace lanewise::python {
namespace {

/// lanewise/_fuse/instrument.py explains each value.
enum class Action {
  kOperator,
  kGetItem,
  kSetItem,
  kGetAttribute,
  kSetAttribute,
  kCall,
  kCallWithNames,
  kCallUnpacked,
  kTest,
  kSearch,
  kRead,
  kIterate,
  kLoop,
  kEnter,
  kFlush,
  kRepeat,
  kGetMethod,
};

struct Hook {
  PyObject base;
  Action action;
  uint64_t literals;
  /// The name of an attribute, or a phrase for messages.
  PyObject* text;
  PythonOperator op;
};

PyTypeObject* hook_type = nullptr;
/// Stands for the null that Python puts beside a callable, which no tuple can hold. Like that, it
/// may be called with a function and its arguments.
PyObject* no_self = nullptr;

py::object call_from(Session& session, Arguments stack, bool has_names) {
  PyObject* const names = has_names ? stack.values[--stack.count] : nullptr;
  const size_t skipped =
      stack.values[0] == no_self || (stack.count > 1 && stack.values[1] == no_self);
  const size_t named = has_names ? PyTuple_GET_SIZE(names) : 0;
  return call(session, stack[stack.values[0] == no_self ? 1 : 0],
              {stack.values + 1 + skipped, stack.count - 1 - skipped - named, names,
               stack.literals >> (has_names ? 1 : 0)});
}

/// `f(*args, **kwargs)`.
py::object call_unpacked(Session& session, const Arguments& stack) {
  Arguments::Buffer parts;
  for (PyObject* value : stack) {
    if (value != no_self) parts.push_back(value);
  }
  const py::object iterable = session.tape.empty() ? py::reinterpret_borrow<py::object>(parts[1])
                                                   : prepare_to_iterate(session, parts[1]);
  py::object args = result_of([&] { return PySequence_Tuple(iterable.ptr()); });
  if (!args) return args;
  Arguments::Buffer values;
  for (const py::handle value : py::reinterpret_borrow<py::tuple>(args))
    values.push_back(value.ptr());
  const size_t count = values.size();
  if (parts.size() == 2 || py::len(parts[2]) == 0)
    return call(session, parts[0], {values.begin(), count});

  // The interpreter has merged the keywords into a dict that nothing else refers to.
  if (PyArg_ValidateKeywordArguments(parts[2]) == 0) return {};
  const py::object names = checked(PySequence_Tuple(parts[2]));
  for (const auto [name, value] : py::reinterpret_borrow<py::dict>(parts[2]))
    values.push_back(value.ptr());
  return call(session, parts[0], {values.begin(), count, names.ptr()});
}

/// Before an instruction that looks at a value.
void guard(Session& session, const Hook& hook, py::handle value) {
  PyObject* const raw = value.ptr();
  if (hook.action == Action::kTest && (PyBool_Check(raw) || is_container(value))) return;
  if (hook.action == Action::kSearch && (PyDict_CheckExact(raw) || PyAnySet_CheckExact(raw)))
    return;
  const Contents contents = contents_of(value);
  if (contents.has_array || (session.mode.has_computed_truth && PyArray_IsScalar(raw, Bool)))
    session.refuse_if_strict(hook.text);
  if (!contents.is_inert()) session.flush_for(hook.text);
}

py::object run(Session& session, const Hook& hook, const Arguments& stack) {
  if (hook.action == Action::kOperator) return apply_operator(hook.op, stack);
  const py::handle value = stack[stack.count - 1];
  switch (hook.action) {
    case Action::kGetItem:
      return get_item(session, stack);
    case Action::kSetItem: {
      PyObject* const operands[] = {stack.values[1], stack.values[2], stack.values[0]};
      return set_item(session,
                      {operands, 3, nullptr, (hook.literals >> 2 & 1) | (hook.literals << 1 & 2)});
    }
    case Action::kGetAttribute:
    case Action::kGetMethod:
      return get_attribute(session, value, hook.text, hook.action == Action::kGetMethod);
    case Action::kCall:
    case Action::kCallWithNames:
      return call_from(session, stack, hook.action == Action::kCallWithNames);
    case Action::kCallUnpacked:
      return call_unpacked(session, stack);
    case Action::kSetAttribute:
      prepare_to_set_attribute(session, value, hook.text);
      break;
    case Action::kIterate:
      if (!session.tape.empty()) return prepare_to_iterate(session, value);
      break;
    case Action::kLoop:
      if (!session.tape.empty() && !iterates_inertly(session.tape, value))
        session.flush_for(hook.text);
      break;
    case Action::kRepeat:
      session.flush_between_iterations();
      return py::bool_(session.stops_following(&hook));
    case Action::kEnter:
      if (!session.tape.empty() && !is_inert(value)) session.flush_for(hook.text);
      break;
    case Action::kFlush:
      session.flush_for(hook.text);
      break;
    default:
      if (!session.is_idle()) guard(session, hook, value);
  }
  return py::reinterpret_borrow<py::object>(value);
}

/// An object that has lost its last reference since the hook before dies first, with nothing
/// pending.
py::object run_between_finalizers(Session& session, const Hook& hook, py::handle tuple) {
  const Arguments stack{&PyTuple_GET_ITEM(tuple.ptr(), 0),
                        static_cast<size_t>(PyTuple_GET_SIZE(tuple.ptr())), nullptr, hook.literals};
  Finalizers& finalizers = session.mode.finalizers;
  if (!finalizers.empty() && finalizers.is_due()) session.flush_for(py::str("a finalizer"));
  py::object result = run(session, hook, stack);
  if (!result) return result;
  for (const py::handle value : {stack[0], py::handle(result)}) {
    if (Finalizers::has_own(value)) session.follow_finalizer(value);
  }
  if (!finalizers.empty() && !session.tape.empty()) finalizers.hold();
  return result;
}

PyObject* run_hook(PyObject* operands, PyObject* self) {
  if (!PyTuple_CheckExact(operands) || PyTuple_GET_SIZE(operands) == 0) Py_RETURN_NOTIMPLEMENTED;
  return translating_exceptions([&] {
    Session& session = Session::current();
    py::object result = run_between_finalizers(session, *reinterpret_cast<Hook*>(self), operands);
    if (!result || !is_lazy(result) || !session.is_lazy_truth(result)) return result;
    // The flush would store each operand that this tuple still refers to.
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(operands); ++i)
      Py_SETREF(PyTuple_GET_ITEM(operands, i), Py_NewRef(Py_None));
    return session.computed_truth(std::move(result));
  });
}

void deallocate_hook(PyObject* self) {
  Py_DECREF(reinterpret_cast<Hook*>(self)->text);
  PyObject_Free(self);
  Py_DECREF(hook_type);
}

/// For an operator, `detail` is its function, its in-place form or None, and whether it commutes.
py::object new_hook(py::handle action, py::handle literals, py::handle detail) {
  Hook fields{
      {}, static_cast<Action>(action.cast<int>()), literals.cast<uint64_t>(), detail.ptr(), {}};
  if (fields.action == Action::kOperator) {
    const auto [function, in_place, commutes] =
        detail.cast<std::tuple<py::handle, py::handle, bool>>();
    fields.op = {tracer().rule_for(identity_of(function)),
                 in_place.is_none() ? py::handle() : in_place, commutes};
  }
  py::object made = checked(PyObject_New(Hook, hook_type));
  Hook& hook = *reinterpret_cast<Hook*>(made.ptr());
  hook.action = fields.action;
  hook.literals = fields.literals;
  hook.text = detail.inc_ref().ptr();
  hook.op = fields.op;
  return made;
}

}  // namespace

void bind_hooks(py::module_& module) {
  static PyType_Slot slots[] = {{Py_nb_matrix_multiply, reinterpret_cast<void*>(run_hook)},
                                {Py_tp_dealloc, reinterpret_cast<void*>(deallocate_hook)},
                                {0, nullptr}};
  static PyType_Spec spec{
      "lanewise._native.Hook", sizeof(Hook), 0,
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE, slots};
  hook_type = reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)).release().ptr());
  no_self =
      py::cpp_function([](py::handle function, const py::args& args) { return function(*args); })
          .release()
          .ptr();
  module.attr("NO_SELF") = py::handle(no_self);
  def_fast<new_hook>(module, "new_hook");
}

}  // namespace lanewise::python
