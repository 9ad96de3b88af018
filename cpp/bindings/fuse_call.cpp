#include "fuse_call.h"

#include <algorithm>

#include "dtypes.h"
#include "fuse_run.h"
#include "python_calls.h"

namespace lanewise::python {
namespace {

/// The first fields of `Entry` in lanewise/_fuse/cache.py.
enum EntryField : size_t { kWasUsed, kGraph, kForm, kHostFunctions };

bool is_same_name(py::handle a, py::handle b) {
  return a.is(b) || (PyUnicode_GET_LENGTH(a.ptr()) == PyUnicode_GET_LENGTH(b.ptr()) &&
                     PyUnicode_Compare(a.ptr(), b.ptr()) == 0);
}

/// None if there is no such key.
py::object look_up(PyObject* dict, py::handle key) {
#if PY_VERSION_HEX >= 0x030D0000
  PyObject* value = nullptr;
  if (PyDict_GetItemRef(dict, key.ptr(), &value) < 0) throw py::error_already_set();
#else
  PyObject* value = Py_XNewRef(PyDict_GetItem(dict, key.ptr()));
#endif
  return value != nullptr ? py::reinterpret_steal<py::object>(value) : py::none();
}

void mark_used(py::handle entry) {
  char* flag = PyByteArray_AS_STRING(item_of(entry, kWasUsed).ptr());
  // Threads that share an entry then share its cache line without a fight.
  if (__atomic_load_n(flag, __ATOMIC_RELAXED) == 0) __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
}

bool has_graph(py::handle entry) { return !item_of(entry, kGraph).is_none(); }

PlannedGraph& graph_of(py::handle entry) {
  return PlannedGraph::in_capsule(item_of(entry, kGraph));
}

}  // namespace

FusedCall::FusedCall(const Dispatcher& function, PyObject* const* arguments, size_t count,
                     PyObject* keywords)
    : function_(function),
      arguments_(arguments),
      count_(count),
      keywords_(keywords),
      keyword_count_(keywords != nullptr ? size_of(keywords) : 0),
      out_keyword_(keyword_count_),
      signature_(function.name_text, function.rule_for) {
  for (size_t i = 0; i < keyword_count_ && function.takes_out; ++i) {
    if (PyUnicode_CompareWithASCIIString(item_of(keywords_, i).ptr(), "out") != 0) continue;
    out_keyword_ = i;
    out_ = arguments[count + i];
  }
  read_arguments();
}

/// In the order of the parameters, so that every way to spell one call has one signature. A call
/// that does not fit them gets a signature that no valid call has, and Python then refuses it.
void FusedCall::read_arguments() {
  signature_.add_number(std::max(count_, function_.positional_count));
  for (size_t i = 0; i < count_; ++i) signature_.add_argument(arguments_[i]);

  InlineList<bool, 16> flags;
  bool* const are_read = flags.extend(keyword_count_);
  for (size_t i = 0; i < keyword_count_; ++i) are_read[i] = is_out(i);
  const py::handle parameters = function_.parameters;
  for (size_t at = std::min(count_, function_.positional_count); at < size_of(parameters); ++at) {
    const py::handle name = item_of(item_of(parameters, at), 0);
    py::handle value = item_of(item_of(parameters, at), 1);
    bool is_given = false;
    for (size_t i = 0; i < keyword_count_ && !is_given && !name.is_none(); ++i) {
      if (are_read[i] || !is_same_name(name, item_of(keywords_, i))) continue;
      value = arguments_[count_ + i];
      is_given = are_read[i] = true;
    }
    const bool is_omitted = !is_given && value.ptr() == Py_NotImplemented;
    is_omitted ? signature_.add_omitted() : signature_.add_argument(value);
  }

  signature_.add_number(std::count(are_read, are_read + keyword_count_, false));
  for (size_t i = 0; i < keyword_count_; ++i) {
    if (are_read[i]) continue;
    signature_.add_keyword(item_of(keywords_, i));
    signature_.add_argument(arguments_[count_ + i]);
  }
}

py::object FusedCall::run() {
  const py::object entry = find_entry();
  if (!has_graph(entry)) return run_plainly();
  ObjectList outs;
  const py::object form = place_out(entry, outs);
  if (form.is_none()) return run_plainly();
  ObjectList results;
  run_graph(graph_of(entry), item_of(entry, kHostFunctions), signature_, outs, results);
  return build_result(form, results, signature_.objects());
}

py::object FusedCall::explain() {
  const py::object entry = find_entry();
  ObjectList outs;
  if (!has_graph(entry) || place_out(entry, outs).is_none())
    return py::make_tuple(entry, py::none());
  return py::make_tuple(entry, graph_of(entry).plan_for(signature_.strides(), outs)->explain());
}

py::object FusedCall::find_entry() const {
  if (signature_.refusal()) return call_python(method("_refuse"), signature_.refusal());
  const py::object key = signature_.key();
  py::object entry = look_up(function_.entries, key);
  if (entry.is_none()) entry = look_up(function_.entries, signature_.key_with_strides());
  if (!entry.is_none() && !(has_graph(entry) && graph_of(entry).is_stale())) {
    mark_used(entry);
    return entry;
  }
  return call_python(method("_trace"), key, signature_.key_with_strides(), entry, args(), kwargs(),
                     signature_.live_values(), signature_.objects().tuple());
}

py::object FusedCall::place_out(py::handle entry, ObjectList& outs) const {
  auto form = py::reinterpret_borrow<py::object>(item_of(entry, kForm));
  if (out_.is_none()) return form;
  const PlannedGraph& graph = graph_of(entry);
  const auto add = [&](py::handle out) {
    const TensorDesc& desc = graph.output(outs.size());
    if (!out.is_none())
      check_out(function_.name_text, out, *desc.shape, dtype_for(desc.data_type), outs);
    outs.push_back(out);
  };
  if (PyLong_CheckExact(form.ptr()) && graph.output_count() == 1 &&
      PyArray_CheckExact(out_.ptr())) {
    add(out_);
    return form;
  }
  const py::list arrays(graph.output_count());
  for (size_t i = 0; i < graph.output_count(); ++i) arrays[i] = py::none();
  form = call_python(method("_place"), form, out_, arrays);
  for (const py::handle array : arrays) add(array);
  return form;
}

py::object FusedCall::run_plainly() const {
  return call_python(method("_run_plainly"), args(), kwargs(), out_);
}

py::object FusedCall::method(const char* name) const {
  return py::handle(const_cast<PyObject*>(&function_.base)).attr(name);
}

py::tuple FusedCall::args() const {
  py::tuple args(count_);
  for (size_t i = 0; i < count_; ++i) args[i] = py::handle(arguments_[i]);
  return args;
}

py::dict FusedCall::kwargs() const {
  py::dict kwargs;
  for (size_t i = 0; i < keyword_count_; ++i) {
    if (!is_out(i)) kwargs[item_of(keywords_, i)] = py::handle(arguments_[count_ + i]);
  }
  return kwargs;
}

// NOLINTNEXTLINE(misc-no-recursion): Python bounds the depth of a form.
py::object build_result(py::handle form, const ObjectList& outputs, const ObjectList& objects) {
  if (PyLong_CheckExact(form.ptr())) {
    const Py_ssize_t index = PyLong_AsSsize_t(form.ptr());
    return py::reinterpret_borrow<py::object>(index >= 0 ? outputs[index] : objects[~index]);
  }
  if (size_of(form) == 1) return py::reinterpret_borrow<py::object>(item_of(form, 0));
  const py::handle make = item_of(form, 0);
  const py::handle forms = item_of(form, 1);
  py::tuple parts(size_of(forms));
  for (size_t i = 0; i < size_of(forms); ++i)
    parts[i] = build_result(item_of(forms, i), outputs, objects);
  if (make.ptr() == reinterpret_cast<PyObject*>(&PyTuple_Type)) return parts;
  return call_python(make, parts);
}

}  // namespace lanewise::python
